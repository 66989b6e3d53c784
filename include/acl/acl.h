/* AscendCL: start-up, versions and error text, with the whole runtime. */
#ifndef FOOTHILL_ACL_ACL_H
#define FOOTHILL_ACL_ACL_H

#include "acl_base.h"
#include "acl_mdl.h"
#include "acl_op.h"
#include "acl_rt.h"

#ifdef __cplusplus
extern "C" {
#endif

#define ACL_MAJOR_VERSION 1
#define ACL_MINOR_VERSION 15
#define ACL_PATCH_VERSION 0

typedef enum aclCANNPackageName {
    ACL_PKG_NAME_CANN = 0,
    ACL_PKG_NAME_RUNTIME = 1,
    ACL_PKG_NAME_COMPILER = 2,
    ACL_PKG_NAME_HCCL = 3,
    ACL_PKG_NAME_TOOLKIT = 4,
    ACL_PKG_NAME_OPP = 5,
    ACL_PKG_NAME_OPP_KERNEL = 6,
    ACL_PKG_NAME_DRIVER = 7,
} aclCANNPackageName;

typedef struct aclCANNPackageVersion {
    char version[128];
    char majorVersion[64];
    char minorVersion[64];
    char releaseVersion[64];
    char patchVersion[64];
    char reserved[128];
} aclCANNPackageVersion;

/* configPath is null, empty, or a JSON file, of which defaultDevice.default_device is read. */
aclError aclInit(const char *configPath);
aclError aclFinalize(void);

/* The message of the calling thread's last failure, or "". Valid until its next failure. */
const char *aclGetRecentErrMsg(void);

aclError aclrtGetVersion(int32_t *major, int32_t *minor, int32_t *patch);
aclError aclsysGetCANNVersion(aclCANNPackageName name, aclCANNPackageVersion *version);
/* version has room for 128 bytes. */
aclError aclsysGetVersionStr(char *package, char *version);

#ifdef __cplusplus
}
#endif

#endif
