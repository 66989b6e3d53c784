/* Device, pinned and registered memory. */
#include "support.h"

static const aclrtMemMallocPolicy policy = ACL_MEM_MALLOC_HUGE_FIRST;

static aclrtMemLocation location_of(const void *address)
{
    aclrtPtrAttributes attributes;
    assert_ok(aclrtPointerGetAttributes(address, &attributes));
    return attributes.location;
}

static void blocks_are_aligned_and_counted(void)
{
    static const size_t sizes[] = {1, 511, 4097, MIB - 1, MIB, 3 * MIB + 1};
    start_device();
    size_t before = free_memory();
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        void *blocks[4];
        assert_ok(aclrtMalloc(&blocks[0], sizes[i], policy));
        assert_ok(aclrtMallocAlign32(&blocks[1], sizes[i], policy));
        assert_ok(aclrtMallocHost(&blocks[2], sizes[i]));
        assert_ok(aclrtMallocHostWithCfg(&blocks[3], sizes[i], &(aclrtMallocConfig){0}));
        assert_int_equal(free_memory(), before - 2 * sizes[i]);
        for (size_t j = 0; j < COUNT_OF(blocks); j++) {
            assert_int_equal((uintptr_t)blocks[j] % 512, 0);
            assert_ok(aclrtMemset(blocks[j], sizes[i], 1, sizes[i]));
            assert_ok(j < 2 ? aclrtFree(blocks[j]) : aclrtFreeHost(blocks[j]));
        }
    }
    assert_int_equal(free_memory(), before);
}

static void each_device_has_its_limit(void)
{
    void *block;
    void *refused;
    start_device();
    assert_fails(aclrtMalloc(&refused, 128 * MIB, policy), 207001,
                 "EL0004: aclrtMalloc: Failed to allocate 128");
    assert_null(refused);
    assert_fails(aclrtSetDevice(9), 107001, "");
    assert_null(strstr(aclGetRecentErrMsg(), "EL0004"));
    assert_null(strstr(aclGetRecentErrMsg(), "Failed to allocate"));

    aclrtUtilizationInfo utilization;
    assert_ok(aclrtMalloc(&block, 64 * MIB, policy));
    assert_fails(aclrtMalloc(&refused, 1, policy), 207001, "");
    assert_ok(aclrtGetDeviceUtilizationRate(0, &utilization));
    assert_int_equal(utilization.memoryUtilization, 100);

    assert_ok(aclrtSetDevice(1));
    assert_int_equal(free_memory(), 64 * MIB);
    assert_ok(aclrtFree(block));
    assert_int_equal(free_memory(), 64 * MIB);
    assert_ok(aclrtSetDevice(0));
    assert_ok(aclrtMalloc(&block, 64 * MIB, policy));
}

static void absurd_sizes_are_refused(void)
{
    void *block;
    start_device();
    assert_fails(aclrtMalloc(&block, 0, policy), ACL_ERROR_INVALID_PARAM, "size is 0");
    assert_fails(aclrtMalloc(NULL, 8, policy), ACL_ERROR_INVALID_PARAM, "devPtr is null");
    assert_fails(aclrtMalloc(&block, SIZE_MAX, policy), 207001, "");
    assert_fails(aclrtMallocHost(&block, SIZE_MAX), 207001, "");

    /* Within the device's limit, but beyond the address space. */
    size_t before = free_memory();
    assert_fails(aclrtMalloc(&block, (size_t)1 << 48, policy), 207001, "host is out of memory");
    assert_int_equal(free_memory(), before);
}

static void wrong_frees_are_refused(void)
{
    const aclError invalid = ACL_ERROR_RT_PARAM_INVALID;
    start_device();
    char *device = device_bytes(64, 0);
    char *pinned = pinned_bytes(64, 0);
    char local = 0;
    assert_fails(aclrtFree(device + 8), invalid, "8 bytes into its block");
    assert_fails(aclrtFree(pinned), invalid, "is from aclrtMallocHost");
    assert_fails(aclrtFreeHost(device), invalid, "is from aclrtMalloc,");
    assert_fails(aclrtFree(&local), invalid, "is not from aclrtMalloc");
    assert_ok(aclrtFree(device));
    assert_fails(aclrtFree(device), invalid, "already freed");
    assert_fails(aclrtMemset(device, 1, 0, 1), invalid, "not device memory");
}

