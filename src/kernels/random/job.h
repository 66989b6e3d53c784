/* A random step, as the engine hands it to its kernels. */
#pragma once

#include "kernels/random/philox.h"
#include "steps/random.h"

struct random_job;

/* Writes the `count` elements from `first`, which is a multiple of RANDOM_BATCH. There are at most
 * that many, and at least one. */
typedef void batch_function(const struct random_job *job, int64_t first, int count);

struct random_job {
    struct random_attributes attributes;
    struct sequence sequence;
    const char *source;
    char *out;
    enum dtype dtype; /* never complex */
    int64_t count;
    batch_function *draw;
};

static inline char *output_at(const struct random_job *job, int64_t index)
{
    return job->out + index * dtype_size(job->dtype);
}

typedef void choice_function(const struct bound_step *bound, struct sequence sequence);
