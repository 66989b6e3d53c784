/* Forking and exiting. */
#include <unistd.h>

#include "support.h"

static aclrtStream start_busy(void)
{
    aclrtStream stream = start_device();
    char *block = device_bytes(4 * MIB, 0);
    for (int i = 0; i < 50; i++)
        assert_ok(aclrtMemsetAsync(block, 4 * MIB, i, 4 * MIB, stream));
    return stream;
}

static void expect_refusals(aclrtStream stream, char *block, aclOpExecutor *executor)
{
    const aclError status = ACL_ERROR_RT_INTERNAL_ERROR;
    void *handle;
    assert_fails(aclrtSetDevice(0), status, "forked");
    assert_fails(aclrtSynchronizeStream(stream), status, "forked");
    assert_fails(aclrtSynchronizeDevice(), status, "forked");
    assert_fails(aclrtMalloc(&handle, 8, ACL_MEM_MALLOC_HUGE_FIRST), status, "forked");
    assert_fails(aclrtMemset(block, 8, 1, 8), status, "forked");
    assert_fails(aclnnInplaceCopy(NULL, 0, executor, stream), status, "forked");
    assert_fails(aclrtFree(block), status, "forked");
    assert_null(aclCreateIntArray(NULL, 0));

    uint32_t count;
    assert_ok(aclrtGetDeviceCount(&count));
    assert_int_equal(count, 1);
}

static void child_of_a_user_is_refused(void)
{
    aclrtStream stream = start_busy();
    char *block = device_bytes(8, 0);
    aclOpExecutor *executor =
        plan_copy(new_vector(ACL_INT8, 8, block), new_vector(ACL_INT8, 8, device_bytes(8, 4)));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        expect_refusals(stream, block, executor);
        _exit(EXIT_SUCCESS);
    }
    assert_child_succeeds(child);
    assert_ok(aclnnInplaceCopy(NULL, 0, executor, stream));
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(block, 4, 8);
}

static void child_that_leaves_the_device_alone_exits_normally(void)
{
    aclrtStream stream = start_busy();
    char *pinned = pinned_bytes(2 * MIB, 5);
    /* The leak checker runs at exit, and cannot account for a thread that the fork left behind. */
    assert_ok(aclrtSynchronizeStream(stream));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        exit(pinned[2 * MIB - 1] == 5 ? EXIT_SUCCESS : EXIT_FAILURE);
    }
    assert_child_succeeds(child);
}

static void child_forked_before_any_use_has_a_device(void)
{
    uint32_t count;
    assert_ok(aclInit(NULL));
    assert_ok(aclrtGetDeviceCount(&count));
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        assert_ok(aclrtSetDevice(0));
        char *block = device_bytes(MIB, 0);
        assert_ok(aclrtMemsetAsync(block, MIB, 1, MIB, NULL));
        assert_ok(aclrtSynchronizeDevice());
        assert_device_filled(block, 1, MIB);
        _exit(EXIT_SUCCESS);
    }
    assert_child_succeeds(child);
}

static void never_return(void *entered)
{
    count_call(entered);
    for (;;)
        pause();
}

/* The runner asserts that the process then exits, and with status 0. */
static void exit_with_work_running_parked_and_blocked(void)
{
    static atomic_int entered;
    start_busy();
    aclrtStream parked = new_stream();
    close_gate(parked);
    launch_convert(device_bytes(8, 0), ACL_UINT8, device_bytes(8, 0), ACL_INT8, 8, parked);
    assert_ok(aclrtLaunchHostFunc(new_stream(), never_return, &entered));
    await_count(&entered, 1);

    char *block = device_bytes(8 * MIB, 0);
    for (int i = 0; i < 200; i++)
        launch_convert(block, ACL_FLOAT, block + 4 * MIB, ACL_INT32, MIB, NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(child_of_a_user_is_refused),
        TEST(child_that_leaves_the_device_alone_exits_normally),
        TEST(child_forked_before_any_use_has_a_device),
        TEST(exit_with_work_running_parked_and_blocked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
