/* Many threads at once, mainly for the sanitizers to watch. */
#include "support.h"

enum { THREADS = 8, ROUNDS = 40, DEVICES = 2 };

static aclrtStream shared_stream;
static atomic_int callbacks;

static size_t random_size(void)
{
    static const size_t sizes[] = {1, 1000, 70 * KIB, 600 * KIB};
    return sizes[random_below(COUNT_OF(sizes))];
}

static void finish_in_some_way(aclrtStream stream, aclrtEvent event)
{
    switch (random_below(5)) {
    case 0: assert_ok(aclrtSynchronizeStream(stream)); break;
    case 1: assert_ok(aclrtSynchronizeStreamWithTimeout(stream, INT32_MAX)); break;
    case 2: assert_ok(aclrtSynchronizeDevice()); break;
    case 3:
        assert_ok(aclrtRecordEvent(event, stream));
        assert_ok(aclrtSynchronizeEvent(event));
        break;
    default:
        while (!is_complete(stream))
            pause_briefly();
    }
}

static void hand_over(aclrtStream from, aclrtStream to, aclrtEvent event)
{
    assert_ok(aclrtRecordEvent(event, from));
    assert_ok(aclrtStreamWaitEvent(to, event));
}

/* Passes a value through three streams, destroying each thing as early as a client might. */
static void relay(int value)
{
    size_t size = random_size();
    char *first = device_bytes(size, 0);
    char *second = device_bytes(size, 0);
    char *result = pinned_bytes(size, 0);
    aclrtStream producer = new_stream();
    aclrtStream consumer = new_stream();
    aclrtEvent event = new_event();

    assert_ok(aclrtMemsetAsync(first, size, value, size, producer));
    hand_over(producer, shared_stream, event);
    assert_ok(aclrtDestroyStreamForce(producer));
    launch_convert(second, ACL_UINT8, first, ACL_INT8, (int64_t)size, shared_stream);
    assert_ok(aclrtFree(first));
    hand_over(shared_stream, consumer, event);
    assert_ok(aclrtLaunchHostFunc(consumer, count_call, &callbacks));
    assert_ok(aclrtMemcpyAsync(result, size, second, size, ACL_MEMCPY_DEVICE_TO_HOST, consumer));
    assert_ok(aclrtFree(second));

    finish_in_some_way(consumer, event);
    assert_device_filled(result, value, size);
    assert_ok(aclrtDestroyEvent(event));
    assert_ok(aclrtDestroyStream(consumer));
    assert_ok(aclrtFreeHost(result));
}

static void *relay_repeatedly(void *number)
{
    random_seed((uintptr_t)number);
    for (int round = 0; round < ROUNDS; round++) {
        assert_ok(aclrtSetDevice((int32_t)random_below(DEVICES)));
        relay(1 + (int)random_below(127));
    }
    return NULL;
}

static void run_on_all_threads(void *(*main)(void *))
{
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        threads[i] = start_thread(main, (void *)i);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
}

static void threads_share_streams_and_devices(void)
{
    shared_stream = start_device();
    size_t before = free_memory();
    run_on_all_threads(relay_repeatedly);
    assert_int_equal(callbacks, THREADS * ROUNDS);
    assert_int_equal(free_memory(), before);
}

/* ---- Sixteen streams that all threads feed, while each also captures on two of its own ---- */

enum { STREAMS = 16, LENGTH = 60 * KIB };

static aclrtStream streams[STREAMS];

static aclrtStream any_stream(void) { return streams[random_below(STREAMS)]; }

/* Two branches convert a half each, and a callback follows. */
static aclmdlRI capture_conversion(char *to, char *from, aclrtEvent event)
{
    aclrtStream first = new_stream();
    aclrtStream second = new_stream();
    aclmdlRI model;
    assert_ok(aclmdlRICaptureBegin(first, ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL));
    hand_over(first, second, event);
    launch_convert(to, ACL_UINT8, from, ACL_INT8, LENGTH, first);
    launch_convert(to + LENGTH, ACL_UINT8, from + LENGTH, ACL_INT8, LENGTH, second);
    hand_over(second, first, event);
    assert_ok(aclrtLaunchHostFunc(first, count_call, &callbacks));
    assert_ok(aclmdlRICaptureEnd(first, &model));
    assert_ok(aclrtDestroyStream(first));
    assert_ok(aclrtDestroyStream(second));
    return model;
}

static void *capture_and_replay(void *number)
{
    random_seed((uintptr_t)number);
    assert_ok(aclrtSetDevice(0));
    char *from = device_bytes(2 * LENGTH, 0);
    char *to = device_bytes(2 * LENGTH, 0);
    aclrtEvent event = new_event();
    for (int round = 1; round <= ROUNDS; round++) {
        aclmdlRI model = capture_conversion(to, from, event);
        aclrtStream writer = any_stream();
        aclrtStream player = any_stream();
        aclrtStream last = any_stream();
        assert_ok(aclrtMemsetAsync(from, 2 * LENGTH, round, 2 * LENGTH, writer));
        hand_over(writer, player, event);
        assert_ok(aclmdlRIExecuteAsync(model, player));
        assert_ok(aclmdlRIDestroy(model));
        hand_over(player, last, event);
        assert_ok(aclrtLaunchHostFunc(last, count_call, &callbacks));
        finish_in_some_way(last, event);
        assert_device_filled(to, round, 2 * LENGTH);
    }
    return NULL;
}

static void threads_capture_and_replay_on_shared_streams(void)
{
    streams[0] = start_device();
    for (int i = 1; i < STREAMS; i++)
        streams[i] = new_stream();
    run_on_all_threads(capture_and_replay);
    assert_int_equal(callbacks, 2 * THREADS * ROUNDS);
}

/* ---- Other races ---- */

static atomic_int initialisers;

static void *start_at_once(void *number)
{
    if (aclInit(NULL) == ACL_SUCCESS)
        initialisers++;
    assert_ok(aclrtSetDevice((int32_t)((uintptr_t)number % DEVICES)));
    char *block = device_bytes(MIB, 0);
    assert_ok(aclrtMemsetAsync(block, MIB, 1, MIB, NULL));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(block, 1, MIB);
    return NULL;
}

static void threads_race_to_start_the_library(void)
{
    run_on_all_threads(start_at_once);
    assert_int_equal(initialisers, 1);
}

static aclOpExecutor *shared_executor;

static void *launch_repeatedly(void *unused)
{
    for (int round = 0; round < 10 * ROUNDS; round++)
        assert_ok(aclnnInplaceCopy(NULL, 0, shared_executor, shared_stream));
    return unused;
}

static void threads_launch_one_repeatable_executor(void)
{
    shared_stream = start_device();
    char *result = device_bytes(8, 0);
    shared_executor =
        plan_copy(new_vector(ACL_INT8, 8, result), new_vector(ACL_INT8, 8, device_bytes(8, 3)));
    assert_ok(aclSetAclOpExecutorRepeatable(shared_executor));
    run_on_all_threads(launch_repeatedly);
    assert_ok(aclDestroyAclOpExecutor(shared_executor));
    assert_ok(aclrtSynchronizeStream(shared_stream));
    assert_device_filled(result, 3, 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(threads_share_streams_and_devices, "FOOTHILL_DEVICES=2"),
        TEST(threads_capture_and_replay_on_shared_streams),
        TEST_WITH(threads_race_to_start_the_library, "FOOTHILL_DEVICES=2"),
        TEST(threads_launch_one_repeatable_executor),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
