/* The symbols that exist only so that a client loads fail, and name themselves. */
#include "acl/acl_load_only.h"
#include "support.h"

#define assert_refused(function) assert_fails(function(), ACL_ERROR_API_NOT_SUPPORT, #function ":")

static void each_fails_by_name(void)
{
    assert_refused(aclrtBinaryLoadFromData);
    assert_refused(aclrtBinaryGetFunction);
    assert_refused(aclrtGetFunctionAddr);
    assert_refused(aclrtLaunchKernelWithHostArgs);
    assert_refused(rtDevBinaryRegister);
    assert_refused(rtFunctionRegister);
    assert_refused(rtGetC2cCtrlAddr);
    assert_refused(rtKernelLaunch);
    assert_refused(aclrtDeviceGetBareTgid);
    assert_refused(aclrtMemExportToShareableHandle);
    assert_refused(aclrtMemImportFromShareableHandle);
    assert_refused(aclrtMemSetPidToShareableHandle);
    assert_refused(aclmdlInitDump);
    assert_refused(aclmdlSetDump);
    assert_refused(aclmdlFinalizeDump);
    assert_refused(aclrtGetOverflowStatus);
    assert_refused(aclrtResetOverflowStatus);
    assert_refused(MsprofRegisterCallback);
    assert_refused(MsprofReportAdditionalInfo);
    assert_refused(MsprofReportApi);
    assert_refused(MsprofReportCompactInfo);
    assert_int_equal(MsprofGetHashId(), 0);
    assert_non_null(strstr(aclGetRecentErrMsg(), "MsprofGetHashId:"));
    assert_int_equal(MsprofSysCycleTime(), 0);
    assert_non_null(strstr(aclGetRecentErrMsg(), "MsprofSysCycleTime:"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {TEST(each_fails_by_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
