#include "runtime/scheduler.h"

#include <stdlib.h>

#include "base/sync.h"
#include "runtime/pool.h"
#include "runtime/watch.h"

#define NO_TICKET UINT64_MAX

struct sleeper {
    struct point point;
    pthread_cond_t wake;
    LIST_ENTRY(sleeper) link;
};

TAILQ_HEAD(stream_list, stream);

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct stream_list streams = TAILQ_HEAD_INITIALIZER(streams);
static struct stream_list ready = TAILQ_HEAD_INITIALIZER(ready);
static struct stream_list blocked = TAILQ_HEAD_INITIALIZER(blocked);
static LIST_HEAD(, sleeper) sleepers;
static uint64_t last_ticket;
static uint64_t changes;          /* counts what may let a blocked stream go on */
static atomic_uint times_readied; /* lets a helping caller watch the ready list without the lock */
static _Thread_local const struct stream *callback_stream;

void scheduler_lock(void) { lock(&mutex); }
void scheduler_unlock(void) { unlock(&mutex); }
void scheduler_set_callback_stream(const struct stream *stream) { callback_stream = stream; }

/* ---- Queues ---- */

static void free_if_unused(struct stream *stream)
{
    if (stream->references > 0 || stream->state != STREAM_IDLE)
        return;
    if (stream->fault.status)
        log_line(LOG_ERROR, "a stream was destroyed with a failure that nobody asked for: %s (%d)",
                 stream->fault.text, stream->fault.status);
    if (stream->lane)
        observe_lane_end(stream->lane);
    TAILQ_REMOVE(&streams, stream, in_process);
    free(stream);
}

void stream_release(struct stream *stream)
{
    stream->references--;
    free_if_unused(stream);
}

static void append(struct stream *stream, struct task *task)
{
    task->stream = stream;
    task->ticket = stream->newest = ++last_ticket;
    task->next = NULL;
    stream->queued_kib += 1 + (int64_t)task->held_kib;
    if (stream->head)
        stream->tail->next = task;
    else
        stream->head = task;
    stream->tail = task;
    if (stream->state == STREAM_IDLE)
        atomic_store_explicit(&stream->oldest, task->ticket, memory_order_release);
    if (observed.any)
        watch_submission(task);
}

static struct task *pop(struct stream *stream)
{
    struct task *task = stream->head;
    stream->head = task->next;
    stream->queued_kib -= 1 + (int64_t)task->held_kib;
    return task;
}

static void publish_progress(struct stream *stream)
{
    uint64_t oldest = stream->head ? stream->head->ticket : NO_TICKET;
    atomic_store_explicit(&stream->oldest, oldest, memory_order_release);
    changes++;
    if (stream->lane)
        observe_progress(stream->lane, oldest);
}

static void finish_steering(struct stream *stream)
{
    struct task *task = pop(stream);
    publish_progress(stream);
    task->type->destroy(task);
}

/* Takes a stream that is in no list through its steering tasks, and files it by what is next. */
static void advance(struct stream *stream)
{
    stream->state = STREAM_RUNNING;
    stream->blocker = NULL;
    while (stream->head) {
        if (stream->head->type->compute && stream->head->ticket > stream->forced) {
            stream->state = STREAM_DEFERRED;
            return;
        }
        if (stream->head->type->compute) {
            stream->state = STREAM_READY;
            TAILQ_INSERT_TAIL(&ready, stream, in_state);
            times_readied++;
            pool_add_backlog(1);
            return;
        }
        switch (stream->head->type->steer(stream->head)) {
        case TASK_DONE: finish_steering(stream); break;
        case TASK_HANDED_OFF: stream->state = STREAM_HANDED_OFF; return;
        case TASK_BLOCKED:
            stream->state = STREAM_BLOCKED;
            TAILQ_INSERT_TAIL(&blocked, stream, in_state);
            return;
        }
    }
    stream->state = STREAM_IDLE;
    free_if_unused(stream);
}

