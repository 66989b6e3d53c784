/* Reserved addresses, physical memory and mappings. */
#include "support.h"

static const aclError invalid = ACL_ERROR_RT_PARAM_INVALID;
static aclrtPhysicalMemProp on_device_0 = {.memAttr = ACL_HBM_MEM_HUGE,
                                           .location = {0, ACL_MEM_LOCATION_TYPE_DEVICE}};
static size_t page;

static aclrtStream start(void)
{
    aclrtStream stream = start_device();
    assert_ok(aclrtMemGetAllocationGranularity(&on_device_0,
                                               ACL_RT_MEM_ALLOC_GRANULARITY_RECOMMENDED, &page));
    assert_true(page > 0 && (page & (page - 1)) == 0);
    return stream;
}

static char *reserve(size_t size)
{
    void *range;
    assert_ok(aclrtReserveMemAddress(&range, size, 0, NULL, 1));
    return range;
}

static aclrtDrvMemHandle new_physical(size_t size)
{
    aclrtDrvMemHandle handle;
    assert_ok(aclrtMallocPhysical(&handle, size, &on_device_0, 0));
    return handle;
}

static aclrtDrvMemHandle map_new_page(char *address)
{
    aclrtDrvMemHandle handle = new_physical(page);
    assert_ok(aclrtMapMem(address, page, 0, handle, 0));
    return handle;
}

static void reserving_takes_any_size_and_no_memory(void)
{
    start();
    size_t before = free_memory();
    char *tiny = reserve(512);
    char *large = reserve(before / 8 * 9 + 1);
    assert_int_equal(free_memory(), before);
    assert_fails(aclrtMemset(tiny, 1, 0, 1), invalid, "not all of those are mapped");
    assert_fails(aclrtFree(tiny), invalid, "is from aclrtReserveMemAddress");
    assert_ok(aclrtReleaseMemAddress(tiny));
    assert_ok(aclrtReleaseMemAddress(large));
    assert_fails(aclrtReleaseMemAddress(large), invalid, "already freed");

    void *aligned;
    assert_ok(aclrtReserveMemAddress(&aligned, page, 16 * page, NULL, 0));
    assert_int_equal((uintptr_t)aligned % (16 * page), 0);
    assert_fails(aclrtReserveMemAddress(&aligned, page, 3, NULL, 0), 100000, "power of two");
    assert_fails(aclrtReserveMemAddress(&aligned, SIZE_MAX, 0, NULL, 0), 100000, "size is");
}

static void tensors_span_adjacent_mappings_but_no_holes(void)
{
    aclrtStream stream = start();
    char *range = reserve(4 * page);
    map_new_page(range + page);
    map_new_page(range + 3 * page);
    map_new_page(range);
    char *source = device_bytes(64, 6);
    launch_convert(range + page - 32, ACL_UINT8, source, ACL_INT8, 64, stream);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(range + page - 32, 6, 64);

    aclOpExecutor *executor = plan_copy(new_vector(ACL_INT8, 64, range + 2 * page - 32),
                                        new_vector(ACL_INT8, 64, source));
    assert_fails(aclnnInplaceCopy(NULL, 0, executor, stream), 161002, "are mapped");
    assert_fails(aclrtMemset(range, 4 * page, 0, 4 * page), invalid, "are mapped");
    assert_ok(aclrtUnmapMem(range + page));
    assert_fails(aclrtMemset(range + page - 1, 2, 0, 2), invalid, "are mapped");
}

static void contents_follow_the_physical_memory(void)
{
    start();
    char *range = reserve(3 * page);
    aclrtDrvMemHandle handle = new_physical(2 * page);
    assert_ok(aclrtMapMem(range, 2 * page, 0, handle, 0));
    assert_ok(aclrtMemset(range, page, 1, page));
    assert_ok(aclrtMemset(range + page, page, 2, page));
    assert_ok(aclrtUnmapMem(range));
    assert_ok(aclrtMapMem(range + 2 * page, page, page, handle, 0));
    assert_device_filled(range + 2 * page, 2, page);
}

