/* What the installation and its devices say about themselves. */
#include <stdio.h>
#include <string.h>

#include "acl/acl.h"
#include "base/half.h"
#include "runtime/api.h"
#include "runtime/device.h"

size_t aclDataTypeSize(aclDataType dataType)
{
    return (size_t)dtype_size(dtype_from_acl(dataType));
}

float aclFloat16ToFloat(aclFloat16 value) { return f16_to_float(value); }

aclFloat16 aclFloatToFloat16(float value) { return float_to_f16(value); }

const char *aclrtGetSocName(void)
{
    api_start();
    return settings.soc_name;
}

/* What every query here begins with. */
static aclError enter(const char *function, const void *result)
{
    aclError status = api_enter_query(function);
    return status || result ? status : fail_null("the pointer for the result");
}

static aclError enter_for_device(const char *function, const void *result, int64_t device)
{
    aclError status = enter(function, result);
    return status ? status : device_check_id("deviceId", device);
}

aclError aclrtGetVersion(int32_t *major, int32_t *minor, int32_t *patch)
{
    aclError status = enter(__func__, major && minor ? patch : NULL);
    if (status)
        return status;
    *major = ACL_MAJOR_VERSION;
    *minor = ACL_MINOR_VERSION;
    *patch = ACL_PATCH_VERSION;
    return ACL_SUCCESS;
}

aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion *version)
{
    aclError status = enter(__func__, version);
    if (status)
        return status;
    if ((unsigned)name > ACL_PKG_NAME_DRIVER)
        return fail(ACL_ERROR_INVALID_PARAM, "name is %d, but must be 0 to 7", name);

    *version = (aclCANNPackageVersion){0};
    snprintf(version->version, sizeof version->version, "%s",
             name == ACL_PKG_NAME_DRIVER ? DRIVER_VERSION : TOOLKIT_VERSION);
    sscanf(version->version, "%63[0-9].%63[0-9].%63[0-9]", version->majorVersion,
           version->minorVersion, version->releaseVersion);
    return ACL_SUCCESS;
}

aclError aclsysGetVersionStr(char *package, char *version)
{
    aclError status = enter(__func__, version);
    if (status)
        return status;
    if (!package)
        return fail_null("package");
    snprintf(version, 128, "%s", strcmp(package, "driver") == 0 ? DRIVER_VERSION : TOOLKIT_VERSION);
    return ACL_SUCCESS;
}

aclError aclGetCannAttributeList(const aclCannAttr **attributes, size_t *count)
{
    static const aclCannAttr all[] = {ACL_CANN_ATTR_INF_NAN, ACL_CANN_ATTR_BF16,
                                      ACL_CANN_ATTR_JIT_COMPILE};
    aclError status = enter(__func__, attributes ? count : NULL);
    if (status)
        return status;
    *attributes = all;
    *count = COUNT_OF(all);
    return ACL_SUCCESS;
}

aclError aclGetCannAttribute(aclCannAttr attribute, int32_t *value)
{
    aclError status = enter(__func__, value);
    if (status)
        return status;
    switch (attribute) {
    case ACL_CANN_ATTR_INF_NAN: *value = 1; break;
    case ACL_CANN_ATTR_JIT_COMPILE: *value = 0; break;
    case ACL_CANN_ATTR_BF16:
        *value = !settings.strict || !dtype_in(BF16, chip_refused_dtypes(settings.chip, NULL));
        break;
    default: return fail(ACL_ERROR_INVALID_PARAM, "attribute is %d, but must be 0 to 2", attribute);
    }
    return ACL_SUCCESS;
}

aclError aclrtGetRunMode(aclrtRunMode *mode)
{
    aclError status = enter(__func__, mode);
    if (!status)
        *mode = ACL_HOST;
    return status;
}

aclError aclrtGetDeviceCount(uint32_t *count)
{
    aclError status = enter(__func__, count);
    if (!status)
        *count = (uint32_t)settings.device_count;
    return status;
}

static aclError read_attribute(aclrtDevAttr attribute, int64_t *value)
{
    switch (attribute) {
    case ACL_DEV_ATTR_AICPU_CORE_NUM: *value = settings.threads; break;
    case ACL_DEV_ATTR_AICORE_CORE_NUM:
    case ACL_DEV_ATTR_CUBE_CORE_NUM: *value = settings.chip->cube_cores; break;
    case ACL_DEV_ATTR_VECTOR_CORE_NUM: *value = settings.chip->vector_cores; break;
    case ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE: *value = (int64_t)settings.device_memory; break;
    case ACL_DEV_ATTR_L2_CACHE_SIZE: *value = (int64_t)settings.chip->l2_mebibytes * MIB; break;
    case ACL_DEV_ATTR_IS_VIRTUAL: *value = 0; break;
    default:
        return fail(ACL_ERROR_INVALID_PARAM, "attribute is %d, which acl_rt.h does not list",
                    attribute);
    }
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceInfo(uint32_t deviceId, aclrtDevAttr attribute, int64_t *value)
{
    aclError status = enter_for_device(__func__, value, deviceId);
    return status ? status : read_attribute(attribute, value);
}

aclError aclGetDeviceCapability(uint32_t deviceId, aclDeviceInfo info, int64_t *value)
{
    static const aclrtDevAttr attributes[] = {
        [ACL_DEVICE_INFO_AI_CORE_NUM] = ACL_DEV_ATTR_AICORE_CORE_NUM,
        [ACL_DEVICE_INFO_VECTOR_CORE_NUM] = ACL_DEV_ATTR_VECTOR_CORE_NUM,
        [ACL_DEVICE_INFO_L2_SIZE] = ACL_DEV_ATTR_L2_CACHE_SIZE,
    };
    aclError status = enter_for_device(__func__, value, deviceId);
    if (!status && (unsigned)info >= COUNT_OF(attributes))
        return fail(ACL_ERROR_INVALID_PARAM, "info is %d, but must be 0 to 2", info);
    return status ? status : read_attribute(attributes[info], value);
}

aclError aclrtDeviceGetUuid(int32_t deviceId, aclrtUuid *uuid)
{
    aclError status = enter_for_device(__func__, uuid, deviceId);
    if (status)
        return status;
    *uuid = (aclrtUuid){"foothill-device"};
    uuid->bytes[15] = (char)settings.physical_ids[deviceId];
    return ACL_SUCCESS;
}

aclError aclrtGetDeviceUtilizationRate(int32_t deviceId, aclrtUtilizationInfo *info)
{
    aclError status = enter_for_device(__func__, info, deviceId);
    if (status)
        return status;
    info->cubeUtilization = info->vectorUtilization = info->aicpuUtilization = -1;
    info->memoryUtilization =
        (int32_t)(devices[deviceId].memory_used * 100 / settings.device_memory);
    return ACL_SUCCESS;
}

/* All devices share the host's memory. */
aclError aclrtDeviceCanAccessPeer(int32_t *canAccess, int32_t deviceId, int32_t peerId)
{
    aclError status = enter_for_device(__func__, canAccess, deviceId);
    if (!status)
        status = device_check_id("peerId", peerId);
    if (!status)
        *canAccess = 1;
    return status;
}

aclError aclrtDeviceEnablePeerAccess(int32_t peerId, uint32_t flags)
{
    (void)flags;
    aclError status = api_enter(__func__);
    return status ? status : device_check_id("peerId", peerId);
}
