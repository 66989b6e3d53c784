/* Shows tasks to the tools, and under the checker defers them.
 *
 * A deferred task stays in its stream until something forces it: a synchronise, a query, a wait of
 * a forced task, or a second or two of waiting. So work that is not ordered runs in the wrong
 * order, on every run. */
#pragma once

#include "observe/observe.h"
#include "runtime/scheduler.h"

/* ---- With the scheduler's lock held ---- */

/* With observed.any: the task was just appended to its stream. */
void watch_submission(struct task *task);
/* The program learns that the point is reached. */
static inline void watch_synchronised(struct point point)
{
    if (observed.any)
        observe_synchronised(point.stream->lane, point.ticket);
}

/* ---- Without it ---- */

void compute_watched(struct task *task, const struct stream *stream, struct fault *fault);

/* Computes a task for a stream. That is not the task's own if it was captured. */
static inline void task_compute(struct task *task, const struct stream *stream, struct fault *fault)
{
    if (observed.any && !task->type->has_parts)
        compute_watched(task, stream, fault);
    else
        task->type->compute(task, fault);
}

/* With observed.any: computes a task that no stream has, for a blocking call. */
void compute_watched_now(struct task *task);
