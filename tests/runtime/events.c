/* Events: waits between streams, queries and timing. */
#include <time.h>

#include "support.h"

static bool is_reached(aclrtEvent event)
{
    aclrtEventStatus status;
    aclrtEventRecordedStatus recorded;
    assert_ok(aclrtQueryEvent(event, &status));
    assert_ok(aclrtQueryEventStatus(event, &recorded));
    assert_int_equal(status == ACL_EVENT_STATUS_COMPLETE,
                     recorded == ACL_EVENT_RECORDED_STATUS_COMPLETE);
    return status == ACL_EVENT_STATUS_COMPLETE;
}

static bool is_awaited(aclrtEvent event)
{
    aclrtEventWaitStatus status;
    assert_ok(aclrtQueryEventWaitStatus(event, &status));
    return status == ACL_EVENT_WAIT_STATUS_NOT_READY;
}

static void wait_orders_streams_of_different_devices(void)
{
    aclrtStream producer = start_device();
    aclrtEvent event = new_event();
    char *made = device_bytes(MIB, 0);
    assert_ok(aclrtSetDevice(1));
    aclrtStream consumer = new_stream();
    char *taken = device_bytes(MIB, 0);

    aclrtEvent gate = close_gate(producer);
    assert_ok(aclrtMemsetAsync(made, MIB, 1, MIB, producer));
    assert_ok(aclrtRecordEvent(event, producer));
    assert_ok(aclrtStreamWaitEvent(consumer, event));
    assert_ok(aclrtMemcpyAsync(taken, MIB, made, MIB, ACL_MEMCPY_DEVICE_TO_DEVICE, consumer));
    assert_false(is_reached(event));
    assert_true(is_awaited(event));

    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(consumer));
    assert_true(is_reached(event));
    assert_false(is_awaited(event));
    assert_device_filled(taken, 1, MIB);
}

static void wait_binds_to_the_record_current_at_the_call(void)
{
    aclrtStream slow = start_device();
    aclrtStream early = new_stream();
    aclrtStream late = new_stream();
    aclrtEvent event = new_event();
    aclrtEvent gate = close_gate(slow);
    assert_ok(aclrtRecordEvent(event, slow));
    assert_ok(aclrtStreamWaitEvent(early, event));
    assert_ok(aclrtRecordEvent(event, NULL));
    assert_ok(aclrtStreamWaitEvent(late, event));
    assert_ok(aclrtSynchronizeStream(late));
    assert_ok(aclrtSynchronizeEvent(event));
    assert_false(is_complete(early));

    /* Nor does a later record, stuck behind another gate, prolong the wait. */
    close_gate(slow);
    assert_ok(aclrtRecordEvent(event, slow));
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(early));
    assert_false(is_reached(event));
}

static void synchronize_waits_for_the_record_alone(void)
{
    aclrtStream stream = start_device();
    aclrtEvent event = new_event();
    char *block = device_bytes(4 * MIB, 0);
    assert_ok(aclrtMemsetAsync(block, 4 * MIB, 1, 4 * MIB, stream));
    assert_ok(aclrtRecordEvent(event, stream));
    close_gate(stream);
    assert_ok(aclrtSynchronizeEvent(event));
    assert_device_filled(block, 1, 4 * MIB);
}

static void unrecorded_event_holds_nothing_up(void)
{
    aclrtStream stream = start_device();
    aclrtEvent event;
    assert_fails(aclrtCreateEventExWithFlag(&event, ACL_EVENT_IPC), 207000, "between processes");
    assert_ok(aclrtCreateEventExWithFlag(&event, 0x0E));
    assert_true(is_reached(event));
    assert_ok(aclrtSynchronizeEvent(event));
    assert_ok(aclrtStreamWaitEvent(stream, event));
    assert_ok(aclrtSynchronizeStream(stream));
}

static void wait_survives_its_event_and_the_recording_stream(void)
{
    aclrtStream producer = start_device();
    aclrtStream consumer = new_stream();
    aclrtEvent event = new_event();
    aclrtEvent gate = close_gate(producer);
    assert_ok(aclrtRecordEvent(event, producer));
    assert_ok(aclrtStreamWaitEvent(consumer, event));
    assert_ok(aclrtDestroyEvent(event));
    assert_ok(aclrtDestroyStreamForce(producer));
    assert_false(is_complete(consumer));
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(consumer));
}

static void reset_rearms_an_external_event(void)
{
    aclrtStream stream = start_device();
    aclrtEvent flag;
    assert_ok(aclrtCreateEventWithFlag(&flag, ACL_EVENT_EXTERNAL));
    for (int round = 0; round < 3; round++) {
        assert_ok(aclrtStreamWaitEvent(stream, flag));
        assert_ok(aclrtResetEvent(flag, stream));
        assert_false(is_complete(stream));
        assert_ok(aclrtRecordEvent(flag, NULL));
        assert_ok(aclrtSynchronizeStream(stream));
    }
}

static uint64_t microseconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000 + (uint64_t)time.tv_nsec / 1000;
}

/* Only the order of readings of one clock is asserted, which no delay can change. */
static void time_is_taken_when_the_record_is_reached(void)
{
    const aclError no_time = ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID;
    aclrtStream stream = start_device();
    aclrtEvent start = new_event();
    aclrtEvent end = new_event();
    float milliseconds;
    assert_ok(aclrtRecordEvent(start, stream));
    assert_fails(aclrtEventElapsedTime(&milliseconds, start, end), no_time, "end was never");
    aclrtEvent gate = close_gate(stream);
    assert_ok(aclrtRecordEvent(end, stream));
    assert_fails(aclrtEventElapsedTime(&milliseconds, start, end), no_time, "not been reached");

    pause_briefly();
    uint64_t opened = microseconds_now();
    open_gate(gate);
    assert_ok(aclrtSynchronizeEvent(end));
    uint64_t first;
    uint64_t last;
    assert_ok(aclrtEventGetTimestamp(start, &first));
    assert_ok(aclrtEventGetTimestamp(end, &last));
    assert_true(first < opened && opened <= last && last <= microseconds_now());
    assert_ok(aclrtEventElapsedTime(&milliseconds, start, end));
    assert_float_equal(milliseconds, (float)(last - first) / 1000, 0.002F);
}

static void older_record_does_not_overwrite_the_time(void)
{
    aclrtStream slow = start_device();
    aclrtEvent event = new_event();
    aclrtEvent gate = close_gate(slow);
    assert_ok(aclrtRecordEvent(event, slow));
    assert_ok(aclrtRecordEvent(event, NULL));
    assert_ok(aclrtSynchronizeEvent(event));
    uint64_t before;
    uint64_t after;
    assert_ok(aclrtEventGetTimestamp(event, &before));
    pause_briefly();
    open_gate(gate);
    assert_ok(aclrtSynchronizeStream(slow));
    assert_ok(aclrtEventGetTimestamp(event, &after));
    assert_int_equal(after, before);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(wait_orders_streams_of_different_devices, "FOOTHILL_DEVICES=2"),
        TEST(wait_binds_to_the_record_current_at_the_call),
        TEST(synchronize_waits_for_the_record_alone),
        TEST(unrecorded_event_holds_nothing_up),
        TEST(wait_survives_its_event_and_the_recording_stream),
        TEST(reset_rearms_an_external_event),
        TEST(time_is_taken_when_the_record_is_reached),
        TEST(older_record_does_not_overwrite_the_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
