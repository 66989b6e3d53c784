/* The operator compiler's options. */
#include <stdlib.h>
#include <string.h>

#include "acl/acl_op_compiler.h"
#include "base/sync.h"
#include "runtime/api.h"

enum { OPTION_COUNT = ACL_OP_DEBUG_OPTION + 1 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static char *values[OPTION_COUNT];

/* torch_npu calls the aclnn operators only while it reads "disable" here. */
static const char *value_of(aclCompileOpt opt)
{
    if ((unsigned)opt >= OPTION_COUNT)
        return NULL;
    return !values[opt] && opt == ACL_OP_JIT_COMPILE ? "disable" : values[opt];
}

aclError aclSetCompileopt(aclCompileOpt opt, const char *value)
{
    aclError status = api_enter(__func__);
    if (status || !value)
        return status ? status : fail_null("value");
    /* Newer clients have more options, and none of them changes a result here. */
    if ((unsigned)opt >= OPTION_COUNT)
        return ACL_SUCCESS;
    char *copy = strdup(value);
    if (!copy)
        return fail_host_memory();
    lock(&mutex);
    free(values[opt]);
    values[opt] = copy;
    unlock(&mutex);
    return ACL_SUCCESS;
}

size_t aclGetCompileoptSize(aclCompileOpt opt)
{
    if (api_enter(__func__))
        return 0;
    lock(&mutex);
    const char *value = value_of(opt);
    size_t size = value ? strlen(value) + 1 : 0;
    unlock(&mutex);
    return size;
}

aclError aclGetCompileopt(aclCompileOpt opt, char *value, size_t length)
{
    aclError status = api_enter(__func__);
    if (status || !value)
        return status ? status : fail_null("value");
    lock(&mutex);
    const char *kept = value_of(opt);
    if (!kept)
        status = fail(ACL_ERROR_INVALID_PARAM, "option %d has no value", opt);
    else if (strlen(kept) >= length)
        status = fail(ACL_ERROR_INVALID_PARAM, "length is %zu, but the value needs %zu bytes",
                      length, strlen(kept) + 1);
    else
        memcpy(value, kept, strlen(kept) + 1);
    unlock(&mutex);
    return status;
}

aclError aclopSetCompileFlag(aclOpCompileFlag flag)
{
    aclError status = api_enter(__func__);
    if (status || flag == ACL_OP_COMPILE_DEFAULT || flag == ACL_OP_COMPILE_FUZZ)
        return status;
    return fail(ACL_ERROR_INVALID_PARAM, "flag is %d, which is no aclOpCompileFlag", flag);
}
