/* Time, locks and threads. */
#pragma once

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>

enum { MICROSECOND = 1000, MILLISECOND = 1000 * MICROSECOND };
#define NO_DEADLINE INT64_MAX

/* Nanoseconds on the monotonic clock. */
int64_t now(void);
/* A negative timeout gives NO_DEADLINE. */
int64_t deadline_in(int32_t milliseconds);

static inline void cpu_relax(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

/* Spins briefly before it sleeps: our critical sections are far shorter than a wake-up. */
void lock(pthread_mutex_t *mutex);
static inline void unlock(pthread_mutex_t *mutex) { pthread_mutex_unlock(mutex); }
/* Returns false once the deadline has passed. */
bool wait_until(pthread_cond_t *condition, pthread_mutex_t *mutex, int64_t deadline);

/* Starts a detached thread that takes none of the program's signals. */
bool start_thread(const char *name, void *(*main)(void *), void *argument);
