/* Streams as the program names them: by handle, or null for the current device's default one. */
#pragma once

#include "runtime/scheduler.h"

/* Takes the scheduler's lock and finds the stream. On failure the lock is not held. */
aclError stream_find_and_lock(aclrtStream handle, struct stream **stream);
/* The same after api_enter. */
aclError stream_enter(const char *function, aclrtStream handle, struct stream **stream);

/* Releases the lock, and passes the status on. */
static inline aclError stream_leave(aclError status)
{
    scheduler_unlock();
    return status;
}

/* The same for a call that has queued something, which must not get too far ahead. */
static inline aclError stream_leave_throttled(struct stream *stream, aclError status)
{
    if (!status)
        stream_throttle(stream);
    return stream_leave(status);
}

/* Queues the task, and owns it from now on, also on failure. A tiny one may run at once. */
aclError stream_submit(aclrtStream handle, struct task *task, bool tiny);
/* Runs and destroys the task if that is possible without waiting; otherwise leaves it alone. */
bool stream_try_run(aclrtStream handle, struct task *task);
/* Fails as a submission to this handle would. */
aclError stream_check(aclrtStream handle);

/* With the lock held. */
/* Pushes or captures a steering task, and owns it from now on, also on failure. */
aclError stream_steer(struct stream *stream, struct task *task);
/* Fails for a stream that is being captured. */
aclError stream_expect_running(const struct stream *stream);
aclError stream_report_fault(struct stream *stream);
aclError wait_status(enum wait_result result);
