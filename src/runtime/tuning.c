/* Settings that tune hardware. None changes a result here; those with a getter are remembered. */
#include "acl/acl_rt.h"
#include "base/handle.h"
#include "runtime/api.h"
#include "runtime/device.h"
#include "runtime/stream.h"

static _Atomic int64_t system_options[ACL_OPT_STRONG_CONSISTENCY + 1];
static _Thread_local aclrtStream stream_with_thread_limits;

aclError aclrtSetDeviceSatMode(aclrtFloatOverflowMode mode)
{
    aclError status = api_enter(__func__);
    if (!status && (unsigned)mode > ACL_RT_OVERFLOW_MODE_INFNAN)
        return fail(ACL_ERROR_INVALID_PARAM, "mode is %d, but must be 0 or 1", mode);
    if (!status && mode == ACL_RT_OVERFLOW_MODE_SATURATION)
        log_line(LOG_WARNING, "%s: results still overflow to infinity", __func__);
    return status;
}

/* A CPU may take far longer than the chip that a limit was chosen for, so none is enforced. */
aclError aclrtSetOpExecuteTimeOut(uint32_t seconds)
{
    (void)seconds;
    return api_enter(__func__);
}

aclError aclrtSetOpExecuteTimeOutV2(uint64_t microseconds, uint64_t *actual)
{
    aclError status = api_enter(__func__);
    if (!status && actual)
        *actual = microseconds;
    return status;
}

aclError aclrtSetOpWaitTimeout(uint32_t seconds)
{
    (void)seconds;
    return api_enter(__func__);
}

/* ---- Determinism switches: results are always deterministic ---- */

static aclError option_enter(const char *function, aclSysParamOpt option)
{
    aclError status = api_enter(function);
    if (!status && (unsigned)option >= COUNT_OF(system_options))
        return fail(ACL_ERROR_INVALID_PARAM, "option is %d, but must be 0 to 2", option);
    return status;
}

static aclError set_option(const char *function, aclSysParamOpt option, int64_t value)
{
    aclError status = option_enter(function, option);
    if (!status)
        system_options[option] = value;
    return status;
}

aclError aclrtSetSysParamOpt(aclSysParamOpt option, int64_t value)
{
    return set_option(__func__, option, value);
}

aclError aclrtCtxSetSysParamOpt(aclSysParamOpt option, int64_t value)
{
    return set_option(__func__, option, value);
}

aclError aclrtGetSysParamOpt(aclSysParamOpt option, int64_t *value)
{
    aclError status = option_enter(__func__, option);
    if (status)
        return status;
    if (!value)
        return fail_null("value");
    *value = system_options[option];
    return ACL_SUCCESS;
}

/* ---- Core limits: a stream's, else its device's, else all the chip's cores ---- */

static uint32_t chip_cores(aclrtDevResLimitType type)
{
    const struct chip *chip = settings.chip;
    return (uint32_t)(type == ACL_RT_DEV_RES_CUBE_CORE ? chip->cube_cores : chip->vector_cores);
}

static aclError check_limit(aclrtDevResLimitType type, uint32_t value)
{
    if ((unsigned)type > ACL_RT_DEV_RES_VECTOR_CORE)
        return fail(ACL_ERROR_INVALID_PARAM, "type is %d, but must be 0 or 1", type);
    if (value == 0 || value > chip_cores(type))
        return fail(ACL_ERROR_INVALID_PARAM, "value is %u, but must be 1 to %u", value,
                    chip_cores(type));
    return ACL_SUCCESS;
}

static aclError read_limit(int device, const struct stream *stream, aclrtDevResLimitType type,
                           uint32_t *value)
{
    aclError status = check_limit(type, 1);
    if (status)
        return status;
    if (!value)
        return fail_null("value");
    *value = stream ? stream->options.core_limits[type] : 0;
    if (!*value)
        *value = devices[device].core_limits[type];
    if (!*value)
        *value = chip_cores(type);
    return ACL_SUCCESS;
}

static aclError device_enter(const char *function, int32_t device)
{
    aclError status = api_enter(function);
    return status ? status : device_check_id("deviceId", device);
}

aclError aclrtGetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t *value)
{
    aclError status = device_enter(__func__, deviceId);
    return status ? status : read_limit(deviceId, NULL, type, value);
}

aclError aclrtSetDeviceResLimit(int32_t deviceId, aclrtDevResLimitType type, uint32_t value)
{
    aclError status = device_enter(__func__, deviceId);
    if (!status)
        status = check_limit(type, value);
    if (!status)
        devices[deviceId].core_limits[type] = value;
    return status;
}

aclError aclrtResetDeviceResLimit(int32_t deviceId)
{
    aclError status = device_enter(__func__, deviceId);
    if (!status)
        devices[deviceId].core_limits[0] = devices[deviceId].core_limits[1] = 0;
    return status;
}

aclError aclrtGetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t *value)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    return status ? status : stream_leave(read_limit(found->device, found, type, value));
}

aclError aclrtSetStreamResLimit(aclrtStream stream, aclrtDevResLimitType type, uint32_t value)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    status = check_limit(type, value);
    if (!status)
        found->options.core_limits[type] = value;
    return stream_leave(status);
}

aclError aclrtResetStreamResLimit(aclrtStream stream)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    found->options.core_limits[0] = found->options.core_limits[1] = 0;
    return stream_leave(ACL_SUCCESS);
}

static aclError use_limits(const char *function, aclrtStream stream, bool use)
{
    aclError status = api_enter(function);
    if (!status)
        status = stream_check(stream);
    if (!status)
        stream_with_thread_limits = use ? stream : NULL;
    return status;
}

aclError aclrtUseStreamResInCurrentThread(aclrtStream stream)
{
    return use_limits(__func__, stream, true);
}

aclError aclrtUnuseStreamResInCurrentThread(aclrtStream stream)
{
    return use_limits(__func__, stream, false);
}

aclError aclrtGetResInCurrentThread(aclrtDevResLimitType type, uint32_t *value)
{
    int device = 0;
    aclError status = api_enter(__func__);
    if (!status)
        status = device_current(&device);
    if (status)
        return status;
    scheduler_lock();
    status = read_limit(device, handle_get(HANDLE_STREAM, stream_with_thread_limits), type, value);
    scheduler_unlock();
    return status;
}
