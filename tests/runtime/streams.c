/* Streams: order, progress, limits, waits on values, and the threads behind them. */
#include <fenv.h>
#include <glob.h>
#include <stdio.h>

#include "support.h"

static void work_waits_its_turn(void)
{
    aclrtStream stream = start_device();
    char *block = device_bytes(8, 0);
    char *other = device_bytes(MIB, 0);
    aclrtEvent gate = close_gate(stream);
    assert_ok(aclrtMemsetAsync(block, 8, 1, 8, stream));

    /* A parked stream holds up neither the caller nor another stream. */
    assert_ok(aclrtMemsetAsync(other, MIB, 2, MIB, NULL));
    assert_ok(aclrtSynchronizeStream(NULL));
    assert_device_filled(other, 2, MIB);
    assert_false(is_complete(stream));
    assert_fails(aclrtSynchronizeStreamWithTimeout(stream, 0), 507046, "in time");
    assert_fails(aclrtSynchronizeStreamWithTimeout(stream, 2), 507046, "in time");
    assert_device_filled(block, 0, 8);

    open_gate(gate);
    assert_ok(aclrtSynchronizeStreamWithTimeout(stream, INT32_MAX));
    assert_true(is_complete(stream));
    assert_device_filled(block, 1, 8);
}

static void tiny_work_does_not_overtake_large(void)
{
    enum { ROUNDS = 50 };
    aclrtStream stream = start_device();
    char *block = device_bytes(MIB, 0);
    char *seen = device_bytes(ROUNDS, 0);
    char expected[ROUNDS];
    for (int i = 0; i < ROUNDS; i++) {
        expected[i] = (char)(i + 1);
        assert_ok(aclrtMemsetAsync(block, MIB, i + 1, MIB, stream));
        launch_convert(seen + i, ACL_UINT8, block + random_below(MIB), ACL_INT8, 1, stream);
    }
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_equal(seen, expected, ROUNDS);
}

/* Whether /proc shows the thread asleep, and how often it has given up its core. */
static bool is_asleep(const char *status_path, long *switches)
{
    bool asleep = false;
    char line[256];
    FILE *file = fopen(status_path, "r");
    while (file && fgets(line, sizeof line, file)) {
        asleep |= strstr(line, "(sleeping)") != NULL;
        if (strstr(line, "ctxt_switches:"))
            *switches += strtol(strchr(line, ':') + 1, NULL, 10);
    }
    if (file)
        fclose(file);
    return asleep;
}

static bool is_pool_thread(const char *status_path)
{
    char line[64] = "";
    FILE *file = fopen(status_path, "r");
    bool named = file && fgets(line, sizeof line, file) && strstr(line, "foothill-pool");
    if (file)
        fclose(file);
    return named;
}

struct pool_state {
    int threads;
    int awake;
    long switches;
};

