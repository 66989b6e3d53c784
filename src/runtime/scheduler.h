/* Streams as queues of tasks, and the order in which those run.
 *
 * Every task draws a ticket from one counter. A point is a stream and a ticket; it is reached
 * when the stream holds no unfinished task with that ticket or an earlier one. One lock guards
 * all streams and events, and no task computes under it. */
#pragma once

#include <stdatomic.h>
#include <sys/queue.h>

#include "base/error.h"

struct task;
struct stream;
struct recorder;
struct lane;
struct site;

enum task_progress {
    TASK_DONE,
    TASK_BLOCKED,    /* ask again after any other task has finished */
    TASK_HANDED_OFF, /* somebody will call stream_resume */
};

/* A task either computes, on a seat of the pool, or steers its stream, under the lock. */
struct task_type {
    void (*compute)(struct task *task, struct fault *fault);
    enum task_progress (*steer)(struct task *task);
    void (*destroy)(struct task *task);
    /* Optional: asks for the memory that says what to compute, a little before that. */
    void (*prefetch)(const struct task *task);
    /* Queues a steering task's like, for a replay. A computing task is simply run again. */
    aclError (*repeat)(const struct task *task, struct stream *stream);
    /* Tells the tools what the task reads, writes and waits for: see observe/observe.h. It may be
     * called under the lock. Without it the task hides the order of all others while it is queued.
     */
    void (*describe)(const void *task);
    bool has_parts; /* it computes other tasks, through task_compute */
};

struct task {
    const struct task_type *type;
    struct stream *stream;
    uint64_t ticket;
    struct task *next;
    uint32_t held_kib;       /* of host memory, beyond a few hundred bytes */
    const struct site *site; /* of the call that made it, for the tools; start with null */
};

enum stream_state {
    STREAM_IDLE,
    STREAM_READY,
    STREAM_RUNNING,
    STREAM_BLOCKED,
    STREAM_HANDED_OFF,
    STREAM_DEFERRED,
};

/* What the program can set on a stream, beside its queue. */
struct stream_options {
    bool stop_on_failure;
    uint32_t overflow_switch;
    uint32_t core_limits[2]; /* 0: the device's */
    uint64_t subscriber;     /* a pthread_t, or 0 */
};

struct stream {
    int device;
    int id;
    struct stream_options options;
    struct fault fault;
    /* While blocked on another stream's progress: that stream. */
    struct stream *blocker;
    /* While it is captured: what takes its tasks. */
    struct recorder *recorder;
    struct lane *lane; /* under the checker */

    /* The scheduler's own. */
    enum stream_state state;
    int references;
    struct task *head;
    struct task *tail;
    int64_t queued_kib; /* counting each task as at least 1 */
    uint64_t newest;
    uint64_t forced; /* later tasks do not compute yet; UINT64_MAX except under the checker */
    _Atomic uint64_t oldest; /* the first unfinished ticket, or UINT64_MAX */
    TAILQ_ENTRY(stream) in_state;
    TAILQ_ENTRY(stream) in_process;
};

struct point {
    struct stream *stream;
    uint64_t ticket;
};

static inline bool point_reached(struct point point) { return point.stream->oldest > point.ticket; }

void scheduler_lock(void);
void scheduler_unlock(void);

/* ---- With the lock held ---- */

/* Starts with one reference. A stream is freed when it has neither references nor tasks. */
struct stream *stream_new(int device);
static inline void stream_retain(struct stream *stream) { stream->references++; }
void stream_release(struct stream *stream);

static inline struct point stream_end(struct stream *s) { return (struct point){s, s->newest}; }
void stream_push(struct stream *stream, struct task *task);
/* Runs a computing task on this thread, if the stream is idle and the caller's seat is free. */
bool stream_push_and_run(struct stream *stream, struct task *task);
/* Finishes the task that was handed off. */
void stream_resume(struct stream *stream);
/* Asks the blocked tasks again, after something else than a task has changed what they wait for. */
void scheduler_poll(void);

/* Ends the deferral of all tasks up to a ticket. */
void scheduler_force(uint64_t ticket);
/* For a steering task: whether it must wait for the point. */
bool point_blocks(struct point point, struct task *task);
/* For the program: whether the point is reached. */
bool point_query(struct point point);

/* Waiting drops the lock meanwhile. Without a deadline, the caller helps with the work. */
enum wait_result { WAIT_REACHED, WAIT_TIMED_OUT, WAIT_DEADLOCK };
enum wait_result point_wait(struct point point, int64_t deadline);
enum wait_result device_wait(int device, int64_t deadline);
/* Holds up a caller that is far ahead of the stream, so that the queue cannot eat all memory. */
void stream_throttle(struct stream *stream);
/* A stream of the device that holds a fault, or null. */
struct stream *device_faulty_stream(int device);

/* Marks this thread as running the callback that holds up a stream, which it cannot wait for. */
void scheduler_set_callback_stream(const struct stream *stream);
