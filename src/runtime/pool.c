#include "runtime/pool.h"

#include <fenv.h>
#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/settings.h"
#include "base/sync.h"
#include "runtime/pages.h"

enum { CALLER_SEAT = 0 };
/* How long the caller's seat stays empty, with work to do, before the stand-in is woken. */
enum { GRACE_NANOSECONDS = 30 * MICROSECOND };
enum { JOB_OPEN = 1, JOB_HELPER = 2 };

/* A seat starts on its own range, so that repeated loops find their data in the same cache. */
struct range {
    alignas(CACHE_LINE) _Atomic int64_t next;
    int64_t begin;
    int64_t end;
};

struct seat {
    alignas(CACHE_LINE) atomic_int job; /* JOB_OPEN, plus JOB_HELPER for each helper inside */
    chunk_function *function;
    void *context;
    struct range *ranges;
    bool backwards;

    /* Private to the thread that holds the seat. */
    alignas(CACHE_LINE) bool in_chunk;
    char *scratch; /* the chunk's, then the step's */
    unsigned caller_visits_seen;
    int64_t alone_since;
    femode_t caller_mode;
};

static struct {
    struct seat *seats;
    int workers;
    void (*run_backlog)(void);
    pthread_mutex_t mutex;
    pthread_cond_t wake_worker;
    pthread_cond_t wake_stand_in;

    alignas(CACHE_LINE) atomic_int backlog;
    atomic_int open_jobs;
    atomic_uint loops;

    alignas(CACHE_LINE) atomic_int sleeping;
    atomic_int running_backlog;

    alignas(CACHE_LINE) atomic_bool caller_seat_taken;
    atomic_bool stand_in_summoned;
    atomic_uint caller_visits;
} pool = {
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .wake_worker = PTHREAD_COND_INITIALIZER,
    .wake_stand_in = PTHREAD_COND_INITIALIZER,
};

static _Thread_local struct seat *my_seat;

int pool_threads(void) { return settings.threads; }

void *chunk_scratch(void) { return my_seat->scratch; }

void *step_scratch(void) { return my_seat->scratch + SCRATCH_BYTES; }

static bool has_work(void) { return pool.backlog > 0 || pool.open_jobs > 0; }

/* ---- Waking ---- */

static void wake_workers(int64_t wanted)
{
    if (pool.sleeping == 0)
        return;
    lock(&pool.mutex);
    unlock(&pool.mutex);
    if (wanted >= pool.sleeping)
        pthread_cond_broadcast(&pool.wake_worker);
    else
        for (; wanted > 0; wanted--)
            pthread_cond_signal(&pool.wake_worker);
}

static void summon_stand_in(void)
{
    if (pool.stand_in_summoned || atomic_exchange(&pool.stand_in_summoned, true))
        return;
    lock(&pool.mutex);
    unlock(&pool.mutex);
    pthread_cond_signal(&pool.wake_stand_in);
}

/* A caller that has just queued work is likely to queue more or to help. Waking the stand-in at
 * once would put one thread more on the cores than there are seats. */
static void summon_if_alone(struct seat *seat)
{
    if (pool.caller_seat_taken) {
        seat->alone_since = 0;
        return;
    }
    unsigned visits = atomic_load_explicit(&pool.caller_visits, memory_order_relaxed);
    if (!seat->alone_since || visits != seat->caller_visits_seen) {
        seat->caller_visits_seen = visits;
        seat->alone_since = now();
    } else if (now() - seat->alone_since > GRACE_NANOSECONDS) {
        summon_stand_in();
    }
}

void pool_note_caller(void)
{
    atomic_fetch_add_explicit(&pool.caller_visits, 1, memory_order_relaxed);
}

void pool_add_backlog(int change)
{
    int backlog = atomic_fetch_add(&pool.backlog, change) + change;
    if (change < 0)
        return;
    wake_workers(change);
    if (backlog > pool.workers && !pool.caller_seat_taken)
        summon_stand_in();
}

/* ---- Parallel loops ---- */

static void close_job(struct seat *owner)
{
    if (atomic_fetch_and(&owner->job, ~JOB_OPEN) & JOB_OPEN)
        pool.open_jobs--;
}

static void run_chunks(struct seat *owner, bool (*done)(const void *), const void *argument)
{
    struct seat *me = my_seat;
    int first = (int)(me - pool.seats);
    for (int i = 0; i < settings.threads; i++) {
        struct range *range = &owner->ranges[(first + i) % settings.threads];
        int64_t chunk;
        while ((chunk = atomic_fetch_add_explicit(&range->next, 1, memory_order_relaxed)) <
               range->end) {
            summon_if_alone(me);
            me->in_chunk = true;
            chunk = owner->backwards ? range->begin + range->end - 1 - chunk : chunk;
            owner->function(owner->context, chunk);
            me->in_chunk = false;
            if (done && done(argument))
                return;
        }
    }
    close_job(owner);
}

static void await_helpers(const struct seat *owner)
{
    int64_t start = 0;
    for (unsigned spins = 1; owner->job != 0; spins++) {
        cpu_relax();
        if (spins % 64 != 0)
            continue;
        /* A helper may have lost its core, perhaps to this thread. */
        start = start ? start : now();
        if (now() - start > SPIN_NANOSECONDS / 4)
            sched_yield();
    }
}

