#include "timing.h"

#include <time.h>

double seconds_now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

double time_calls(prepare_function *prepare, launch_function *launch,
                  const union argument *arguments, void *workspace, aclrtStream stream,
                  int64_t calls)
{
    double start = seconds_now();
    for (int64_t i = 0; i < calls; i++) {
        uint64_t size;
        aclOpExecutor *executor;
        if (prepare(arguments, &size, &executor) || launch(workspace, size, executor, stream) ||
            aclrtSynchronizeStream(stream))
            return -1;
    }
    return (seconds_now() - start) / (double)calls;
}
