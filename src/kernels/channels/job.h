/* A normalising step as its phases share it: measure the tensor, settle each channel's
 * coefficients, and apply them. */
#pragma once

#include "kernels/channels/patch.h"
#include "steps/channels.h"

struct norm_job {
    const struct bound_step *bound;
    enum channels_op op;
    struct channels_attributes attributes;
    struct channels_shape shape;
    struct channels_cut cut;

    /* Indexed by part, batch and cell. Forward: the sum of x, and of its squared distances from the
     * part's mean. Backward: the sums of dy and of dy · (x - mean). */
    double *first, *second;
    struct affine affine; /* indexed by batch and channel */
};

static inline const real *input_of(const struct norm_job *job, enum channels_input input)
{
    return (const real *)job->bound->in[input];
}

static inline real *output_of(const struct norm_job *job, enum channels_output output)
{
    return (real *)job->bound->out[output];
}

/* Of `count` pieces of `total`, the last takes the remainder. */
static inline int64_t piece_length(int64_t total, int64_t length, int64_t count, int64_t piece)
{
    return piece == count - 1 ? total - piece * length : length;
}

/* Merges the parts of some groups, writes their statistics, and sets their channels' coefficients.
 */
void settle(const struct norm_job *job, int64_t batch, int64_t first_group, int64_t groups)
    PER_LANE(channels_settle);
/* Once all is settled, sums some channels' gradients over the batches. */
void write_gradient_sums(const struct norm_job *job, int64_t first_channel, int64_t channels)
    PER_LANE(channels_write_gradient_sums);
/* The whole of a CHANNELS_GATHER_* step. */
void gather_statistics(const struct norm_job *job) PER_LANE(channels_gather_statistics);