void parallel_for(int64_t count, chunk_function *function, void *context)
{
    struct seat *seat = count > 1 && settings.threads > 1 ? my_seat : NULL;
    if (!seat || seat->in_chunk) {
        for (int64_t chunk = 0; chunk < count; chunk++)
            function(context, chunk);
        return;
    }

    seat->function = function;
    seat->context = context;
    /* Loops alternate in direction, so that each starts on the data that the last left in cache. */
    seat->backwards = atomic_fetch_add_explicit(&pool.loops, 1, memory_order_relaxed) % 2;
    for (int i = 0; i < settings.threads; i++) {
        struct range *range = &seat->ranges[i];
        range->begin = count * i / settings.threads;
        range->end = count * (i + 1) / settings.threads;
        atomic_store_explicit(&range->next, range->begin, memory_order_relaxed);
    }
    atomic_store_explicit(&seat->job, JOB_OPEN, memory_order_release);
    pool.open_jobs++;
    wake_workers(count - 1);

    run_chunks(seat, NULL, NULL);
    await_helpers(seat);
}

bool pool_help(bool (*done)(const void *), const void *argument)
{
    if (pool.open_jobs <= 0)
        return false;
    for (struct seat *owner = pool.seats; owner < pool.seats + settings.threads; owner++) {
        int job = owner->job;
        while (job & JOB_OPEN) {
            if (atomic_compare_exchange_weak(&owner->job, &job, job + JOB_HELPER)) {
                run_chunks(owner, done, argument);
                owner->job -= JOB_HELPER;
                return true;
            }
        }
    }
    return false;
}

/* ---- The caller's seat ---- */

bool pool_take_seat(void)
{
    if (atomic_exchange(&pool.caller_seat_taken, true))
        return false;
    struct seat *seat = &pool.seats[CALLER_SEAT];
    my_seat = seat;
    fegetmode(&seat->caller_mode);
    fesetmode(FE_DFL_MODE);
    return true;
}

void pool_leave_seat(void)
{
    fesetmode(&pool.seats[CALLER_SEAT].caller_mode);
    my_seat = NULL;
    pool.caller_seat_taken = false;
    if (pool.backlog > pool.workers)
        summon_stand_in();
}

/* ---- Workers ---- */

/* A caller often synchronises right after a launch, and has the task in its own cache. */
static bool backlog_is_left_to_us(void)
{
    enum { COURTESY_SPINS = 16 };
    for (int spin = 0; spin < COURTESY_SPINS && pool.backlog > 0; spin++)
        cpu_relax();
    return pool.backlog > 0;
}

static void work_once(void)
{
    if (pool_help(NULL, NULL) || !backlog_is_left_to_us())
        return;
    pool.running_backlog++;
    pool.run_backlog();
    pool.running_backlog--;
}

static bool spin_for_work(bool (*worth_waiting)(void))
{
    int64_t deadline = 0;
    for (unsigned spins = 1; !has_work(); spins++) {
        if (worth_waiting && !worth_waiting())
            return false;
        cpu_relax();
        if (spins % 32 != 0)
            continue;
        deadline = deadline ? deadline : now() + SPIN_NANOSECONDS;
        if (now() > deadline)
            return false;
        if (settings.threads > settings.cores)
            sched_yield();
    }
    return true;
}

static void *worker_main(void *seat)
{
    my_seat = seat;
    fesetmode(FE_DFL_MODE);
    for (;;) {
        while (spin_for_work(NULL))
            work_once();
        my_seat->alone_since = 0;

        lock(&pool.mutex);
        pool.sleeping++;
        while (!has_work())
            pthread_cond_wait(&pool.wake_worker, &pool.mutex);
        pool.sleeping--;
        unlock(&pool.mutex);
    }
    return NULL;
}

/* Once the streams have drained, the caller is about to need its core again. */
static bool streams_are_running(void) { return pool.running_backlog > 0; }

static void *stand_in_main(void *unused)
{
    (void)unused;
    for (;;) {
        lock(&pool.mutex);
        while (!pool.stand_in_summoned)
            pthread_cond_wait(&pool.wake_stand_in, &pool.mutex);
        unlock(&pool.mutex);

        pool.stand_in_summoned = false;
        if (pool_take_seat()) {
            while (spin_for_work(streams_are_running))
                work_once();
            pool_leave_seat();
        }
    }
    return NULL;
}

bool pool_start(void (*run_backlog)(void))
{
    size_t threads = (size_t)settings.threads;
    size_t bytes = threads * (sizeof(struct seat) + threads * sizeof(struct range));
    size_t scratch_bytes = threads * 2 * SCRATCH_BYTES; /* only what is touched takes memory */
    char *scratch = pages_map(scratch_bytes, HUGE_PAGE, true);
    pool.seats = scratch ? aligned_alloc(CACHE_LINE, bytes) : NULL;
    if (pool.seats) {
        memset(pool.seats, 0, bytes);
        for (size_t i = 0; i < threads; i++) {
            pool.seats[i].ranges = (struct range *)(pool.seats + threads) + i * threads;
            pool.seats[i].scratch = scratch + i * 2 * SCRATCH_BYTES;
        }
    }
    pool.run_backlog = run_backlog;

    if (!pool.seats || !start_thread("foothill-pool", stand_in_main, NULL)) {
        free(pool.seats);
        if (scratch)
            munmap(scratch, scratch_bytes);
        return false;
    }
    /* A seat whose thread cannot start stays empty; the others take its chunks. */
    while (pool.workers + 1 < settings.threads &&
           start_thread("foothill-pool", worker_main, &pool.seats[pool.workers + 1]))
        pool.workers++;
    if (pool.workers + 1 < settings.threads)
        log_line(LOG_WARNING, "only %d of %d threads could start", pool.workers + 1,
                 settings.threads);
    return true;
}
