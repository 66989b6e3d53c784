/* Host callbacks. They may block or call the library, so no seat of the pool ever runs one. */
#include <stdlib.h>

#include "acl/acl_rt.h"
#include "base/sync.h"
#include "runtime/api.h"
#include "runtime/stream.h"

enum { HOST_THREAD = 0 }; /* stands for any of our own callback threads; no pthread_t is 0 */
enum { LINGER_MILLISECONDS = 200 };

struct call {
    aclrtCallback function;
    void *user_data;
    uint64_t thread;
    struct stream *held; /* the stream that waits for the call, if any */
    TAILQ_ENTRY(call) link;
};

struct callback_task {
    struct task task;
    struct call *call;
    bool blocks;
};

/* Taken after the scheduler's lock, never before it. */
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t call_due = PTHREAD_COND_INITIALIZER;
static TAILQ_HEAD(, call) due = TAILQ_HEAD_INITIALIZER(due);
static int spare_host_threads; /* those not in a call, less the calls due for them */

static struct call *first_due(uint64_t thread)
{
    struct call *call = TAILQ_FIRST(&due);
    while (call && call->thread != thread)
        call = TAILQ_NEXT(call, link);
    return call;
}

/* With the mutex held. Null once the deadline has passed. */
static struct call *take_due(uint64_t thread, int64_t deadline)
{
    while (!first_due(thread) && wait_until(&call_due, &mutex, deadline)) {
    }
    struct call *call = first_due(thread);
    if (call)
        TAILQ_REMOVE(&due, call, link);
    return call;
}

static void run(struct call *call)
{
    scheduler_set_callback_stream(call->held);
    call->function(call->user_data);
    scheduler_set_callback_stream(NULL);

    if (call->thread == HOST_THREAD) {
        /* Before the stream goes on, so that its next callback needs no new thread. */
        lock(&mutex);
        spare_host_threads++;
        unlock(&mutex);
    }
    if (call->held) {
        scheduler_lock();
        stream_resume(call->held);
        scheduler_unlock();
    }
    free(call);
}

static void *host_thread_main(void *unused)
{
    (void)unused;
    for (;;) {
        lock(&mutex);
        struct call *call = take_due(HOST_THREAD, deadline_in(LINGER_MILLISECONDS));
        spare_host_threads -= !call;
        unlock(&mutex);
        if (!call)
            return NULL;
        run(call);
    }
}

/* A thread for each call, so that one that blocks holds up its own stream alone. */
static bool reserve_host_thread(void)
{
    if (spare_host_threads == 0)
        return start_thread("foothill-host", host_thread_main, NULL);
    spare_host_threads--;
    return true;
}

static enum task_progress steer_callback(struct task *task)
{
    struct callback_task *self = (struct callback_task *)task;
    struct call *call = self->call;
    call->held = self->blocks ? task->stream : NULL;

    lock(&mutex);
    bool can_run = call->thread != HOST_THREAD || reserve_host_thread();
    if (can_run) {
        self->call = NULL;
        TAILQ_INSERT_TAIL(&due, call, link);
        pthread_cond_broadcast(&call_due);
    }
    unlock(&mutex);

    if (!can_run && !task->stream->fault.status)
        fault_set(&task->stream->fault, ACL_ERROR_RT_RESOURCE_ALLOC_FAIL,
                  "aclrtLaunchHostFunc: no thread could start, so the function did not run");
    return can_run && self->blocks ? TASK_HANDED_OFF : TASK_DONE;
}

static void destroy_callback(struct task *task)
{
    free(((struct callback_task *)task)->call);
    free(task);
}

static aclError push_callback(struct stream *stream, struct call call, bool blocks);

static aclError repeat_callback(const struct task *task, struct stream *stream)
{
    const struct callback_task *self = (const struct callback_task *)task;
    return push_callback(stream, *self->call, self->blocks);
}

static aclError push_callback(struct stream *stream, struct call call, bool blocks)
{
    static const struct task_type type = {
        .steer = steer_callback, .destroy = destroy_callback, .repeat = repeat_callback};
    if (!call.function)
        return fail_null("function");

    struct callback_task *task = malloc(sizeof *task);
    struct call *copy = malloc(sizeof *copy);
    if (!task || !copy) {
        free(task);
        free(copy);
        return fail_host_memory();
    }
    *copy = call;
    *task = (struct callback_task){.task.type = &type, .call = copy, .blocks = blocks};
    return stream_steer(stream, &task->task);
}

aclError aclrtLaunchHostFunc(aclrtStream stream, aclrtHostFunc function, void *userData)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    struct call call = {.function = function, .user_data = userData, .thread = HOST_THREAD};
    return stream_leave_throttled(found, push_callback(found, call, true));
}

aclError aclrtLaunchCallback(aclrtCallback function, void *userData,
                             aclrtCallbackBlockType blockType, aclrtStream stream)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;

    struct call call = {
        .function = function, .user_data = userData, .thread = found->options.subscriber};
    if (blockType != ACL_CALLBACK_BLOCK && blockType != ACL_CALLBACK_NO_BLOCK)
        status = fail(ACL_ERROR_INVALID_PARAM, "blockType is %d, but must be 0 or 1", blockType);
    else if (!found->options.subscriber)
        status = fail(ACL_ERROR_RT_STREAM_NO_CB_REG,
                      "no thread has subscribed to the stream; call aclrtSubscribeReport");
    else
        status = push_callback(found, call, blockType == ACL_CALLBACK_BLOCK);
    return stream_leave_throttled(found, status);
}

aclError aclrtSubscribeReport(uint64_t threadId, aclrtStream stream)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    if (!threadId)
        status = fail(ACL_ERROR_INVALID_PARAM, "threadId is 0, but must be a pthread_t");
    else if (found->options.subscriber)
        status = fail(ACL_ERROR_RT_STREAM_SUBSCRIBE, "the stream already has a subscribed thread");
    else
        found->options.subscriber = threadId;
    return stream_leave(status);
}

aclError aclrtUnSubscribeReport(uint64_t threadId, aclrtStream stream)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    if (threadId && found->options.subscriber == threadId)
        found->options.subscriber = 0;
    else
        status =
            fail(ACL_ERROR_RT_THREAD_SUBSCRIBE, "that thread has not subscribed to the stream");
    return stream_leave(status);
}

aclError aclrtProcessReport(int32_t timeout)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;

    lock(&mutex);
    struct call *call = take_due((uint64_t)pthread_self(), deadline_in(timeout));
    unlock(&mutex);
    if (!call)
        return fail_quietly(ACL_ERROR_RT_REPORT_TIMEOUT, "no callback came in %d ms", timeout);
    run(call);
    return ACL_SUCCESS;
}
