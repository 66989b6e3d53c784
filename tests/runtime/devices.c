/* Devices, contexts, what they say about themselves, and the switches that tune them. */
#include "support.h"

static int32_t current_device(void)
{
    int32_t device;
    assert_ok(aclrtGetDevice(&device));
    return device;
}

static bool is_active(int32_t device)
{
    int32_t active;
    assert_ok(aclrtGetPrimaryCtxState(device, NULL, &active));
    return active;
}

static void *expect_no_context(void *unused)
{
    size_t size;
    int32_t device;
    void *handle;
    assert_fails(aclrtSynchronizeDevice(), 107002, "EE1001: aclrtSynchronizeDevice: ");
    assert_fails(aclrtGetMemInfo(ACL_HBM_MEM, &size, &size), 107002, "EE1001: aclrtGetMemInfo: ");
    assert_fails(aclrtGetDevice(&device), 107002, "");
    assert_fails(aclrtGetCurrentContext(&handle), 107002, "");
    assert_fails(aclrtCreateStream(&handle), 107002, "");
    assert_fails(aclrtCreateEvent(&handle), 107002, "");
    assert_fails(aclrtMalloc(&handle, 8, ACL_MEM_MALLOC_HUGE_FIRST), 107002, "");
    assert_fails(aclrtSynchronizeStream(NULL), 107002, "");
    return unused;
}

static void thread_without_device_has_no_context(void)
{
    assert_ok(aclInit(NULL));
    expect_no_context(NULL);
    assert_ok(aclrtSetDevice(0));
    on_other_thread(expect_no_context, NULL);
}

static void only_visible_devices_count(void)
{
    uint32_t count;
    assert_ok(aclrtGetDeviceCount(&count));
    assert_int_equal(count, 2);
    assert_ok(aclrtSetDevice(1));
    assert_fails(aclrtSetDevice(2), ACL_ERROR_RT_INVALID_DEVICEID, "deviceId is 2");
    assert_fails(aclrtSetDevice(-1), ACL_ERROR_RT_INVALID_DEVICEID, "deviceId is -1");
    assert_fails(aclrtResetDevice(2), ACL_ERROR_RT_INVALID_DEVICEID, "");
    assert_int_equal(current_device(), 1);

    aclrtUuid first;
    aclrtUuid second;
    assert_ok(aclrtDeviceGetUuid(0, &first));
    assert_ok(aclrtDeviceGetUuid(1, &second));
    assert_memory_not_equal(&first, &second, sizeof first);

    int32_t can_access;
    assert_ok(aclrtDeviceCanAccessPeer(&can_access, 0, 1));
    assert_int_equal(can_access, 1);
    assert_ok(aclrtDeviceEnablePeerAccess(0, 0));
    assert_ok(aclrtDeviceEnablePeerAccess(1, 0));
    assert_fails(aclrtDeviceEnablePeerAccess(2, 0), ACL_ERROR_RT_INVALID_DEVICEID, "peerId");
}

static void *adopt_context_of_device_1(void *context)
{
    assert_ok(aclrtSetCurrentContext(context));
    assert_int_equal(current_device(), 1);
    return NULL;
}

static void primary_context_is_stable(void)
{
    aclrtContext first;
    aclrtContext again;
    assert_ok(aclrtSetDevice(1));
    assert_ok(aclrtGetCurrentContext(&first));
    assert_ok(aclrtSetDevice(0));
    assert_ok(aclrtResetDevice(1));
    assert_ok(aclrtSetDevice(1));
    assert_ok(aclrtGetCurrentContext(&again));
    assert_ptr_equal(first, again);
    on_other_thread(adopt_context_of_device_1, first);
    assert_fails(aclrtDestroyContext(first), ACL_ERROR_RT_PARAM_INVALID, "aclrtResetDevice");
}

static void created_context_is_current_until_destroyed(void)
{
    aclrtContext context;
    assert_fails(aclrtCreateContext(&context, 2), ACL_ERROR_RT_INVALID_DEVICEID, "");
    assert_ok(aclrtCreateContext(&context, 1));
    assert_int_equal(current_device(), 1);
    on_other_thread(adopt_context_of_device_1, context);
    assert_ok(aclrtDestroyContext(context));
    assert_fails(aclrtSynchronizeDevice(), 107002, "context was destroyed");
    assert_fails(aclrtSetCurrentContext(context), 107002, "already destroyed");
    assert_fails(aclrtDestroyContext(context), 107002, "already destroyed");
}

