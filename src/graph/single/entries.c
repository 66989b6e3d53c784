/* The many ways to call one operator. Nothing is compiled here, so they differ little. */
#include <stdlib.h>
#include <string.h>

#include "acl/acl_op_compiler.h"
#include "graph/single/request.h"
#include "plan/descriptor.h"
#include "runtime/api.h"

static struct operands operands(int count, const void *descs, const void *buffers)
{
    return (struct operands){count, (const aclTensorDesc *const *)descs,
                             (const aclDataBuffer *const *)buffers};
}

static aclError serve(const char *function, enum action action, const char *type,
                      struct operands inputs, struct operands outputs, const aclopAttr *attr,
                      aclrtStream stream, bool describes_outputs)
{
    struct request request = {action, type, inputs, outputs, attr, stream, describes_outputs};
    return request_serve(function, &request);
}

/* The engine only chooses among the chip's cores. */
static aclError expect_built_in(const char *function, aclopEngineType engine,
                                aclopCompileType compile_type)
{
    if ((unsigned)engine <= ACL_ENGINE_VECTOR && compile_type == ACL_COMPILE_SYS)
        return ACL_SUCCESS;
    aclError status = api_enter(function);
    return status ? status
                  : fail(ACL_ERROR_FEATURE_UNSUPPORTED,
                         "engineType is %d and compileFlag is %d, but only built-in operators run "
                         "here, with ACL_COMPILE_SYS",
                         engine, compile_type);
}

aclError aclopCompileAndExecute(const char *opType, int numInputs,
                                const aclTensorDesc *const inputDesc[],
                                const aclDataBuffer *const inputs[], int numOutputs,
                                const aclTensorDesc *const outputDesc[],
                                aclDataBuffer *const outputs[], const aclopAttr *attr,
                                aclopEngineType engineType, aclopCompileType compileFlag,
                                const char *opPath, aclrtStream stream)
{
    (void)opPath;
    aclError status = expect_built_in(__func__, engineType, compileFlag);
    return status ? status
                  : serve(__func__, EXECUTE, opType, operands(numInputs, inputDesc, inputs),
                          operands(numOutputs, outputDesc, outputs), attr, stream, false);
}

aclError aclopCompileAndExecuteV2(const char *opType, int numInputs, aclTensorDesc *inputDesc[],
                                  aclDataBuffer *inputs[], int numOutputs,
                                  aclTensorDesc *outputDesc[], aclDataBuffer *outputs[],
                                  aclopAttr *attr, aclopEngineType engineType,
                                  aclopCompileType compileFlag, const char *opPath,
                                  aclrtStream stream)
{
    (void)opPath;
    aclError status = expect_built_in(__func__, engineType, compileFlag);
    return status ? status
                  : serve(__func__, EXECUTE, opType, operands(numInputs, inputDesc, inputs),
                          operands(numOutputs, outputDesc, outputs), attr, stream, true);
}

aclError aclopCompile(const char *opType, int numInputs, const aclTensorDesc *const inputDesc[],
                      int numOutputs, const aclTensorDesc *const outputDesc[],
                      const aclopAttr *attr, aclopEngineType engineType,
                      aclopCompileType compileFlag, const char *opPath)
{
    (void)opPath;
    aclError status = expect_built_in(__func__, engineType, compileFlag);
    return status ? status
                  : serve(__func__, COMPILE, opType, operands(numInputs, inputDesc, NULL),
                          operands(numOutputs, outputDesc, NULL), attr, NULL, false);
}

aclError aclopExecute(const char *opType, int numInputs, const aclTensorDesc *const inputDesc[],
                      const aclDataBuffer *const inputs[], int numOutputs,
                      const aclTensorDesc *const outputDesc[], aclDataBuffer *const outputs[],
                      const aclopAttr *attr, aclrtStream stream)
{
    return serve(__func__, EXECUTE, opType, operands(numInputs, inputDesc, inputs),
                 operands(numOutputs, outputDesc, outputs), attr, stream, false);
}

aclError aclopExecuteV2(const char *opType, int numInputs, aclTensorDesc *inputDesc[],
                        aclDataBuffer *inputs[], int numOutputs, aclTensorDesc *outputDesc[],
                        aclDataBuffer *outputs[], aclopAttr *attr, aclrtStream stream)
{
    return serve(__func__, EXECUTE, opType, operands(numInputs, inputDesc, inputs),
                 operands(numOutputs, outputDesc, outputs), attr, stream, true);
}

