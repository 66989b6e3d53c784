/* Capture: a stream with a recorder hands its tasks to a model instead of running them. */
#pragma once

#include "acl/acl_mdl.h"
#include "runtime/scheduler.h"

/* Fails if a capture's mode forbids this thread a blocking copy or fill. Takes the lock. */
aclError capture_allow_blocking_call(void);

/* ---- With the scheduler's lock held ---- */

/* Takes the task, unless it fails. */
aclError capture_task(struct stream *stream, struct task *task);

/* Where an event was recorded in a capture. It means nothing once that capture has ended. */
struct capture_mark {
    aclmdlRI model;
    int64_t index;
};

bool capture_mark_is_live(struct capture_mark mark);
aclError capture_set_mark(struct stream *stream, struct capture_mark *mark);
/* The mark is live. A stream that has no recorder joins the capture. */
aclError capture_wait_for_mark(struct stream *stream, struct capture_mark mark);
