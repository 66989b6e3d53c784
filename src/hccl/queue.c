/* Exchanges as tasks of a stream. Such a task is handed to the communicators' threads, so that it
 * holds up its own stream alone. */
#include <stdlib.h>

#include "hccl/exchange.h"
#include "hccl/hccl.h"
#include "observe/observe.h"
#include "runtime/api.h"
#include "runtime/stream.h"

struct exchange_task {
    struct task task;
    struct exchange *first;
    struct exchange *last;
    int unfinished;                      /* under the scheduler's lock */
    struct exchange_task *next_in_group; /* while there, it holds a reference to task.stream */
};

static _Thread_local struct {
    int depth;
    struct exchange_task *tasks; /* one for each stream */
} group;

/* ---- Running ---- */

/* The first in a chain that is a collective of this communicator. */
static struct exchange *first_collective(struct exchange *chain, const struct communicator *comm)
{
    while (chain && (chain->comm != comm || is_between_two(chain->signature.collective)))
        chain = chain->next;
    return chain;
}

static enum task_progress steer(struct task *task)
{
    struct exchange_task *self = (struct exchange_task *)task;
    for (struct exchange *it = self->first; it; it = it->next) {
        it->task = task;
        it->is_refused = task->stream->fault.status && task->stream->options.stop_on_failure;
        self->unfinished++;
    }
    for (struct exchange *it = self->first; it; it = it->next)
        if (is_between_two(it->signature.collective) ||
            it == first_collective(self->first, it->comm))
            communicator_run(it->comm, it);
    return TASK_HANDED_OFF;
}

void exchange_finished(struct exchange *exchange)
{
    struct exchange_task *self = (struct exchange_task *)exchange->task;
    struct communicator *comm = exchange->comm;
    struct stream *stream = self->task.stream;
    if (observed.profile)
        exchange_profile(exchange, stream);
    scheduler_lock();
    if (comm->is_broken && !stream->fault.status)
        fault_set(&stream->fault, ACL_ERROR_RT_INTERNAL_ERROR, "%s", comm->fault.text);
    struct exchange *successor = first_collective(exchange->next, comm);
    if (successor && !is_between_two(exchange->signature.collective))
        communicator_run(comm, successor);
    if (--self->unfinished == 0)
        stream_resume(stream);
    scheduler_unlock();
}

static void destroy(struct task *task)
{
    exchange_free(((struct exchange_task *)task)->first);
    free(task);
}

static void describe(const void *task)
{
    const struct exchange *first = ((const struct exchange_task *)task)->first;
    for (const struct exchange *it = first; it; it = it->next)
        exchange_describe(it);
    for (const struct exchange *it = first; it; it = it->next)
        exchange_describe_order(it);
}

/* ---- Queuing, with the scheduler's lock held ---- */

static void append(struct exchange_task *task, struct exchange *chain)
{
    *(task->last ? &task->last->next : &task->first) = chain;
    task->last = chain;
    while (task->last->next)
        task->last = task->last->next;
}

/* Ranks match their calls by the order of queuing, whichever streams get there first. */
static void give_number(struct exchange *exchange)
{
    struct communicator *comm = exchange->comm;
    struct peer *peer = &comm->peers[exchange->legs[0].peer];
    switch (exchange->signature.collective) {
    case SEND: exchange->number = peer->sends++; break;
    case RECEIVE: exchange->number = peer->receives++; break;
    default: exchange->number = comm->collectives++;
    }
}

static aclError push(struct stream *stream, struct exchange_task *task)
{
    if (stream->recorder)
        return stream_steer(stream, &task->task);
    for (struct exchange *it = task->first; it; it = it->next)
        give_number(it);
    stream_push(stream, &task->task);
    /* The checker would defer the work before it, which other ranks are now waiting for. */
    if (observed.check)
        scheduler_force(stream->newest);
    return ACL_SUCCESS;
}

static aclError repeat(const struct task *task, struct stream *stream);

static struct exchange_task *new_task(void)
{
    static const struct task_type type = {
        .steer = steer, .destroy = destroy, .repeat = repeat, .describe = describe};
    struct exchange_task *task = calloc(1, sizeof *task);
    if (task)
        task->task.type = &type;
    return task;
}

static aclError repeat(const struct task *task, struct stream *stream)
{
    struct exchange_task *copy = new_task();
    if (!copy)
        return fail_host_memory();
    const struct exchange *it = ((const struct exchange_task *)task)->first;
    for (; it; it = it->next) {
        struct exchange *exchange = exchange_copy(it);
        if (!exchange) {
            destroy(&copy->task);
            return fail_host_memory();
        }
        append(copy, exchange);
    }
    return push(stream, copy);
}

static struct exchange_task *task_in_group(struct stream *stream)
{
    struct exchange_task **place = &group.tasks;
    while (*place && (*place)->task.stream != stream)
        place = &(*place)->next_in_group;
    if (*place)
        return *place;
    *place = new_task();
    if (*place) {
        (*place)->task.stream = stream;
        stream_retain(stream);
    }
    return *place;
}

static aclError push_group(void)
{
    aclError status = ACL_SUCCESS;
    while (group.tasks) {
        struct exchange_task *task = group.tasks;
        struct stream *stream = task->task.stream;
        group.tasks = task->next_in_group;
        aclError pushed = push(stream, task);
        status = status ? status : pushed;
        stream_release(stream);
    }
    return status;
}

/* A call outside a group is a group of its own. */
static aclError add_to_group(struct exchange *first, struct stream *stream)
{
    aclError status = ACL_SUCCESS;
    if (stream->device != first->comm->device)
        status = fail(HCCL_E_PARA, "stream belongs to device %d, but comm to device %d",
                      stream->device, first->comm->device);
    struct exchange_task *task = status ? NULL : task_in_group(stream);
    if (!task) {
        exchange_free(first);
        return status ? status : fail_host_memory();
    }
    append(task, first);
    return group.depth ? ACL_SUCCESS : push_group();
}

aclError exchange_submit(struct exchange *first, aclrtStream handle)
{
    struct stream *stream;
    aclError status = stream_find_and_lock(handle, &stream);
    if (status) {
        exchange_free(first);
        return status;
    }
    status = add_to_group(first, stream);
    scheduler_unlock();
    return status;
}

HcclResult HcclGroupStart(void)
{
    aclError status = api_enter(__func__);
    group.depth += !status;
    return hccl_result(status);
}

HcclResult HcclGroupEnd(void)
{
    aclError status = api_enter(__func__);
    if (!status && group.depth == 0)
        status = fail(HCCL_E_PARA, "this thread has no open group; call HcclGroupStart first");
    if (!status && --group.depth == 0) {
        scheduler_lock();
        status = push_group();
        scheduler_unlock();
    }
    return hccl_result(status);
}
