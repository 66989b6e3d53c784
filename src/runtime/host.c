#include "runtime/host.h"

#include "base/settings.h"
#include "base/sync.h"
#include "runtime/api.h"
#include "runtime/scheduler.h"
#include "runtime/team.h"

static _Thread_local struct {
    bool chosen;
    foothill_team team; /* of size 0 for the pool */
} host;

bool host_is_chosen(void) { return host.chosen; }

aclError operator_enter(const char *function)
{
    return api_is_usable() || host.chosen ? api_enter_query(function) : api_enter(function);
}

aclError foothill_host_begin(const foothill_team *team)
{
    aclError status = api_enter_query(__func__);
    if (status)
        return status;
    if (host.chosen)
        return fail(ACL_ERROR_INVALID_PARAM, "this thread has called it already, and not ended");
    if (team && team->size < 1)
        return fail(ACL_ERROR_INVALID_PARAM, "team->size is %d, but must be at least 1",
                    team->size);
    if (team && team->size > 1 && !team->run)
        return fail_null("team->run");

    host.chosen = true;
    host.team = team ? *team : (foothill_team){0};
    host.team.size = (int)min_i64(host.team.size, MAX_THREADS);
    return ACL_SUCCESS;
}

aclError foothill_host_end(void)
{
    aclError status = api_enter_query(__func__);
    if (status)
        return status;
    if (!host.chosen)
        return fail(ACL_ERROR_INVALID_PARAM, "this thread has not called foothill_host_begin");
    host.chosen = false;
    host.team.size = 0;
    return ACL_SUCCESS;
}

/* ---- On the pool ---- */

/* Lives on the stack of the caller, who waits for it. */
struct host_task {
    struct task task;
    void (*work)(void *);
    void *argument;
};

/* The work keeps its faults off the stream, where a device's synchronise could take them. */
static void compute(struct task *task, struct fault *stream_fault)
{
    (void)stream_fault;
    const struct host_task *it = (struct host_task *)task;
    it->work(it->argument);
}

/* No stream can touch its memory. */
static void describe_nothing(const void *task) { (void)task; }

static void leave_to_caller(struct task *task) { (void)task; }

static bool pool_compute(void (*work)(void *), void *argument)
{
    static const struct task_type type = {.compute = compute,
                                          .destroy = leave_to_caller,
                                          .describe = describe_nothing,
                                          .has_parts = true};
    struct host_task it = {{&type}, work, argument};
    api_note_device_use();
    scheduler_lock();
    struct stream *stream = stream_new(0);
    bool has_stream = stream != NULL;
    if (has_stream) {
        if (!stream_push_and_run(stream, &it.task))
            stream_push(stream, &it.task);
        point_wait(stream_end(stream), NO_DEADLINE);
        stream_release(stream);
    }
    scheduler_unlock();
    return has_stream;
}

aclError host_compute(void (*work)(void *), void *argument)
{
    static const foothill_team alone = {.size = 1};
    bool done = host.team.size > 0 ? team_compute(&host.team, work, argument)
                : api_is_usable()  ? pool_compute(work, argument)
                                   : team_compute(&alone, work, argument);
    return done ? ACL_SUCCESS : fail_host_memory();
}
