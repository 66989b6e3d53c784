/* Events: points on streams that other streams and the host can wait for. */
#include <stdlib.h>

#include "acl/acl_rt.h"
#include "base/handle.h"
#include "base/sync.h"
#include "observe/observe.h"
#include "runtime/api.h"
#include "runtime/capture.h"
#include "runtime/device.h"
#include "runtime/stream.h"

/* Far more than a program needs, so that one that leaks them is told. */
enum { MAX_EVENTS = 1 << 20 };

static int event_count;

/* All state is under the scheduler's lock. */
struct event {
    int references; /* the handle, and each queued task */
    bool external;
    bool raised;         /* external events only */
    struct point record; /* the latest; no stream if there is none */
    int64_t time;        /* at which that record was reached */
    int waits_queued;
    struct capture_mark mark; /* if the latest record was captured */
};

struct event_task {
    struct task task;
    struct event *event;
    struct point awaited;
};

static void point_assign(struct point *point, struct point value)
{
    if (value.stream)
        stream_retain(value.stream);
    if (point->stream)
        stream_release(point->stream);
    *point = value;
}

static bool point_pending(struct point point) { return point.stream && !point_reached(point); }

static void event_release(struct event *event)
{
    if (--event->references > 0)
        return;
    point_assign(&event->record, (struct point){0});
    free(event);
}

/* ---- Tasks ---- */

static enum task_progress steer_record(struct task *task)
{
    struct event *event = ((struct event_task *)task)->event;
    /* An earlier record on a slower stream must not overwrite the latest one's time. */
    if (task->ticket >= event->record.ticket)
        event->time = now();
    event->raised = true;
    return TASK_DONE;
}

static enum task_progress steer_reset(struct task *task)
{
    ((struct event_task *)task)->event->raised = false;
    return TASK_DONE;
}

static enum task_progress steer_wait(struct task *task)
{
    struct event_task *wait = (struct event_task *)task;
    if (wait->event->external ? !wait->event->raised
                              : wait->awaited.stream && point_blocks(wait->awaited, task))
        return TASK_BLOCKED;
    wait->event->waits_queued--;
    return TASK_DONE;
}

static void destroy_task(struct task *task)
{
    struct event_task *self = (struct event_task *)task;
    point_assign(&self->awaited, (struct point){0});
    event_release(self->event);
    free(self);
}

static void describe_task(const void *task)
{
    const struct event_task *self = task;
    if (self->event->external)
        observe_hidden_order();
    else if (self->awaited.stream)
        observe_after(self->awaited.stream->lane, self->awaited.ticket);
}

static aclError push_task(const struct task_type *type, struct event *event, struct stream *stream);

static aclError repeat_task(const struct task *task, struct stream *stream)
{
    return push_task(task->type, ((const struct event_task *)task)->event, stream);
}

static const struct task_type record_type = {.steer = steer_record,
                                             .destroy = destroy_task,
                                             .repeat = repeat_task,
                                             .describe = describe_task};
static const struct task_type reset_type = {.steer = steer_reset,
                                            .destroy = destroy_task,
                                            .repeat = repeat_task,
                                            .describe = describe_task};
static const struct task_type wait_type = {
    .steer = steer_wait, .destroy = destroy_task, .repeat = repeat_task, .describe = describe_task};

static aclError push_task(const struct task_type *type, struct event *event, struct stream *stream)
{
    struct event_task *task = calloc(1, sizeof *task);
    if (!task)
        return fail_host_memory();
    task->task.type = type;
    task->event = event;
    event->references++;
    if (stream->recorder)
        return stream_steer(stream, &task->task);

    if (type == &wait_type) {
        event->waits_queued++;
        if (!event->external)
            point_assign(&task->awaited, event->record);
    }
    stream_push(stream, &task->task);
    if (type != &wait_type) {
        point_assign(&event->record, type == &record_type ? stream_end(stream) : (struct point){0});
        event->mark = (struct capture_mark){0};
    }
    return ACL_SUCCESS;
}

