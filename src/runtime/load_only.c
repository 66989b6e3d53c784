/* Symbols that exist so that torch_npu loads. Each fails, and says which feature it belongs to. */
#include "acl/acl_load_only.h"

#include "runtime/api.h"

static const char KERNELS[] = "custom device kernels";
static const char SHARING[] = "device memory shared between processes";
static const char DUMPS[] = "dumps of operators' data";
static const char OVERFLOW[] = "the overflow flag of saturating arithmetic";
static const char PROFILER[] = "the vendor's profiler";

static aclError refuse(const char *function, const char *feature)
{
    aclError status = api_enter_query(function);
    return status ? status
                  : fail(ACL_ERROR_API_NOT_SUPPORT, "Foothill does not implement %s", feature);
}

static uint64_t refuse_with_zero(const char *function, const char *feature)
{
    refuse(function, feature);
    return 0;
}

aclError aclrtBinaryLoadFromData(void) { return refuse(__func__, KERNELS); }
aclError aclrtBinaryGetFunction(void) { return refuse(__func__, KERNELS); }
aclError aclrtGetFunctionAddr(void) { return refuse(__func__, KERNELS); }
aclError aclrtLaunchKernelWithHostArgs(void) { return refuse(__func__, KERNELS); }
aclError rtDevBinaryRegister(void) { return refuse(__func__, KERNELS); }
aclError rtFunctionRegister(void) { return refuse(__func__, KERNELS); }
aclError rtGetC2cCtrlAddr(void) { return refuse(__func__, KERNELS); }
aclError rtKernelLaunch(void) { return refuse(__func__, KERNELS); }

aclError aclrtDeviceGetBareTgid(void) { return refuse(__func__, SHARING); }
aclError aclrtMemExportToShareableHandle(void) { return refuse(__func__, SHARING); }
aclError aclrtMemImportFromShareableHandle(void) { return refuse(__func__, SHARING); }
aclError aclrtMemSetPidToShareableHandle(void) { return refuse(__func__, SHARING); }

aclError aclmdlInitDump(void) { return refuse(__func__, DUMPS); }
aclError aclmdlSetDump(void) { return refuse(__func__, DUMPS); }
aclError aclmdlFinalizeDump(void) { return refuse(__func__, DUMPS); }

aclError aclrtGetOverflowStatus(void) { return refuse(__func__, OVERFLOW); }
aclError aclrtResetOverflowStatus(void) { return refuse(__func__, OVERFLOW); }

aclError MsprofRegisterCallback(void) { return refuse(__func__, PROFILER); }
aclError MsprofReportAdditionalInfo(void) { return refuse(__func__, PROFILER); }
aclError MsprofReportApi(void) { return refuse(__func__, PROFILER); }
aclError MsprofReportCompactInfo(void) { return refuse(__func__, PROFILER); }
uint64_t MsprofGetHashId(void) { return refuse_with_zero(__func__, PROFILER); }
uint64_t MsprofSysCycleTime(void) { return refuse_with_zero(__func__, PROFILER); }