static void resets_undo_sets(void)
{
    assert_false(is_active(0));
    for (int i = 0; i < 3; i++)
        assert_ok(aclrtSetDevice(0));
    assert_ok(aclrtResetDevice(0));
    assert_true(is_active(0));
    assert_ok(aclrtResetDeviceForce(0));
    assert_false(is_active(0));
    assert_ok(aclrtResetDevice(0));
}

static void reset_drains_and_invalidates_nothing(void)
{
    aclrtStream stream = start_device();
    char *block = device_bytes(4 * MIB, 0);
    for (int value = 1; value <= 8; value++)
        assert_ok(aclrtMemsetAsync(block, 4 * MIB, value, 4 * MIB, stream));
    assert_ok(aclrtResetDevice(0));
    assert_true(is_complete(stream));
    assert_ok(aclFinalize());

    assert_int_equal(current_device(), 0);
    assert_device_filled(block, 8, 4 * MIB);
    assert_ok(aclrtDestroyStream(stream));
    assert_ok(aclrtFree(block));
}

static void *free_without_context(void *block)
{
    assert_ok(aclrtFree(block));
    return NULL;
}

static void only_destroying_a_stream_needs_its_device(void)
{
    aclrtStream stream = start_device();
    char *block = device_bytes(8, 0);
    assert_ok(aclrtSetDevice(1));
    assert_fails(aclrtDestroyStream(stream), 107003, "belongs to device 0");
    assert_ok(aclrtMemsetAsync(block, 8, 5, 8, stream));
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(block, 5, 8);
    on_other_thread(free_without_context, block);
    assert_ok(aclrtSetDevice(0));
    assert_ok(aclrtDestroyStream(stream));
}

static void synchronize_covers_all_streams_of_one_device(void)
{
    aclrtStream streams[] = {start_device(), NULL};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        aclrtEvent gate = close_gate(streams[i]);
        assert_fails(aclrtSynchronizeDeviceWithTimeout(1), 507046, "in time");
        assert_ok(aclrtSetDevice(1));
        assert_ok(aclrtSynchronizeDevice());
        assert_ok(aclrtSetDevice(0));
        open_gate(gate);
        assert_ok(aclrtSynchronizeDeviceWithTimeout(-1));
    }
}

static void device_describes_its_chip(void)
{
    int64_t value;
    int64_t capability;
    assert_string_equal(aclrtGetSocName(), "Ascend910_9372");
    assert_ok(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_TOTAL_GLOBAL_MEM_SIZE, &value));
    assert_int_equal(value, 1536 * MIB);
    assert_ok(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_VECTOR_CORE_NUM, &value));
    assert_ok(aclGetDeviceCapability(0, ACL_DEVICE_INFO_VECTOR_CORE_NUM, &capability));
    assert_int_equal(capability, value);
    for (int info = ACL_DEVICE_INFO_AI_CORE_NUM; info <= ACL_DEVICE_INFO_L2_SIZE; info++) {
        assert_ok(aclGetDeviceCapability(0, info, &capability));
        assert_true(capability > 0);
    }
    assert_fails(aclrtGetDeviceInfo(0, 999, &value), ACL_ERROR_INVALID_PARAM, "999");
    assert_fails(aclGetDeviceCapability(0, -1, &value), ACL_ERROR_INVALID_PARAM, "-1");

    aclrtRunMode mode;
    assert_ok(aclrtGetRunMode(&mode));
    assert_int_equal(mode, ACL_HOST);
}

static void installation_describes_itself(void)
{
    int32_t api[3];
    assert_ok(aclrtGetVersion(&api[0], &api[1], &api[2]));
    assert_memory_equal(api, ((int32_t[]){1, 15, 0}), sizeof api);

    aclCANNPackageVersion version;
    char text[128];
    assert_ok(aclsysGetCANNVersion(ACL_PKG_NAME_RUNTIME, &version));
    assert_ok(aclsysGetVersionStr("runtime", text));
    assert_string_equal(version.version, text);
    assert_true(version.majorVersion[0]);
    assert_memory_equal(text, version.majorVersion, strlen(version.majorVersion));

    const aclCannAttr *attributes;
    size_t count;
    assert_ok(aclGetCannAttributeList(&attributes, &count));
    assert_int_equal(count, 3);
    for (size_t i = 0; i < count; i++) {
        int32_t value;
        assert_ok(aclGetCannAttribute(attributes[i], &value));
        assert_int_equal(value, attributes[i] == ACL_CANN_ATTR_INF_NAN); /* no bf16 on a 310P */
    }
}