/* In a capture an ordinary event is no task, but only says how the streams' work is ordered. */
static aclError push_or_capture(const struct task_type *type, struct event *event,
                                struct stream *stream)
{
    if (type == &wait_type && capture_mark_is_live(event->mark))
        return capture_wait_for_mark(stream, event->mark);
    if (!stream->recorder || event->external)
        return push_task(type, event, stream);

    if (type == &record_type) {
        point_assign(&event->record, (struct point){0});
        return capture_set_mark(stream, &event->mark);
    }
    if (type == &wait_type && event->record.stream)
        return fail(ACL_ERROR_RT_CAPTURE_DEPENDENCY,
                    "stream is being captured, but event was recorded outside the capture; "
                    "create it with ACL_EVENT_EXTERNAL to make each replay wait");
    return ACL_SUCCESS;
}

/* ---- Entry points ---- */

static aclError find(const char *argument, aclrtEvent handle, struct event **event)
{
    *event = handle_get(HANDLE_EVENT, handle);
    if (*event)
        return ACL_SUCCESS;
    return fail_handle(handle ? ACL_ERROR_RT_INVALID_HANDLE : ACL_ERROR_INVALID_PARAM, argument,
                       HANDLE_EVENT, handle);
}

/* api_enter, then the scheduler's lock and the event. On failure the lock is not held. */
static aclError event_enter(const char *function, aclrtEvent handle, struct event **event)
{
    aclError status = api_enter(function);
    if (status)
        return status;
    scheduler_lock();
    status = find("event", handle, event);
    if (status)
        scheduler_unlock();
    return status;
}

/* The same for calls that ask how far the event has come. */
static aclError event_enter_to_ask(const char *function, aclrtEvent handle, struct event **event)
{
    aclError status = event_enter(function, handle, event);
    if (status || !capture_mark_is_live((*event)->mark))
        return status;
    scheduler_unlock();
    return fail(ACL_ERROR_RT_EVENT_CAPTURED, "event was recorded in a capture that has not ended");
}

static aclError open_event(aclrtEvent *handle, bool external)
{
    if (event_count == MAX_EVENTS)
        return fail(ACL_ERROR_RT_NO_EVENT_RESOURCE,
                    "the process already has %d events, which is its limit", MAX_EVENTS);
    struct event *event = malloc(sizeof *event);
    *handle = event ? handle_open(HANDLE_EVENT, event) : NULL;
    if (!*handle) {
        free(event);
        return fail_host_memory();
    }
    *event = (struct event){.references = 1, .external = external};
    event_count++;
    return ACL_SUCCESS;
}

static aclError create(const char *function, aclrtEvent *handle, uint32_t flags)
{
    int device;
    aclError status = api_enter(function);
    if (!status)
        status = handle ? device_current(&device) : fail_null("event");
    if (status)
        return status;
    if (flags & ACL_EVENT_IPC)
        return fail_quietly(ACL_ERROR_RT_FEATURE_NOT_SUPPORT,
                            "events cannot be shared between processes");

    scheduler_lock();
    status = open_event(handle, flags & ACL_EVENT_EXTERNAL);
    scheduler_unlock();
    return status;
}

aclError aclrtCreateEvent(aclrtEvent *event) { return create(__func__, event, 0); }

aclError aclrtCreateEventWithFlag(aclrtEvent *event, uint32_t flags)
{
    return create(__func__, event, flags);
}

aclError aclrtCreateEventExWithFlag(aclrtEvent *event, uint32_t flags)
{
    return create(__func__, event, flags);
}

aclError aclrtDestroyEvent(aclrtEvent event)
{
    struct event *found;
    aclError status = event_enter(__func__, event, &found);
    if (status)
        return status;
    handle_close(HANDLE_EVENT, event);
    event_count--;
    event_release(found);
    scheduler_unlock();
    return ACL_SUCCESS;
}

static aclError queue(const char *function, const struct task_type *type, aclrtEvent event_handle,
                      aclrtStream stream_handle)
{
    struct stream *stream;
    aclError status = stream_enter(function, stream_handle, &stream);
    if (status)
        return status;

    struct event *event;
    status = find("event", event_handle, &event);
    if (!status)
        status = push_or_capture(type, event, stream);
    return stream_leave_throttled(stream, status);
}

