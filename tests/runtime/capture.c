/* Capture and replay. */
#include "support.h"

static void begin(aclrtStream stream)
{
    assert_ok(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
}

static aclmdlRI end(aclrtStream stream)
{
    aclmdlRI model;
    assert_ok(aclmdlRICaptureEnd(stream, &model));
    return model;
}

static void replay(aclmdlRI model, aclrtStream stream)
{
    assert_ok(aclmdlRIExecuteAsync(model, stream));
    assert_ok(aclrtSynchronizeStream(stream));
}

static void copy_on(aclrtStream stream, void *to, const void *from, size_t size)
{
    assert_ok(aclrtMemcpyAsync(to, size, from, size, ACL_MEMCPY_DEFAULT, stream));
}

static void fill_on(aclrtStream stream, void *to, int value, size_t size)
{
    assert_ok(aclrtMemsetAsync(to, size, value, size, stream));
}

/* Later work on the follower comes after earlier work on the leader. */
static void follow(aclrtStream follower, aclrtStream leader)
{
    aclrtEvent event = new_event();
    assert_ok(aclrtRecordEvent(event, leader));
    assert_ok(aclrtStreamWaitEvent(follower, event));
    assert_ok(aclrtDestroyEvent(event));
}

static void work_is_recorded_and_each_replay_reads_afresh(void)
{
    aclrtStream stream = start_device();
    char *from = device_bytes(8, 3);
    char *to = device_bytes(8, 0);
    atomic_int calls = 0;

    begin(stream);
    launch_convert(to, ACL_UINT8, from, ACL_INT8, 8, stream);
    assert_ok(aclrtLaunchHostFunc(stream, count_call, &calls));
    aclmdlRI model = end(stream);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(to, 0, 8);

    replay(model, stream);
    assert_device_filled(to, 3, 8);
    assert_ok(aclrtMemset(from, 8, 5, 8));
    replay(model, new_stream());
    assert_device_filled(to, 5, 8);
    assert_int_equal(calls, 2);
}

static void info_gives_the_final_handle(void)
{
    aclrtStream stream = start_device();
    aclmdlRICaptureStatus status;
    aclmdlRI early;
    begin(stream);
    assert_ok(aclmdlRICaptureGetInfo(stream, &status, &early));
    assert_int_equal(status, ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE);
    assert_fails(aclmdlRIExecuteAsync(early, NULL), 107026, "still being captured");
    assert_fails(aclmdlRIDestroy(early), 107026, "still being captured");
    assert_ptr_equal(end(stream), early);
    assert_ok(aclmdlRICaptureGetInfo(stream, &status, NULL));
    assert_int_equal(status, ACL_MODEL_RI_CAPTURE_STATUS_NONE);
    replay(early, stream);

    uint32_t first;
    uint32_t second;
    begin(stream);
    assert_ok(aclmdlRIGetId(end(stream), &second));
    assert_ok(aclmdlRIGetId(early, &first));
    assert_int_not_equal(first, second);
    assert_ok(aclmdlRIDestroy(early));
    assert_fails(aclmdlRIExecuteAsync(early, stream), 107017, "already destroyed");
}

static void pageable_bytes_are_frozen_and_pinned_ones_are_not(void)
{
    aclrtStream stream = start_device();
    char pageable[4] = {1, 1, 1, 1};
    char *pinned = pinned_bytes(4, 1);
    char *to = device_bytes(8, 0);
    begin(stream);
    copy_on(stream, to, pageable, 4);
    copy_on(stream, to + 4, pinned, 4);
    aclmdlRI model = end(stream);
    assert_device_filled(to, 0, 8);

    memset(pageable, 2, 4);
    memset(pinned, 2, 4);
    replay(model, stream);
    assert_device_equal(to, (char[]){1, 1, 1, 1, 2, 2, 2, 2}, 8);
}

static void replay_outlives_its_model_and_its_memory(void)
{
    aclrtStream stream = start_device();
    char *to = device_bytes(MIB, 0);
    size_t before = free_memory();
    char *constant = device_bytes(MIB, 7);
    begin(stream);
    copy_on(stream, to, constant, MIB);
    assert_ok(aclrtFree(constant));
    aclmdlRI model = end(stream);

    aclrtEvent gate = close_gate(stream);
    assert_ok(aclmdlRIExecuteAsync(model, stream));
    assert_ok(aclmdlRIDestroy(model));
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(to, 7, MIB);
    assert_int_equal(free_memory(), before);
}

static void forked_streams_keep_their_order(void)
{
    aclrtStream stream = start_device();
    aclrtStream side = new_stream();
    char *blocks[4];
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        blocks[i] = device_bytes(MIB, 0);

    begin(stream);
    copy_on(stream, blocks[1], blocks[0], MIB);
    follow(side, stream);
    copy_on(side, blocks[2], blocks[1], MIB);
    follow(stream, side);
    copy_on(stream, blocks[3], blocks[2], MIB);
    aclmdlRI model = end(stream);
    assert_ok(aclrtSynchronizeStream(side));

    for (int round = 1; round <= 10; round++) {
        fill_on(stream, blocks[0], round, MIB);
        replay(model, stream);
        assert_device_filled(blocks[3], round, MIB);
    }
}

static void a_wait_in_one_branch_holds_up_no_other(void)
{
    aclrtStream stream = start_device();
    aclrtStream side = new_stream();
    char *flag = device_bytes(8, 0);
    char *to = device_bytes(8, 0);
    begin(stream);
    follow(side, stream);
    assert_ok(aclrtValueWait(flag, 1, ACL_STREAM_WAIT_VALUE_EQ, stream));
    fill_on(stream, to, 9, 8);
    assert_ok(aclrtValueWrite(flag, 1, 0, side));
    follow(stream, side);
    replay(end(stream), stream);
    assert_device_filled(to, 9, 8);
}

static void unjoined_work_ends_the_capture_without_a_model(void)
{
    aclrtStream stream = start_device();
    aclrtStream side = new_stream();
    char *to = device_bytes(8, 0);
    aclmdlRI model;
    begin(stream);
    follow(side, stream);
    follow(stream, side);
    fill_on(side, to, 1, 8);
    assert_fails(aclmdlRICaptureEnd(side, &model), 107036, "did not begin");
    assert_fails(aclmdlRICaptureEnd(stream, &model), 107025, "never waited for");
    assert_null(model);
    assert_fails(aclmdlRICaptureEnd(stream, &model), 107029, "not being captured");

    fill_on(side, to, 2, 8);
    assert_ok(aclrtSynchronizeStream(side));
    assert_device_filled(to, 2, 8);
}

static void captured_streams_and_events_cannot_be_awaited(void)
{
    aclrtStream stream = start_device();
    aclrtStream other = new_stream();
    aclrtEvent outside = new_event();
    aclrtEvent inside = new_event();
    aclrtStreamStatus progress;
    assert_ok(aclrtRecordEvent(outside, stream));

    begin(stream);
    assert_fails(aclrtSynchronizeStream(stream), 107027, "being captured");
    assert_fails(aclrtStreamQuery(stream, &progress), 107027, "being captured");
    assert_fails(aclrtDestroyStream(stream), 107027, "being captured");
    assert_fails(aclmdlRICaptureBegin(stream, 0), 107027, "being captured");
    assert_fails(aclrtStreamWaitEvent(stream, outside), 107024, "outside the capture");
    assert_ok(aclrtRecordEvent(inside, stream));
    assert_fails(aclrtSynchronizeEvent(inside), 107028, "has not ended");
    begin(other);
    assert_fails(aclrtStreamWaitEvent(other, inside), 107032, "another");
    end(stream);
    assert_ok(aclrtSynchronizeEvent(inside));
}

struct attempt {
    char *block;
    aclError status;
};

static void *try_blocking_fill(void *argument)
{
    struct attempt *attempt = argument;
    assert_ok(aclrtSetDevice(0));
    attempt->status = aclrtMemset(attempt->block, 8, 0, 8);
    return NULL;
}

static void mode_decides_who_may_block(void)
{
    aclrtStream stream = start_device();
    struct attempt attempt = {device_bytes(8, 0)};
    char host[8];
    for (aclmdlRICaptureMode mode = 0; mode <= ACL_MODEL_RI_CAPTURE_MODE_RELAXED; mode++) {
        assert_ok(aclmdlRICaptureBegin(stream, mode));
        assert_int_equal(aclrtMemcpy(host, 8, attempt.block, 8, ACL_MEMCPY_DEVICE_TO_HOST),
                         mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED ? 0 : 107030);
        on_other_thread(try_blocking_fill, &attempt);
        assert_int_equal(attempt.status, mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL ? 107030 : 0);

        void *block;
        assert_ok(aclrtMalloc(&block, 8, ACL_MEM_MALLOC_HUGE_FIRST));
        assert_ok(aclrtFree(block));
        aclmdlRICaptureMode own = ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
        assert_ok(aclmdlRICaptureThreadExchangeMode(&own));
        assert_int_equal(own, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL);
        assert_ok(aclrtMemset(attempt.block, 8, 0, 8));
        assert_ok(aclmdlRICaptureThreadExchangeMode(&own));
        assert_ok(aclmdlRIDestroy(end(stream)));
    }
    assert_fails(aclmdlRICaptureBegin(stream, 3), 100000, "mode is 3");
}

static void update_reaches_a_replay_that_is_waiting(void)
{
    aclrtStream stream = start_device();
    aclrtStream updater = new_stream();
    char *to = device_bytes(16, 0);
    aclrtEvent ready;
    aclrtTaskGrp group;
    assert_ok(aclrtCreateEventWithFlag(&ready, ACL_EVENT_EXTERNAL));

    begin(stream);
    assert_ok(aclrtStreamWaitEvent(stream, ready));
    assert_ok(aclrtResetEvent(ready, stream));
    assert_fails(aclmdlRICaptureTaskGrpEnd(stream, &group), 107033, "no task group");
    assert_ok(aclmdlRICaptureTaskGrpBegin(stream));
    fill_on(stream, to, 100, 8);
    assert_fails(aclrtRecordEvent(ready, stream), 107033, "inside a task group");
    assert_ok(aclmdlRICaptureTaskGrpEnd(stream, &group));
    copy_on(stream, to + 8, to, 8);
    aclmdlRI model = end(stream);

    for (int round = 1; round <= 3; round++) {
        assert_ok(aclmdlRIExecuteAsync(model, stream));
        assert_ok(aclmdlRICaptureTaskUpdateBegin(updater, group));
        fill_on(updater, to, round, 8);
        assert_ok(aclmdlRICaptureTaskUpdateEnd(updater));
        assert_false(is_complete(stream));
        assert_device_filled(to, round - 1, 16);
        assert_ok(aclrtRecordEvent(ready, updater));
        assert_ok(aclrtSynchronizeStream(stream));
        assert_device_filled(to, round, 16);
    }
    assert_fails(aclmdlRICaptureTaskUpdateEnd(updater), 107033, "no update");
    assert_ok(aclmdlRIDestroy(model));
    assert_fails(aclmdlRICaptureTaskUpdateBegin(updater, group), 107017, "already destroyed");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(work_is_recorded_and_each_replay_reads_afresh),
        TEST(info_gives_the_final_handle),
        TEST(pageable_bytes_are_frozen_and_pinned_ones_are_not),
        TEST(replay_outlives_its_model_and_its_memory),
        TEST(forked_streams_keep_their_order),
        TEST(a_wait_in_one_branch_holds_up_no_other),
        TEST(unjoined_work_ends_the_capture_without_a_model),
        TEST(captured_streams_and_events_cannot_be_awaited),
        TEST(mode_decides_who_may_block),
        TEST(update_reaches_a_replay_that_is_waiting),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
