/* Running one operator by its type name. */
#include "acl/acl_op_compiler.h"
#include "runtime/api.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"

static aclError execute(const char *function, const char *type)
{
    aclError status = api_enter(function);
    if (status || !type)
        return status ? status : fail_null("opType");
    return fail(ACL_ERROR_OP_NOT_FOUND, "there is no graph operator of type %s", type);
}

aclError aclopCompileAndExecute(const char *opType, int numInputs,
                                const aclTensorDesc *const inputDesc[],
                                const aclDataBuffer *const inputs[], int numOutputs,
                                const aclTensorDesc *const outputDesc[],
                                aclDataBuffer *const outputs[], const aclopAttr *attr,
                                aclopEngineType engineType, aclopCompileType compileFlag,
                                const char *opPath, aclrtStream stream)
{
    return execute(__func__, opType);
}

aclError aclopCompileAndExecuteV2(const char *opType, int numInputs, aclTensorDesc *inputDesc[],
                                  aclDataBuffer *inputs[], int numOutputs,
                                  aclTensorDesc *outputDesc[], aclDataBuffer *outputs[],
                                  aclopAttr *attr, aclopEngineType engineType,
                                  aclopCompileType compileFlag, const char *opPath,
                                  aclrtStream stream)
{
    return execute(__func__, opType);
}