void scheduler_poll(void)
{
    for (uint64_t seen = NO_TICKET; seen != changes && !TAILQ_EMPTY(&blocked);) {
        seen = changes;
        struct stream_list retry = TAILQ_HEAD_INITIALIZER(retry);
        TAILQ_CONCAT(&retry, &blocked, in_state);
        for (struct stream *stream = TAILQ_FIRST(&retry), *next; stream; stream = next) {
            next = TAILQ_NEXT(stream, in_state);
            advance(stream);
        }
    }
    for (struct sleeper *it = LIST_FIRST(&sleepers); it; it = LIST_NEXT(it, link))
        if (point_reached(it->point))
            pthread_cond_signal(&it->wake);
}

void stream_push(struct stream *stream, struct task *task)
{
    bool was_idle = stream->state == STREAM_IDLE;
    bool steers = task->type->steer;
    append(stream, task);
    pool_note_caller();
    if (!was_idle)
        return;
    advance(stream);
    if (steers)
        scheduler_poll();
}

void stream_resume(struct stream *stream)
{
    finish_steering(stream);
    advance(stream);
    scheduler_poll();
}

/* ---- Deferral ---- */

/* Returns whether to poll, which lets a blocked stream pass this on to what it waits for. */
static bool force(struct point point)
{
    if (point.ticket <= point.stream->forced)
        return false;
    point.stream->forced = point.ticket;
    changes++;
    if (point.stream->state == STREAM_DEFERRED)
        advance(point.stream);
    return true;
}

void scheduler_force(uint64_t ticket)
{
    for (struct stream *stream = TAILQ_FIRST(&streams), *next; stream; stream = next) {
        stream_retain(stream);
        force((struct point){stream, ticket});
        next = TAILQ_NEXT(stream, in_process);
        stream_release(stream);
    }
    scheduler_poll();
}

bool point_blocks(struct point point, struct task *task)
{
    if (task->ticket <= task->stream->forced)
        force(point);
    bool blocks = !point_reached(point);
    if (blocks)
        task->stream->blocker = point.stream;
    return blocks;
}

bool point_query(struct point point)
{
    if (force(point))
        scheduler_poll();
    bool reached = point_reached(point);
    if (reached)
        watch_synchronised(point);
    return reached;
}

/* ---- Computing ---- */

static void compute_next(struct stream *stream)
{
    struct task *task = pop(stream);
    bool skip = stream->fault.status && stream->options.stop_on_failure;
    struct fault fault;
    fault.status = ACL_SUCCESS;

    stream->state = STREAM_RUNNING;
    unlock(&mutex);
    if (!skip)
        task_compute(task, stream, &fault);
    task->type->destroy(task);
    lock(&mutex);

    if (fault.status && !stream->fault.status)
        stream->fault = fault;
    publish_progress(stream);
}

/* Stays on the stream, whose data is in this core's cache, while no other waits for a turn. */
static void compute_until(struct stream *stream, uint64_t ticket)
{
    for (;;) {
        compute_next(stream);
        const struct task *next = stream->head;
        if (!next || !next->type->compute || next->ticket > ticket ||
            next->ticket > stream->forced || !TAILQ_EMPTY(&ready))
            break;
        scheduler_poll();
    }
    advance(stream);
    scheduler_poll();
}

static void run_ready_stream(struct stream *stream, uint64_t ticket)
{
    TAILQ_REMOVE(&ready, stream, in_state);
    pool_add_backlog(-1);
    compute_until(stream, ticket);
}

static void run_backlog(void)
{
    lock(&mutex);
    if (!TAILQ_EMPTY(&ready))
        run_ready_stream(TAILQ_FIRST(&ready), NO_TICKET);
    unlock(&mutex);
}

bool stream_push_and_run(struct stream *stream, struct task *task)
{
    if (stream->state != STREAM_IDLE || observed.check || !pool_take_seat())
        return false;
    append(stream, task);
    compute_until(stream, task->ticket);
    pool_leave_seat();
    return true;
}

struct stream *stream_new(int device)
{
    static bool pool_started;
    static int streams_made;
    pool_started = pool_started || pool_start(run_backlog);
    struct stream *stream = pool_started ? calloc(1, sizeof *stream) : NULL;
    if (!stream)
        return NULL;
    stream->device = device;
    stream->id = streams_made++ & INT32_MAX;
    stream->references = 1;
    stream->oldest = NO_TICKET;
    stream->forced = observed.check ? 0 : NO_TICKET;
    TAILQ_INSERT_TAIL(&streams, stream, in_process);
    return stream;
}

/* ---- Waiting ---- */

static bool is_reached(const void *point) { return point_reached(*(const struct point *)point); }