static struct pool_state observe_pool(void)
{
    struct pool_state state = {0};
    glob_t found;
    assert_int_equal(glob("/proc/self/task/*/status", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        if (is_pool_thread(found.gl_pathv[i])) {
            state.threads++;
            state.awake += !is_asleep(found.gl_pathv[i], &state.switches);
        }
    }
    globfree(&found);
    return state;
}

/* Returns only when no thread of the pool has run at all between two looks, 20 ms apart. */
static void await_sleeping_pool(void)
{
    for (;;) {
        struct pool_state before = observe_pool();
        for (int i = 0; i < 20; i++)
            pause_briefly();
        struct pool_state after = observe_pool();
        if (before.awake + after.awake == 0 && before.switches == after.switches)
            return;
    }
}

static void work_advances_with_no_further_call(void)
{
    aclrtStream stream = start_device();
    char *block = device_bytes(MIB, 0);
    atomic_int done = 0;
    for (int round = 1; round <= 40; round++) {
        if (round % 10 == 0)
            await_sleeping_pool();
        assert_ok(aclrtMemsetAsync(block, MIB, round, MIB, stream));
        assert_ok(aclrtLaunchHostFunc(stream, count_call, &done));
        await_count(&done, round);
        assert_device_filled(block + MIB - 8, round, 8);
    }
}

static void idle_and_parked_streams_cost_no_thread_or_time(void)
{
    start_device();
    char *block = device_bytes(MIB, 0);
    for (int i = 0; i < 20; i++) {
        aclrtStream stream = new_stream();
        assert_ok(aclrtMemsetAsync(block, MIB, 0, MIB, stream));
        assert_ok(aclrtSynchronizeStream(stream));
        if (i % 2)
            assert_ok(aclrtValueWait(block, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    }
    await_sleeping_pool();
    int64_t threads;
    assert_ok(aclrtGetDeviceInfo(0, ACL_DEV_ATTR_AICPU_CORE_NUM, &threads));
    assert_int_equal(observe_pool().threads, threads);
}

#ifdef __x86_64__
enum { FLUSH_TO_ZERO = 0x8040 }; /* results and operands */
static unsigned control_register(void) { return __builtin_ia32_stmxcsr() & ~0x3FU; }
static void set_control_register(unsigned value) { __builtin_ia32_ldmxcsr(value); }
#else
enum { FLUSH_TO_ZERO = 1 << 24 };
static unsigned control_register(void)
{
    uint64_t value;
    __asm__ volatile("mrs %0, fpcr" : "=r"(value));
    return (unsigned)value;
}
static void set_control_register(uint64_t value) { __asm__ volatile("msr fpcr, %0" ::"r"(value)); }
#endif

static void floating_point_mode_stays_the_callers_own(void)
{
    enum { MOST = 1 << 18 };
    static double doubles[MOST];
    static float floats[MOST];
    for (int i = 0; i < MOST; i++) {
        doubles[i] = i % 2 ? 1 + 0x1p-30 : 0x1p-140;
        floats[i] = i % 2 ? 1 : 0x1p-140F;
    }
    /* Before the pool starts, since threads inherit the mode. */
    fesetround(FE_UPWARD);
    set_control_register(control_register() | FLUSH_TO_ZERO);
    unsigned mode = control_register();

    aclrtStream stream = start_device();
    char *source = device_copy(doubles, sizeof doubles);
    for (int64_t length = 4; length <= MOST; length *= 256) {
        char *result = device_bytes(sizeof floats, 0);
        launch_convert(result, ACL_FLOAT, source, ACL_DOUBLE, length, stream);
        assert_ok(aclrtSynchronizeStream(stream));
        assert_device_equal(result, floats, (size_t)length * sizeof(float));
        assert_int_equal(control_register(), mode);
        assert_int_equal(fegetround(), FE_UPWARD);
    }
}

static void streams_run_out_and_come_back(void)
{
    aclrtStream last = start_device();
    aclrtStream next;
    int count = 1;
    for (; count < 10000 && aclrtCreateStream(&next) == ACL_SUCCESS; count++)
        last = next;
    assert_int_equal(count, 1984);
    assert_fails(aclrtCreateStreamWithConfig(&next, 0, 3), 207008, "EL0009");
    assert_ok(aclrtSetDevice(1));
    assert_ok(aclrtCreateStream(&next));
    assert_ok(aclrtSetDevice(0));

    assert_ok(aclrtDestroyStream(last));
    assert_ok(aclrtCreateStreamWithConfig(&next, 0, 3));
    assert_ok(aclrtSynchronizeStream(next));
}

static void destroyed_streams_finish_their_work(void)
{
    aclrtStream stream = start_device();
    char *block = device_bytes(4 * MIB, 0);
    assert_ok(aclrtMemsetAsync(block, 4 * MIB, 1, 4 * MIB, stream));
    assert_ok(aclrtDestroyStream(stream));
    assert_device_filled(block, 1, 4 * MIB);

    stream = new_stream();
    aclrtEvent gate = close_gate(stream);
    assert_ok(aclrtMemsetAsync(block, 8, 2, 8, stream));
    assert_ok(aclrtDestroyStreamForce(stream));
    open_gate(gate);
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(block, 2, 8);
}

static void attributes_are_checked_and_remembered(void)
{
    aclrtStream stream = start_device();
    int32_t ids[2];
    assert_ok(aclrtStreamGetId(stream, &ids[0]));
    assert_ok(aclrtStreamGetId(NULL, &ids[1]));
    assert_int_not_equal(ids[0], ids[1]);

    uint32_t flag;
    assert_ok(aclrtSetStreamOverflowSwitch(stream, 1));
    assert_ok(aclrtGetStreamOverflowSwitch(stream, &flag));
    assert_int_equal(flag, 1);
    aclrtStreamAttrValue value = {.cacheOpInfoSwitch = 1};
    assert_ok(aclrtSetStreamAttribute(stream, ACL_STREAM_ATTR_CACHE_OP_INFO, &value));
    assert_fails(aclrtSetStreamAttribute(stream, 9, &value), 107000, "attribute is 9");
    assert_fails(aclrtSetStreamFailureMode(stream, 2), 107000, "mode is 2");
}

static void value_waits_end_when_their_condition_holds(void)
{
    static const struct {
        uint32_t mode;
        uint64_t operand, not_yet, enough;
    } cases[] = {
        {ACL_STREAM_WAIT_VALUE_GEQ, 5, 4, UINT64_MAX},
        {ACL_STREAM_WAIT_VALUE_EQ, 5, 6, 5},
        {ACL_STREAM_WAIT_VALUE_AND, 6, 9, 2},
        {ACL_STREAM_WAIT_VALUE_NOR, 1, UINT64_MAX - 1, UINT64_MAX - 2},
    };
    aclrtStream waiter = start_device();
    char *word = device_bytes(16, 0);
    for (size_t i = 0; i < 3 * COUNT_OF(cases); i++) {
        const uint64_t *enough = &cases[i / 3].enough;
        assert_ok(aclrtValueWrite(word, cases[i / 3].not_yet, 0, waiter));
        assert_ok(aclrtValueWait(word, cases[i / 3].operand, cases[i / 3].mode, waiter));
        assert_fails(aclrtSynchronizeStreamWithTimeout(waiter, 1), 507046, "");
        if (i % 3 == 0)
            assert_ok(aclrtValueWrite(word, *enough, 0, NULL));
        else if (i % 3 == 1)
            assert_ok(aclrtMemcpyAsync(word, 8, enough, 8, ACL_MEMCPY_HOST_TO_DEVICE, NULL));
        else
            assert_ok(aclrtMemcpy(word, 8, enough, 8, ACL_MEMCPY_HOST_TO_DEVICE));
        assert_ok(aclrtSynchronizeStream(waiter));
    }
    assert_fails(aclrtValueWait(word, 0, 4, waiter), ACL_ERROR_INVALID_PARAM, "mode is 4");
    assert_fails(aclrtValueWrite(word + 4, 0, 0, waiter), ACL_ERROR_RT_ADDR_UNALIGNED, "8 bytes");
    assert_fails(aclrtValueWrite(device_bytes(4, 0), 0, 0, waiter), 107000, "a block of 4 bytes");
}

static void producer_stays_near_its_stream(void)
{
    enum { SIZE = 8 * MIB, ROUNDS = 16, MOST_AHEAD = 9, FILLS = 8 };
    aclrtStream stream = start_device();
    char *block = device_bytes(SIZE, 0);
    char *pageable = calloc(SIZE, 1);
    aclrtEvent rounds[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        for (int i = 0; i < FILLS; i++)
            assert_ok(aclrtMemsetAsync(block, SIZE, i, SIZE, stream));
        assert_ok(aclrtMemcpyAsync(block, SIZE, pageable, SIZE, ACL_MEMCPY_DEFAULT, stream));
        rounds[round] = new_event();
        assert_ok(aclrtRecordEvent(rounds[round], stream));

        aclrtEventStatus status = ACL_EVENT_STATUS_COMPLETE;
        if (round >= MOST_AHEAD)
            assert_ok(aclrtQueryEvent(rounds[round - MOST_AHEAD], &status));
        assert_int_equal(status, ACL_EVENT_STATUS_COMPLETE);
    }
    free(pageable);
}

static void parked_stream_takes_work_past_the_limit(void)
{
    enum { SIZE = 8 * MIB, COPIES = 10 };
    aclrtStream stream = start_device();
    char *block = device_bytes(SIZE, 1);
    char *pageable = calloc(SIZE, 1);
    aclrtEvent gate = close_gate(stream);
    for (int i = 0; i < COPIES; i++)
        assert_ok(aclrtMemcpyAsync(block, SIZE, pageable, SIZE, ACL_MEMCPY_DEFAULT, stream));
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(block, 0, SIZE);
    free(pageable);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(work_waits_its_turn),
        TEST(tiny_work_does_not_overtake_large),
        TEST(work_advances_with_no_further_call),
        TEST(idle_and_parked_streams_cost_no_thread_or_time),
        TEST(floating_point_mode_stays_the_callers_own),
        TEST_WITH(streams_run_out_and_come_back, "FOOTHILL_DEVICES=2"),
        TEST(destroyed_streams_finish_their_work),
        TEST(attributes_are_checked_and_remembered),
        TEST(value_waits_end_when_their_condition_holds),
        TEST(producer_stays_near_its_stream),
        TEST(parked_stream_takes_work_past_the_limit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
