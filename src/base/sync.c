#include "base/sync.h"

#include <errno.h>
#include <signal.h>
#include <time.h>

enum { SECOND = 1000 * MILLISECOND, LOCK_SPINS = 200 };

int64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (int64_t)time.tv_sec * SECOND + time.tv_nsec;
}

int64_t deadline_in(int32_t milliseconds)
{
    return milliseconds < 0 ? NO_DEADLINE : now() + (int64_t)milliseconds * MILLISECOND;
}

void lock(pthread_mutex_t *mutex)
{
    for (int spin = 0; spin < LOCK_SPINS; spin++) {
        if (pthread_mutex_trylock(mutex) == 0)
            return;
        cpu_relax();
    }
    pthread_mutex_lock(mutex);
}

bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline)
{
    if (deadline == NO_DEADLINE)
        return pthread_cond_wait(condition, mutex) == 0;
    struct timespec time = {deadline / SECOND, deadline % SECOND};
    return pthread_cond_clockwait(condition, mutex, CLOCK_MONOTONIC, &time) != ETIMEDOUT;
}

bool start_thread(const char *name, void *(*main)(void *), void *argument)
{
    /* Faults stay deliverable, so that a crash handler or a sanitizer still sees them. */
    sigset_t blocked;
    sigset_t previous;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    sigdelset(&blocked, SIGFPE);
    sigdelset(&blocked, SIGILL);
    pthread_sigmask(SIG_SETMASK, &blocked, &previous);

    pthread_t thread;
    bool started = pthread_create(&thread, NULL, main, argument) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    if (started) {
        pthread_setname_np(thread, name);
        pthread_detach(thread);
    }
    return started;
}
