/* The machine's copy bandwidth, measured with none of the library's code. */
#include <math.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

#include "timing.h"

enum { HUGE_PAGE = 2 << 20, LINE = 64, STREAMS = 4, ROUNDS = 5, BYTES_PER_ROUND = 128 << 20 };

typedef void copy_function(char *to, const char *from, size_t bytes);

static void copy_with_libc(char *to, const char *from, size_t bytes) { memcpy(to, from, bytes); }

#if defined(__x86_64__)
/* Several streams at once keep more requests to memory in flight. */
__attribute__((target("avx"))) static void copy_past_caches(char *to, const char *from,
                                                            size_t bytes)
{
    size_t part = bytes / STREAMS;
    for (size_t at = 0; at < part; at += LINE)
        for (size_t line = at; line < bytes; line += part)
            for (size_t i = line; i < line + LINE; i += sizeof(__m256i))
                _mm256_stream_si256((void *)(to + i), _mm256_load_si256((const void *)(from + i)));
    _mm_sfence();
}

__attribute__((target("avx"))) static void copy_with_vectors(char *to, const char *from,
                                                             size_t bytes)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < bytes; i += sizeof(__m256i))
        *(volatile __m256i *)(to + i) = _mm256_load_si256((const void *)(from + i));
}

static copy_function *const methods[] = {copy_with_libc, copy_past_caches, copy_with_vectors};
static size_t method_count(void) { return __builtin_cpu_supports("avx") ? 3 : 1; }
#else
static copy_function *const methods[] = {copy_with_libc};
static size_t method_count(void) { return 1; }
#endif

struct copier {
    pthread_t thread;
    pthread_barrier_t *barrier;
    size_t bytes;
    double best;
};

static void *copier_main(void *argument)
{
    struct copier *self = argument;
    size_t padded = (2 * self->bytes / HUGE_PAGE + 1) * HUGE_PAGE;
    char *block = aligned_alloc(HUGE_PAGE, padded);
    madvise(block, padded, MADV_HUGEPAGE);
    memset(block, 1, padded);

    size_t repeats = BYTES_PER_ROUND / self->bytes + 1;
    self->best = INFINITY;
    for (size_t round = 0; round < ROUNDS * method_count(); round++) {
        pthread_barrier_wait(self->barrier);
        double start = seconds_now();
        for (size_t i = 0; i < repeats; i++)
            methods[round / ROUNDS](block + self->bytes, block, self->bytes);
        pthread_barrier_wait(self->barrier);
        double time = (seconds_now() - start) / (double)repeats;
        self->best = time < self->best ? time : self->best;
    }
    free(block);
    return NULL;
}

double time_copy(size_t bytes, int threads)
{
    size_t unit = (size_t)STREAMS * LINE;
    size_t share = (bytes / 2 / (size_t)threads / unit + 1) * unit;
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    struct copier *copiers = calloc((size_t)threads, sizeof *copiers);
    for (int i = 0; i < threads; i++) {
        copiers[i] = (struct copier){.barrier = &barrier, .bytes = share};
        pthread_create(&copiers[i].thread, NULL, copier_main, &copiers[i]);
    }

    double slowest = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(copiers[i].thread, NULL);
        slowest = copiers[i].best > slowest ? copiers[i].best : slowest;
    }
    free(copiers);
    pthread_barrier_destroy(&barrier);
    return slowest;
}
