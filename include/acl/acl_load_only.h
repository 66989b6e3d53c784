/* Symbols that torch_npu needs in order to load, for features that Foothill does not have.
 *
 * Each ignores its arguments and fails with ACL_ERROR_API_NOT_SUPPORT and a message that names it.
 * acl.h leaves them out, and their parameters are not given: no program should compile a call. */
#ifndef FOOTHILL_ACL_ACL_LOAD_ONLY_H
#define FOOTHILL_ACL_ACL_LOAD_ONLY_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Custom device kernels */
aclError aclrtBinaryLoadFromData(void);
aclError aclrtBinaryGetFunction(void);
aclError aclrtGetFunctionAddr(void);
aclError aclrtLaunchKernelWithHostArgs(void);
aclError rtDevBinaryRegister(void);
aclError rtFunctionRegister(void);
aclError rtGetC2cCtrlAddr(void);
aclError rtKernelLaunch(void);

/* Device memory shared between processes */
aclError aclrtDeviceGetBareTgid(void);
aclError aclrtMemExportToShareableHandle(void);
aclError aclrtMemImportFromShareableHandle(void);
aclError aclrtMemSetPidToShareableHandle(void);

/* Dumps of operators' data */
aclError aclmdlInitDump(void);
aclError aclmdlSetDump(void);
aclError aclmdlFinalizeDump(void);

/* The overflow flag of saturating arithmetic */
aclError aclrtGetOverflowStatus(void);
aclError aclrtResetOverflowStatus(void);

/* The vendor's profiler. The last two have no status, so they leave the message and return 0. */
aclError MsprofRegisterCallback(void);
aclError MsprofReportAdditionalInfo(void);
aclError MsprofReportApi(void);
aclError MsprofReportCompactInfo(void);
uint64_t MsprofGetHashId(void);
uint64_t MsprofSysCycleTime(void);

#ifdef __cplusplus
}
#endif

#endif
