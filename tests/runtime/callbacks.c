/* Host functions, subscribed callbacks, and failures that stay on a stream. */
#include "support.h"

struct probe {
    char *pinned;
    char seen;
    pthread_t thread;
    char thread_name[16];
};

static void look_and_write(void *context)
{
    struct probe *probe = context;
    probe->thread = pthread_self();
    pthread_getname_np(probe->thread, probe->thread_name, sizeof probe->thread_name);
    probe->seen = probe->pinned[MIB - 1];
    pause_briefly();
    memset(probe->pinned, 2, MIB);
}

static void host_function_runs_in_order_on_its_own_thread(void)
{
    aclrtStream stream = start_device();
    struct probe probe = {.pinned = pinned_bytes(MIB, 0)};
    char *block = device_bytes(MIB, 1);
    assert_ok(aclrtMemcpyAsync(probe.pinned, MIB, block, MIB, ACL_MEMCPY_DEVICE_TO_HOST, stream));
    assert_ok(aclrtLaunchHostFunc(stream, look_and_write, &probe));
    assert_ok(aclrtMemcpyAsync(block, MIB, probe.pinned, MIB, ACL_MEMCPY_HOST_TO_DEVICE, stream));
    assert_ok(aclrtSynchronizeStream(stream));
    assert_int_equal(probe.seen, 1);
    assert_device_filled(block, 2, MIB);
    assert_false(pthread_equal(probe.thread, pthread_self()));
    assert_string_not_equal(probe.thread_name, "foothill-pool");
    assert_fails(aclrtLaunchHostFunc(stream, NULL, NULL), ACL_ERROR_INVALID_PARAM, "is null");
}

enum { PARTIES = 8 };

static void meet(void *arrived)
{
    count_call(arrived);
    await_count(arrived, PARTIES + 1);
}

static void blocked_host_function_holds_up_its_stream_alone(void)
{
    aclrtStream stream = start_device();
    atomic_int arrived = 0;
    for (int i = 0; i < PARTIES; i++)
        assert_ok(aclrtLaunchHostFunc(new_stream(), meet, &arrived));
    await_count(&arrived, PARTIES);
    assert_ok(aclrtMemsetAsync(device_bytes(MIB, 0), MIB, 1, MIB, stream));
    assert_ok(aclrtLaunchHostFunc(stream, count_call, &arrived));
    assert_ok(aclrtSynchronizeDevice());
}

static void call_the_library(void *own_stream)
{
    assert_ok(aclrtSetDevice(0));
    char *block = device_bytes(MIB, 0);
    assert_ok(aclrtMemsetAsync(block, MIB, 3, MIB, NULL));
    assert_ok(aclrtSynchronizeStream(NULL));
    assert_device_filled(block, 3, MIB);
    assert_fails(aclrtSynchronizeStream(own_stream), 107000, "a callback cannot wait");
    assert_fails(aclrtSynchronizeDevice(), 107000, "a callback cannot wait");
}

static void host_function_may_call_the_library(void)
{
    aclrtStream stream = start_device();
    assert_ok(aclrtLaunchHostFunc(stream, call_the_library, stream));
    assert_ok(aclrtSynchronizeStream(stream));
}

static void callbacks_run_inside_process_report(void)
{
    aclrtStream stream = start_device();
    atomic_int calls = 0;
    assert_ok(aclrtSubscribeReport((uint64_t)pthread_self(), stream));
    assert_fails(aclrtProcessReport(1), ACL_ERROR_RT_REPORT_TIMEOUT, "");

    assert_ok(aclrtLaunchCallback(count_call, &calls, ACL_CALLBACK_NO_BLOCK, stream));
    assert_ok(aclrtSynchronizeStream(stream));
    assert_ok(aclrtLaunchCallback(count_call, &calls, ACL_CALLBACK_BLOCK, stream));
    assert_int_equal(calls, 0);
    assert_ok(aclrtProcessReport(-1));
    assert_int_equal(calls, 1);
    assert_false(is_complete(stream));
    assert_ok(aclrtProcessReport(-1));
    assert_int_equal(calls, 2);
    assert_true(is_complete(stream));
}