static void switches_are_checked_and_remembered(void)
{
    int64_t value;
    uint64_t actual;
    assert_ok(aclrtSetSysParamOpt(ACL_OPT_DETERMINISTIC, 1));
    assert_ok(aclrtGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value));
    assert_int_equal(value, 1);
    assert_ok(aclrtCtxSetSysParamOpt(ACL_OPT_DETERMINISTIC, 0));
    assert_ok(aclrtGetSysParamOpt(ACL_OPT_DETERMINISTIC, &value));
    assert_int_equal(value, 0);
    assert_fails(aclrtSetSysParamOpt(3, 1), ACL_ERROR_INVALID_PARAM, "option is 3");

    assert_ok(aclrtSetDeviceSatMode(ACL_RT_OVERFLOW_MODE_INFNAN));
    assert_fails(aclrtSetDeviceSatMode(2), ACL_ERROR_INVALID_PARAM, "mode is 2");
    assert_ok(aclrtSetOpExecuteTimeOut(547));
    assert_ok(aclrtSetOpWaitTimeout(1));
    assert_ok(aclrtSetOpExecuteTimeOutV2(1000, &actual));
    assert_int_equal(actual, 1000);
}

static void assert_core_limits(aclrtStream stream, const int64_t *device_stream_thread)
{
    uint32_t found[3];
    assert_ok(aclrtGetDeviceResLimit(0, ACL_RT_DEV_RES_CUBE_CORE, &found[0]));
    assert_ok(aclrtGetStreamResLimit(stream, ACL_RT_DEV_RES_CUBE_CORE, &found[1]));
    assert_ok(aclrtGetResInCurrentThread(ACL_RT_DEV_RES_CUBE_CORE, &found[2]));
    for (size_t i = 0; i < COUNT_OF(found); i++)
        assert_int_equal(found[i], device_stream_thread[i]);
}

static void core_limits_fall_back_to_the_device(void)
{
    const aclrtDevResLimitType cube = ACL_RT_DEV_RES_CUBE_CORE;
    aclrtStream stream = start_device();
    assert_core_limits(stream, INTS(20, 20, 20));
    assert_fails(aclrtSetDeviceResLimit(0, cube, 21), ACL_ERROR_INVALID_PARAM, "1 to 20");
    assert_ok(aclrtSetDeviceResLimit(0, cube, 8));
    assert_core_limits(stream, INTS(8, 8, 8));
    assert_ok(aclrtSetStreamResLimit(stream, cube, 4));
    assert_ok(aclrtUseStreamResInCurrentThread(stream));
    assert_core_limits(stream, INTS(8, 4, 4));
    assert_ok(aclrtUnuseStreamResInCurrentThread(stream));
    assert_core_limits(stream, INTS(8, 4, 8));
    assert_ok(aclrtResetStreamResLimit(stream));
    assert_ok(aclrtResetDeviceResLimit(0));
    assert_core_limits(stream, INTS(20, 20, 20));
}

int main(void)
{
    const char *two_devices = "FOOTHILL_DEVICES=2";
    const struct CMUnitTest tests[] = {
        TEST(thread_without_device_has_no_context),
        TEST_WITH(only_visible_devices_count, "FOOTHILL_DEVICES=4 ASCEND_RT_VISIBLE_DEVICES=1,3,4"),
        TEST_WITH(primary_context_is_stable, two_devices),
        TEST_WITH(created_context_is_current_until_destroyed, two_devices),
        TEST(resets_undo_sets),
        TEST(reset_drains_and_invalidates_nothing),
        TEST_WITH(only_destroying_a_stream_needs_its_device, two_devices),
        TEST_WITH(synchronize_covers_all_streams_of_one_device, two_devices),
        TEST_WITH(device_describes_its_chip, "FOOTHILL_SOC=Ascend910_9372 FOOTHILL_MEMORY=1.5G"),
        TEST_WITH(installation_describes_itself, "FOOTHILL_SOC=Ascend310P3"),
        TEST(switches_are_checked_and_remembered),
        TEST(core_limits_fall_back_to_the_device),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
