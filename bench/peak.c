/* The machine's peak rate of fp32 multiply-adds, measured with none of the library's code. */
#include <pthread.h>
#include <stdlib.h>

#include "timing.h"

enum { STEPS = 100000, ROUNDS = 20 };

/* Each of these runs multiply-adds on registers that are independent of each other, and returns
 * the number of operations. */
#if defined(__x86_64__)
#define TWELVE_TIMES(instruction)                                  \
    "vzeroall\n1:\n.irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" instruction \
    "\n.endr\ndec %0\njnz 1b\nvzeroupper"
#define REGISTERS                                                                                  \
    "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6", "xmm7", "xmm8", "xmm9", "xmm10", \
        "xmm11", "xmm12", "xmm13", "xmm14", "xmm15"

static double burn(void)
{
    long steps = STEPS;
    if (__builtin_cpu_supports("avx512f")) {
        __asm__ volatile(TWELVE_TIMES("vfmadd231ps %%zmm15, %%zmm15, %%zmm\\i")
                         : "+r"(steps)
                         :
                         : REGISTERS);
        return 2.0 * STEPS * 12 * 16;
    }
    if (!__builtin_cpu_supports("fma"))
        return 0;
    __asm__ volatile(TWELVE_TIMES("vfmadd231ps %%ymm15, %%ymm15, %%ymm\\i")
                     : "+r"(steps)
                     :
                     : REGISTERS);
    return 2.0 * STEPS * 12 * 8;
}
#elif defined(__aarch64__)
static double burn(void)
{
    long steps = STEPS;
    __asm__ volatile("movi v0.4s, 0\n1:\n.irp i,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
                     "fmla v\\i\\().4s, v0.4s, v0.4s\n.endr\nsubs %0, %0, 1\nbne 1b"
                     : "+r"(steps)
                     :
                     : "cc", "v0", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24",
                       "v25", "v26", "v27", "v28", "v29", "v30", "v31");
    return 2.0 * STEPS * 16 * 4;
}
#else
static double burn(void) { return 0; }
#endif

struct burner {
    pthread_t thread;
    pthread_barrier_t *barrier;
    double rate;
};

static void *burner_main(void *argument)
{
    struct burner *self = argument;
    pthread_barrier_wait(self->barrier);
    double start = seconds_now();
    double operations = 0;
    for (int round = 0; round < ROUNDS; round++)
        operations += burn();
    self->rate = operations / (seconds_now() - start);
    return NULL;
}

static double measure_rate(int threads)
{
    pthread_barrier_t barrier;
    pthread_barrier_init(&barrier, NULL, (unsigned)threads);
    struct burner *burners = calloc((size_t)threads, sizeof *burners);
    for (int i = 0; i < threads; i++) {
        burners[i].barrier = &barrier;
        pthread_create(&burners[i].thread, NULL, burner_main, &burners[i]);
    }
    double rate = 0;
    for (int i = 0; i < threads; i++) {
        pthread_join(burners[i].thread, NULL);
        rate += burners[i].rate;
    }
    free(burners);
    pthread_barrier_destroy(&barrier);
    return rate;
}

double time_flops(double flops, int threads)
{
    double best = 0;
    for (int attempt = 0; attempt < 3; attempt++) {
        double rate = measure_rate(threads);
        best = rate > best ? rate : best;
    }
    return best > 0 ? flops / best : 0;
}