aclError aclrtRecordEvent(aclrtEvent event, aclrtStream stream)
{
    return queue(__func__, &record_type, event, stream);
}

aclError aclrtResetEvent(aclrtEvent event, aclrtStream stream)
{
    return queue(__func__, &reset_type, event, stream);
}

aclError aclrtStreamWaitEvent(aclrtStream stream, aclrtEvent event)
{
    return queue(__func__, &wait_type, event, stream);
}

aclError aclrtSynchronizeEvent(aclrtEvent event)
{
    struct event *found;
    aclError status = event_enter_to_ask(__func__, event, &found);
    if (status)
        return status;

    /* A copy, because the event may be recorded again or destroyed during the wait. */
    struct point record = {0};
    point_assign(&record, found->record);
    if (record.stream)
        status = wait_status(point_wait(record, NO_DEADLINE));
    if (record.stream && !status)
        status = stream_report_fault(record.stream);
    point_assign(&record, (struct point){0});
    scheduler_unlock();
    return status;
}

struct event_state {
    bool recorded;
    bool pending;
    bool awaited;
    int64_t time;
};

static struct event_state state_of(const struct event *event)
{
    return (struct event_state){event->record.stream != NULL, point_pending(event->record),
                                event->waits_queued > 0, event->time};
}

static aclError query(const char *function, aclrtEvent handle, const void *result,
                      struct event_state *state)
{
    struct event *event;
    aclError status = event_enter_to_ask(function, handle, &event);
    if (status)
        return status;
    if (event->record.stream)
        point_query(event->record);
    *state = state_of(event);
    scheduler_unlock();
    return result ? ACL_SUCCESS : fail_null("the pointer for the result");
}

aclError aclrtQueryEvent(aclrtEvent event, aclrtEventStatus *status)
{
    struct event_state state;
    aclError error = query(__func__, event, status, &state);
    if (!error)
        *status = state.pending ? ACL_EVENT_STATUS_NOT_READY : ACL_EVENT_STATUS_COMPLETE;
    return error;
}

aclError aclrtQueryEventStatus(aclrtEvent event, aclrtEventRecordedStatus *status)
{
    struct event_state state;
    aclError error = query(__func__, event, status, &state);
    if (!error)
        *status = state.pending ? ACL_EVENT_RECORDED_STATUS_NOT_READY
                                : ACL_EVENT_RECORDED_STATUS_COMPLETE;
    return error;
}

aclError aclrtQueryEventWaitStatus(aclrtEvent event, aclrtEventWaitStatus *status)
{
    struct event_state state;
    aclError error = query(__func__, event, status, &state);
    if (!error)
        *status = state.awaited ? ACL_EVENT_WAIT_STATUS_NOT_READY : ACL_EVENT_WAIT_STATUS_COMPLETE;
    return error;
}

static aclError expect_time(const char *argument, struct event_state state)
{
    if (!state.recorded)
        return fail(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID, "%s was never recorded", argument);
    if (state.pending)
        return fail(ACL_ERROR_RT_EVENT_TIMESTAMP_INVALID,
                    "%s has not been reached yet; synchronise first", argument);
    return ACL_SUCCESS;
}

aclError aclrtEventGetTimestamp(aclrtEvent event, uint64_t *timestamp)
{
    struct event_state state;
    aclError status = query(__func__, event, timestamp, &state);
    if (!status)
        status = expect_time("event", state);
    if (!status)
        *timestamp = (uint64_t)(state.time / MICROSECOND);
    return status;
}

aclError aclrtEventElapsedTime(float *milliseconds, aclrtEvent start, aclrtEvent end)
{
    struct event *first;
    aclError status = event_enter(__func__, start, &first);
    if (status)
        return status;

    struct event *last = NULL;
    status = milliseconds ? find("end", end, &last) : fail_null("milliseconds");
    if (!status)
        status = expect_time("start", state_of(first));
    if (!status)
        status = expect_time("end", state_of(last));
    if (!status)
        *milliseconds = (float)((double)(last->time - first->time) / MILLISECOND);
    scheduler_unlock();
    return status;
}