aclError aclopInferShape(const char *opType, int numInputs, aclTensorDesc *inputDesc[],
                         aclDataBuffer *inputs[], int numOutputs, aclTensorDesc *outputDesc[],
                         aclopAttr *attr)
{
    return serve(__func__, INFER, opType, operands(numInputs, inputDesc, inputs),
                 operands(numOutputs, outputDesc, NULL), attr, NULL, true);
}

aclError aclopSetModelDir(const char *modelDir)
{
    aclError status = api_enter(__func__);
    return status || modelDir ? status : fail_null("modelDir");
}

/* ---- Handles, which keep copies of what they were made with ---- */

struct kept_call {
    int input_count, output_count;
    aclTensorDesc *inputs[MAX_PORTS], *outputs[MAX_PORTS];
    aclopAttr *attr;
    const char *type;
};

static void kept_call_free(struct kept_call *kept)
{
    for (int i = 0; i < MAX_PORTS; i++) {
        aclDestroyTensorDesc(kept->inputs[i]);
        aclDestroyTensorDesc(kept->outputs[i]);
    }
    aclopDestroyAttr(kept->attr);
    free(kept);
}

static bool copy_descriptions(aclTensorDesc **to, const aclTensorDesc *const *from, int count)
{
    for (int i = 0; i < count; i++) {
        to[i] = description_copy(from[i]);
        if (!to[i])
            return false;
    }
    return true;
}

static bool copy_attributes(struct kept_call *kept, const aclopAttr *attr)
{
    struct attributes *copy = calloc(1, sizeof *copy);
    const struct attributes *given = handle_get(HANDLE_ATTRIBUTES, attr);
    kept->attr = descriptor_open(HANDLE_ATTRIBUTES, copy);
    return kept->attr && (!given || attributes_copy(copy, given));
}

aclError aclopCreateHandle(const char *opType, int numInputs,
                           const aclTensorDesc *const inputDesc[], int numOutputs,
                           const aclTensorDesc *const outputDesc[], const aclopAttr *opAttr,
                           aclopHandle **handle)
{
    aclError status = serve(__func__, COMPILE, opType, operands(numInputs, inputDesc, NULL),
                            operands(numOutputs, outputDesc, NULL), opAttr, NULL, false);
    if (status || !handle)
        return status ? status : fail_null("handle");
    struct kept_call *kept = malloc(sizeof *kept);
    if (!kept)
        return fail_host_memory();
    *kept = (struct kept_call){numInputs, numOutputs, .type = node_type_find(opType)->info.name};
    bool copied = copy_descriptions(kept->inputs, inputDesc, numInputs) &&
                  copy_descriptions(kept->outputs, outputDesc, numOutputs) &&
                  copy_attributes(kept, opAttr);
    *handle = copied ? handle_open(HANDLE_KEPT_CALL, kept) : NULL;
    if (*handle)
        return ACL_SUCCESS;
    kept_call_free(kept);
    return fail_host_memory();
}

void aclopDestroyHandle(aclopHandle *handle)
{
    struct kept_call *kept = object_close(__func__, "handle", HANDLE_KEPT_CALL, handle);
    if (kept)
        kept_call_free(kept);
}

aclError aclopExecWithHandle(aclopHandle *handle, int numInputs,
                             const aclDataBuffer *const inputs[], int numOutputs,
                             aclDataBuffer *const outputs[], aclrtStream stream)
{
    const struct kept_call *kept = handle_get(HANDLE_KEPT_CALL, handle);
    if (kept && numInputs == kept->input_count && numOutputs == kept->output_count)
        return serve(__func__, EXECUTE, kept->type, operands(numInputs, kept->inputs, inputs),
                     operands(numOutputs, kept->outputs, outputs), kept->attr, stream, false);
    aclError status = api_enter(__func__);
    if (status || !kept)
        return status ? status
                      : fail_handle(ACL_ERROR_INVALID_PARAM, "handle", HANDLE_KEPT_CALL, handle);
    return fail(ACL_ERROR_INVALID_PARAM,
                "%d inputs and %d outputs are given, but the handle was made for %d and %d",
                numInputs, numOutputs, kept->input_count, kept->output_count);
}
