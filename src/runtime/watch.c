#include "runtime/watch.h"

#include <unistd.h>

#include "base/sync.h"

enum { PATIENCE_SECONDS = 1, MAX_DEFERRED_KIB = 32 * KIB };

static uint64_t last_deferred; /* under the scheduler's lock */

static struct work work_of(const struct task *task)
{
    return (struct work){task->site, task->type->describe, task};
}

/* A program may wait for its work by means that we cannot see, such as polling pinned memory. */
static void *timer_main(void *unused)
{
    (void)unused;
    for (uint64_t overdue = 0;; sleep(PATIENCE_SECONDS)) {
        scheduler_lock();
        scheduler_force(overdue);
        overdue = last_deferred;
        scheduler_unlock();
    }
    return NULL;
}

void watch_submission(struct task *task)
{
    static bool has_timer;
    struct stream *stream = task->stream;
    if (!task->site)
        task->site = observe_site();
    if (!observed.check)
        return;

    has_timer = has_timer || start_thread("foothill-check", timer_main, NULL);
    if (!stream->lane)
        stream->lane = observe_lane(stream->id);
    struct work work = work_of(task);
    bool may_defer = stream->lane && observe_submit(&work, stream->lane, task->ticket);
    if (may_defer && has_timer && stream->queued_kib < MAX_DEFERRED_KIB)
        last_deferred = task->ticket;
    else
        scheduler_force(task->ticket);
}

void compute_watched(struct task *task, const struct stream *stream, struct fault *fault)
{
    struct run run = {work_of(task), stream ? stream->device : 0, stream ? stream->id : NO_STREAM};
    observe_run_begin(&run);
    task->type->compute(task, fault);
    run.finite &= !fault->status;
    observe_run_end(&run);
}

void compute_watched_now(struct task *task)
{
    task->site = observe_site();
    struct work work = work_of(task);
    if (observed.check)
        observe_submit(&work, NULL, 0);
    compute_watched(task, NULL, &(struct fault){ACL_SUCCESS});
}