static void freed_blocks_outlive_queued_work(void)
{
    aclrtStream stream = start_device();
    for (size_t size = 64; size <= 4 * MIB; size *= 256) {
        char *pinned = pinned_bytes(size, 7);
        char *between = device_bytes(size, 0);
        char *result = device_bytes(size, 0);
        aclrtEvent gate = close_gate(stream);
        assert_ok(aclrtMemcpyAsync(between, size, pinned, size, ACL_MEMCPY_HOST_TO_DEVICE, stream));
        launch_convert(result, ACL_UINT8, between, ACL_INT8, (int64_t)size, stream);
        assert_ok(aclrtFreeHost(pinned));
        assert_ok(aclrtFree(between));

        char *newcomer = device_bytes(size, 9);
        open_gate(gate);
        assert_ok(aclrtSynchronizeStream(stream));
        assert_device_filled(result, 7, size);
        assert_device_filled(newcomer, 9, size);
    }
}

static void any_pointer_has_attributes(void)
{
    assert_ok(aclrtSetDevice(1));
    char *device = device_bytes(100, 0);
    char *pinned = pinned_bytes(100, 0);
    assert_int_equal(location_of(device + 99).type, ACL_MEM_LOCATION_TYPE_DEVICE);
    assert_int_equal(location_of(device + 99).id, 1);
    assert_int_equal(location_of(pinned + 50).type, ACL_MEM_LOCATION_TYPE_HOST);
    assert_int_equal(location_of(pinned + 100).type, ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    assert_int_equal(location_of(&device).type, ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    assert_int_equal(location_of(NULL).type, ACL_MEM_LOCATION_TYPE_UNREGISTERED);
}

static void registered_memory_counts_as_pinned(void)
{
    static char host[256];
    void *mapped;
    start_device();
    assert_ok(aclrtHostRegister(host, 128, ACL_HOST_REGISTER_MAPPED, &mapped));
    assert_int_equal(location_of(host + 127).type, ACL_MEM_LOCATION_TYPE_HOST);
    assert_ok(aclrtMemset(mapped, 128, 3, 128));
    assert_int_equal(host[127], 3);

    assert_fails(aclrtHostRegisterV2(host + 127, 2, 0), ACL_ERROR_RT_PARAM_INVALID, "overlaps");
    assert_ok(aclrtHostRegisterV2(host + 128, 128, ACL_HOST_REG_PINNED));
    assert_ok(aclrtHostUnregister(host));
    assert_int_equal(location_of(host).type, ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    assert_fails(aclrtHostUnregister(host), ACL_ERROR_RT_PARAM_INVALID, "already freed");
}

static char registered[64];

static void await_unregistering(void *unused)
{
    (void)unused;
    while (location_of(registered).type == ACL_MEM_LOCATION_TYPE_HOST)
        pause_briefly();
}

static void unregistering_waits_for_queued_work(void)
{
    aclrtStream stream = start_device();
    assert_ok(aclrtHostRegisterV2(registered, sizeof registered, ACL_HOST_REG_PINNED));
    assert_ok(aclrtLaunchHostFunc(stream, await_unregistering, NULL));
    assert_ok(aclrtMemsetAsync(registered, sizeof registered, 4, sizeof registered, stream));
    assert_ok(aclrtHostUnregister(registered));
    assert_int_equal(registered[63], 4);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(blocks_are_aligned_and_counted),
        TEST_WITH(each_device_has_its_limit, "FOOTHILL_DEVICES=2 FOOTHILL_MEMORY=64M"),
        TEST_WITH(absurd_sizes_are_refused, "FOOTHILL_MEMORY=512T"),
        TEST(wrong_frees_are_refused),
        TEST(freed_blocks_outlive_queued_work),
        TEST_WITH(any_pointer_has_attributes, "FOOTHILL_DEVICES=2"),
        TEST(registered_memory_counts_as_pinned),
        TEST(unregistering_waits_for_queued_work),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