/* Helps with parallel loops until there is a reason to look at the queues; false if none came. */
static bool help_unlocked(const struct point *point)
{
    unsigned readied = times_readied;
    unlock(&mutex);
    int64_t deadline = 0;
    bool timed_out = false;
    for (unsigned spins = 1; !timed_out && !is_reached(point) && readied == times_readied;
         spins++) {
        if (pool_help(is_reached, point))
            deadline = 0;
        else if (spins % 32 != 0)
            cpu_relax();
        else if (!deadline)
            deadline = now() + SPIN_NANOSECONDS;
        else
            timed_out = now() > deadline;
    }
    lock(&mutex);
    return !timed_out;
}

/* Runs only tasks that the point depends on, so that others cannot delay the caller's return. */
static void help(struct point point)
{
    while (!point_reached(point)) {
        struct stream *needed = point.stream;
        while (needed->blocker)
            needed = needed->blocker;
        if (needed->state == STREAM_READY)
            run_ready_stream(needed, needed == point.stream ? point.ticket : 0);
        else if (!help_unlocked(&point))
            return;
    }
}

static void sleep_until(struct point point, int64_t deadline)
{
    struct sleeper sleeper = {.point = point, .wake = PTHREAD_COND_INITIALIZER};
    LIST_INSERT_HEAD(&sleepers, &sleeper, link);
    while (!point_reached(point) && wait_until(&sleeper.wake, &mutex, deadline)) {
    }
    LIST_REMOVE(&sleeper, link);
    pthread_cond_destroy(&sleeper.wake);
}

enum wait_result point_wait(struct point point, int64_t deadline)
{
    if (point_reached(point)) {
        watch_synchronised(point);
        return WAIT_REACHED;
    }
    if (point.stream == callback_stream)
        return WAIT_DEADLOCK;

    stream_retain(point.stream);
    if (force(point))
        scheduler_poll();
    if (deadline == NO_DEADLINE && pool_take_seat()) {
        help(point);
        pool_leave_seat();
    }
    if (!point_reached(point))
        sleep_until(point, deadline);
    bool reached = point_query(point);
    stream_release(point.stream);
    return reached ? WAIT_REACHED : WAIT_TIMED_OUT;
}

void stream_throttle(struct stream *stream)
{
    enum { LIMIT_KIB = 64 * KIB, PAUSE_NANOSECONDS = 20 * MICROSECOND, MOST_DOUBLINGS = 16 };
    stream_retain(stream);
    while (stream->queued_kib > LIMIT_KIB) {
        /* A parked stream may be waiting for this very caller, which therefore only pauses: twice
         * as long for each multiple of the limit. */
        bool parked = stream->state != STREAM_READY && stream->state != STREAM_RUNNING;
        int64_t doublings = min_i64(stream->queued_kib / LIMIT_KIB - 1, MOST_DOUBLINGS);
        point_wait((struct point){stream, stream->oldest},
                   parked ? now() + ((int64_t)PAUSE_NANOSECONDS << doublings) : NO_DEADLINE);
        if (parked)
            break;
    }
    stream_release(stream);
}

static struct stream *first_unfinished(int device, uint64_t ticket)
{
    struct stream *stream = TAILQ_FIRST(&streams);
    /* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): a stream leaves the list before it is freed. */
    while (stream && (stream->device != device || stream->oldest > ticket))
        stream = TAILQ_NEXT(stream, in_process);
    return stream;
}

enum wait_result device_wait(int device, int64_t deadline)
{
    uint64_t ticket = last_ticket;
    for (struct stream *stream; (stream = first_unfinished(device, ticket)) != NULL;) {
        enum wait_result result = point_wait((struct point){stream, ticket}, deadline);
        if (result != WAIT_REACHED)
            return result;
    }
    for (struct stream *it = TAILQ_FIRST(&streams); it && observed.any;
         it = TAILQ_NEXT(it, in_process))
        if (it->device == device)
            watch_synchronised((struct point){it, ticket});
    return WAIT_REACHED;
}

struct stream *device_faulty_stream(int device)
{
    struct stream *stream = TAILQ_FIRST(&streams);
    while (stream && (stream->device != device || !stream->fault.status))
        stream = TAILQ_NEXT(stream, in_process);
    return stream;
}