static void physical_memory_counts_until_freed_and_unmapped(void)
{
    aclrtDrvMemHandle refused;
    start();
    char *range = reserve(page);
    aclrtDrvMemHandle handle = map_new_page(range);
    assert_int_equal(free_memory(), 64 * MIB - page);
    assert_fails(aclrtMallocPhysical(&refused, 64 * MIB, &on_device_0, 0), 207001, "EL0004");
    assert_fails(aclrtMallocPhysical(&refused, SIZE_MAX, &on_device_0, 0), 207001, "EL0004");

    assert_ok(aclrtFreePhysical(handle));
    assert_ok(aclrtMemset(range, page, 1, page));
    assert_int_equal(free_memory(), 64 * MIB - page);
    assert_ok(aclrtUnmapMem(range));
    assert_int_equal(free_memory(), 64 * MIB);

    assert_ok(aclrtFreePhysical(map_new_page(range)));
    assert_ok(aclrtReleaseMemAddress(range));
    assert_int_equal(free_memory(), 64 * MIB);
}

static void wrong_mappings_are_refused(void)
{
    start();
    char *range = reserve(2 * page);
    aclrtDrvMemHandle handle = new_physical(2 * page);
    assert_fails(aclrtMapMem(range + 512, page, 0, handle, 0), ACL_ERROR_RT_ADDR_UNALIGNED, "");
    assert_fails(aclrtMapMem(range, 2 * page, page, handle, 0), invalid, "handle has");
    assert_fails(aclrtMapMem(range + page, 2 * page, 0, handle, 0), invalid, "leave a reserved");
    assert_fails(aclrtMapMem(device_bytes(page, 0), page, 0, handle, 0), invalid, "not in a range");
    assert_fails(aclrtUnmapMem(range), invalid, "no mapping starts");
    assert_ok(aclrtMapMem(range + page, page, 0, handle, 0));
    assert_fails(aclrtMapMem(range, 2 * page, 0, handle, 0), invalid, "already mapped");

    assert_ok(aclrtFreePhysical(handle));
    assert_fails(aclrtFreePhysical(handle), ACL_ERROR_RT_INVALID_HANDLE, "already destroyed");
    assert_fails(aclrtMapMem(range, page, 0, handle, 0), ACL_ERROR_RT_INVALID_HANDLE, "");
}

static void released_memory_outlives_queued_work(void)
{
    aclrtStream stream = start();
    char *range = reserve(page);
    char *result = device_bytes(64, 0);
    aclrtDrvMemHandle handle = map_new_page(range);
    assert_ok(aclrtMemset(range, 64, 8, 64));

    aclrtEvent gate = close_gate(stream);
    assert_ok(aclrtMemcpyAsync(result, 64, range, 64, ACL_MEMCPY_DEVICE_TO_DEVICE, stream));
    assert_ok(aclrtUnmapMem(range));
    assert_ok(aclrtFreePhysical(handle));
    assert_ok(aclrtReleaseMemAddress(range));
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(result, 8, 64);
}

static void hold_up(void *unused)
{
    (void)unused;
    for (int i = 0; i < 20; i++)
        pause_briefly();
}

static void old_work_does_not_land_in_a_new_mapping(void)
{
    aclrtStream stream = start();
    char *range = reserve(page);
    map_new_page(range);
    assert_ok(aclrtLaunchHostFunc(stream, hold_up, NULL));
    assert_ok(aclrtMemsetAsync(range, 64, 1, 64, stream));
    assert_ok(aclrtUnmapMem(range));
    map_new_page(range);
    assert_ok(aclrtMemset(range, 64, 2, 64));
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(range, 2, 64);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(reserving_takes_any_size_and_no_memory),
        TEST(tensors_span_adjacent_mappings_but_no_holes),
        TEST(contents_follow_the_physical_memory),
        TEST_WITH(physical_memory_counts_until_freed_and_unmapped, "FOOTHILL_MEMORY=64M"),
        TEST(wrong_mappings_are_refused),
        TEST(released_memory_outlives_queued_work),
        TEST(old_work_does_not_land_in_a_new_mapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
