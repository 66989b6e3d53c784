/* What the benchmark times from C. Times are in seconds. */
#pragma once

#include "acl/acl.h"
#include "aclnn/aclnn_base.h"

union argument {
    void *pointer;
    int64_t integer;
    double real;
};

/* Phase one of any operator; the generator writes one of these for each. */
typedef aclnnStatus prepare_function(const union argument *arguments, uint64_t *size,
                                     aclOpExecutor **executor);
typedef aclnnStatus launch_function(void *workspace, uint64_t size, aclOpExecutor *executor,
                                    aclrtStream stream);

double seconds_now(void);
/* The mean time of phase one, launch and synchronise; negative if a call failed. */
double time_calls(prepare_function *prepare, launch_function *launch,
                  const union argument *arguments, void *workspace, aclrtStream stream,
                  int64_t calls);
/* The machine's limit: the best time in which threads read half of `bytes` and write the other. */
double time_copy(size_t bytes, int threads);
/* The machine's other limit: the best time in which threads do that many fp32 operations.
 * 0 on a CPU without fused multiply-adds. */
double time_flops(double flops, int threads);