static void *process_one_report(void *unused)
{
    assert_ok(aclrtProcessReport(-1));
    return unused;
}

static void callbacks_go_to_the_subscribed_thread(void)
{
    aclrtStream stream = start_device();
    struct probe probe = {.pinned = pinned_bytes(MIB, 0)};
    pthread_t thread = start_thread(process_one_report, NULL);
    uint64_t id = (uint64_t)thread;
    assert_ok(aclrtSubscribeReport(id, stream));
    assert_fails(aclrtSubscribeReport(id, stream), ACL_ERROR_RT_STREAM_SUBSCRIBE, "already");
    assert_fails(aclrtLaunchCallback(count_call, NULL, 2, stream), 100000, "blockType is 2");
    assert_ok(aclrtLaunchCallback(look_and_write, &probe, ACL_CALLBACK_BLOCK, stream));
    assert_fails(aclrtProcessReport(0), ACL_ERROR_RT_REPORT_TIMEOUT, "");
    assert_ok(aclrtSynchronizeStream(stream));
    assert_true(pthread_equal(probe.thread, thread));
    pthread_join(thread, NULL);

    assert_fails(aclrtUnSubscribeReport(id + 1, stream), ACL_ERROR_RT_THREAD_SUBSCRIBE, "");
    assert_ok(aclrtUnSubscribeReport(id, stream));
    assert_fails(aclrtLaunchCallback(count_call, NULL, ACL_CALLBACK_BLOCK, stream),
                 ACL_ERROR_RT_STREAM_NO_CB_REG, "aclrtSubscribeReport");
}

/* No address space has room for the stack that new threads now ask for. */
static void forbid_new_threads(void)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, (size_t)1 << 60);
    assert_int_equal(pthread_setattr_default_np(&attributes), 0);
    pthread_attr_destroy(&attributes);
}

static void failure_stays_on_the_stream_until_reported(void)
{
    const aclError failure = ACL_ERROR_RT_RESOURCE_ALLOC_FAIL;
    aclrtStream stream = start_device();
    char *block = device_bytes(8, 0);
    forbid_new_threads();

    assert_ok(aclrtLaunchHostFunc(stream, count_call, NULL));
    assert_ok(aclrtMemsetAsync(block, 8, 1, 8, stream));
    assert_ok(aclrtSynchronizeStream(NULL));
    assert_fails(aclrtSynchronizeStream(stream), failure, "no thread could start");
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(block, 1, 8);

    assert_ok(aclrtSetStreamFailureMode(stream, ACL_STOP_ON_FAILURE));
    assert_ok(aclrtLaunchHostFunc(stream, count_call, NULL));
    assert_ok(aclrtMemsetAsync(block, 8, 2, 8, stream));
    assert_fails(aclrtSynchronizeDevice(), failure, "no thread could start");
    assert_device_filled(block, 1, 8);
    assert_ok(aclrtMemsetAsync(block, 8, 3, 8, stream));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(block, 3, 8);
}

static void device_needs_a_thread(void)
{
    forbid_new_threads();
    assert_fails(aclrtSetDevice(0), ACL_ERROR_RT_RESOURCE_ALLOC_FAIL, "threads");
    assert_fails(aclrtSynchronizeDevice(), 107002, "");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(host_function_runs_in_order_on_its_own_thread),
        TEST(blocked_host_function_holds_up_its_stream_alone),
        TEST(host_function_may_call_the_library),
        TEST(callbacks_run_inside_process_report),
        TEST(callbacks_go_to_the_subscribed_thread),
        TEST(failure_stays_on_the_stream_until_reported),
        TEST(device_needs_a_thread),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
