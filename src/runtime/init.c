/* Start-up and shutdown. The rest of the runtime works before the one and after the other. */
#include "acl/acl.h"
#include "aclnn/aclnn_base.h"
#include "base/sync.h"
#include "observe/observe.h"
#include "runtime/api.h"
#include "runtime/config_file.h"
#include "runtime/device.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static enum { NEVER_INITIALISED, INITIALISED, FINALISED } state;

static aclError initialise(const char *config_path)
{
    /* Quietly, because ggml repeats the call and ignores the result. */
    if (state == INITIALISED)
        return fail_quietly(ACL_ERROR_REPEAT_INITIALIZE, "it was already called in this process");

    int default_device = -1;
    aclError status = ACL_SUCCESS;
    if (config_path && config_path[0])
        status = config_file_read(config_path, &default_device);
    if (!status)
        status = device_set_default(default_device);
    if (status)
        return status;
    state = INITIALISED;
    observe_initialised(true);
    return ACL_SUCCESS;
}

aclError aclInit(const char *configPath)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;
    lock(&mutex);
    status = initialise(configPath);
    unlock(&mutex);
    return status;
}

aclError aclFinalize(void)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;

    lock(&mutex);
    if (state == NEVER_INITIALISED)
        status = fail(ACL_ERROR_UNINITIALIZE, "aclInit has not succeeded in this process");
    else if (state == FINALISED)
        status = fail(ACL_ERROR_REPEAT_FINALIZE, "it was already called since the last aclInit");
    else
        state = FINALISED;
    observe_initialised(false);
    unlock(&mutex);
    return status;
}

aclnnStatus aclnnInit(const char *configPath)
{
    (void)configPath; /* switches for debugging the vendor's kernels */
    return api_enter(__func__);
}

aclnnStatus aclnnFinalize(void) { return api_enter(__func__); }
