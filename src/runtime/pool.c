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
#include "runtime/ranges.h"
#include "runtime/team.h"

enum { CALLER_SEAT = 0 };
/* How long the caller's seat stays empty, with work to do, before the stand-in is woken. */
enum { GRACE_NANOSECONDS = 30 * MICROSECOND };
enum { JOB_OPEN = 1, JOB_AWAITED = 2, JOB_HELPER = 4 };

struct seat {
    /* All that a helper needs, in the line that it watches. */
    alignas(CACHE_LINE) atomic_int job; /* flags, plus JOB_HELPER for each helper inside */
    chunk_function *function;
    _Atomic(char *) context;
    struct shared_loop loop;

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
    pthread_cond_t wake_owner;

    alignas(CACHE_LINE) atomic_int backlog;

    alignas(CACHE_LINE) atomic_bool backwards;

    alignas(CACHE_LINE) atomic_int sleeping;
    atomic_int running_backlog;

    alignas(CACHE_LINE) atomic_bool caller_seat_taken;
    atomic_bool stand_in_summoned;
    atomic_uint caller_visits;
} pool = {
    .mutex = PTHREAD_MUTEX_INITIALIZER,
    .wake_worker = PTHREAD_COND_INITIALIZER,
    .wake_stand_in = PTHREAD_COND_INITIALIZER,
    .wake_owner = PTHREAD_COND_INITIALIZER,
};

static _Thread_local struct seat *my_seat;

int pool_threads(void) { return my_seat || !team_size() ? settings.threads : team_size(); }

void *chunk_scratch(void) { return my_seat ? my_seat->scratch : team_scratch(); }

void *step_scratch(void) { return (char *)chunk_scratch() + SCRATCH_BYTES; }

static bool has_work(void)
{
    for (int i = 0; i < settings.threads; i++)
        if (pool.seats[i].job & JOB_OPEN)
            return true;
    return pool.backlog > 0;
}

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

/* False if done() stopped it before all chunks were claimed. */
static bool run_chunks(const struct seat *owner, bool (*done)(const void *), const void *argument)
{
    struct seat *me = my_seat;
    chunk_function *const function = owner->function;
    void *const context = atomic_load_explicit(&owner->context, memory_order_relaxed);
    const struct shared_loop loop = owner->loop;
    bool caller_is_here = owner == &pool.seats[CALLER_SEAT] || me == &pool.seats[CALLER_SEAT];

    for (int i = 0; i < settings.threads; i++) {
        int index = ((int)(me - pool.seats) + i) % settings.threads;
        struct chunk_range range = range_in(&loop, index, settings.threads);
        for (int64_t chunk; (chunk = claim_chunk(&loop, range)) >= 0;) {
            if (caller_is_here)
                me->alone_since = 0;
            else
                summon_if_alone(me);
            me->in_chunk = true;
            function(context, chunk);
            me->in_chunk = false;
            if (done && done(argument))
                return false;
        }
    }
    return true;
}

/* A helper that takes long may have lost its core, perhaps to this thread. Sleeping lets it run;
 * yielding would give a whole time slice to any other busy process. */
static void await_helpers(struct seat *owner)
{
    int64_t deadline = 0;
    for (unsigned spins = 1; owner->job != 0; spins++) {
        cpu_relax();
        if (spins % 64 != 0)
            continue;
        deadline = deadline ? deadline : now() + SPIN_NANOSECONDS;
        if (now() < deadline)
            continue;
        lock(&pool.mutex);
        owner->job |= JOB_AWAITED;
        while (owner->job != JOB_AWAITED)
            pthread_cond_wait(&pool.wake_owner, &pool.mutex);
        owner->job = 0;
        unlock(&pool.mutex);
    }
}

void parallel_for(int64_t count, chunk_function *function, void *context)
{
    if (count > 1 && !my_seat) {
        team_parallel_for(count, function, context);
        return;
    }
    struct seat *seat = count > 1 && settings.threads > 1 ? my_seat : NULL;
    if (!seat || seat->in_chunk) {
        for (int64_t chunk = 0; chunk < count; chunk++)
            function(context, chunk);
        return;
    }

    /* Loops alternate in direction, so that each starts on the data that the last left in cache. */
    bool backwards = !atomic_load_explicit(&pool.backwards, memory_order_relaxed);
    atomic_store_explicit(&pool.backwards, backwards, memory_order_relaxed);
    seat->loop.backwards = backwards;
    seat->function = function;
    atomic_store_explicit(&seat->context, context, memory_order_relaxed);
    seat->loop.base += seat->loop.chunks;
    seat->loop.chunks = count;
    seat->job = JOB_OPEN;
    wake_workers(count - 1);

    run_chunks(seat, NULL, NULL);
    if (atomic_fetch_and(&seat->job, ~JOB_OPEN) >= JOB_HELPER)
        await_helpers(seat);
}

/* Asks at once for the lines that a helper would otherwise wait for one by one. */
static void prefetch_job(const struct seat *owner)
{
    enum { CONTEXT_BYTES = 8 * CACHE_LINE };
    uintptr_t context = (uintptr_t)atomic_load_explicit(&owner->context, memory_order_relaxed);
    __builtin_prefetch(&owner->loop.claims[my_seat - pool.seats], 1);
    for (uintptr_t line = 0; line < CONTEXT_BYTES; line += CACHE_LINE)
        __builtin_prefetch((const void *)(context + line));
}

static void leave_job(struct seat *owner, bool close)
{
    int job = JOB_OPEN + JOB_HELPER;
    int kept = close ? ~JOB_OPEN : ~0;
    while (!atomic_compare_exchange_weak(&owner->job, &job, (job - JOB_HELPER) & kept)) {
    }
    if (job == JOB_AWAITED + JOB_HELPER) {
        lock(&pool.mutex);
        unlock(&pool.mutex);
        pthread_cond_broadcast(&pool.wake_owner);
    }
}

bool pool_help(bool (*done)(const void *), const void *argument)
{
    for (struct seat *owner = pool.seats; owner < pool.seats + settings.threads; owner++) {
        int job = owner->job;
        while (job & JOB_OPEN) {
            prefetch_job(owner);
            if (atomic_compare_exchange_weak(&owner->job, &job, job + JOB_HELPER)) {
                leave_job(owner, run_chunks(owner, done, argument));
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
    size_t bytes = threads * (sizeof(struct seat) + threads * sizeof(struct claims));
    size_t scratch_bytes = threads * 2 * SCRATCH_BYTES; /* only what is touched takes memory */
    char *scratch = pages_map(scratch_bytes, HUGE_PAGE, true);
    pool.seats = scratch ? aligned_alloc(CACHE_LINE, bytes) : NULL;
    if (pool.seats) {
        memset(pool.seats, 0, bytes);
        for (size_t i = 0; i < threads; i++) {
            pool.seats[i].loop.claims = (struct claims *)(pool.seats + threads) + i * threads;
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
