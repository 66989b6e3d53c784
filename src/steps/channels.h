/* The channels engine's steps, on dense tensors seen as [batches, outer, channels, inner].
 *
 * A statistic belongs to one batch and one group of adjacent channels, and spans outer and inner:
 *
 *                                batches  outer  inner
 *     batch norm, NCHW           1        N      H·W     groups of one channel
 *     batch norm, channels last  1        N·H·W  1
 *     group norm, NCHW           N        1      H·W
 *     group norm, channels last  N        H·W    1
 *
 * Parameters and statistics are dense, in F64 beside F64 tensors and otherwise in F32. */
#pragma once

#include "steps/step.h"

enum channels_op {
    /* Measures X, and writes any of RESULT, MEAN_OUT, INVSTD_OUT and the running statistics. */
    CHANNELS_NORMALIZE,
    /* RESULT = (X - MEAN) · invstd · WEIGHT + BIAS */
    CHANNELS_APPLY,
    /* Sums DY and DY · (X - MEAN), and writes any of RESULT and the four sums. */
    CHANNELS_BACKWARD,
    /* The same RESULT from SUM_DY_IN and SUM_DY_XMU_IN, which span the total of COUNTS. */
    CHANNELS_BACKWARD_FROM_SUMS,
    /* As CHANNELS_NORMALIZE without RESULT, from the statistics of `outer` devices: MEAN and SPREAD
     * hold their means and invstds, or their sums and sums of squares. */
    CHANNELS_GATHER_MOMENTS,
    CHANNELS_GATHER_SUMS,
    /* Across the channels. steps/softmax.h names their operands. */
    CHANNELS_SOFTMAX,
    CHANNELS_LOG_SOFTMAX,
    CHANNELS_SOFTMAX_GRAD,
    CHANNELS_LOG_SOFTMAX_GRAD,
};

enum channels_input {
    CHANNELS_X,
    CHANNELS_DY,
    CHANNELS_WEIGHT, /* by default 1 */
    CHANNELS_BIAS,   /* by default 0 */
    CHANNELS_MEAN,   /* by default 0 */
    CHANNELS_SPREAD, /* invstd, unless spread_is_variance; by default 1 */
    CHANNELS_SUM_DY_IN,
    CHANNELS_SUM_DY_XMU_IN,
    CHANNELS_COUNTS, /* F64 */
};

enum channels_output {
    CHANNELS_RESULT,
    CHANNELS_SCRATCH, /* channels_scratch_count doubles */
    /* Forward. The running statistics are read too. */
    CHANNELS_MEAN_OUT,
    CHANNELS_INVSTD_OUT,
    CHANNELS_RUNNING_MEAN,
    CHANNELS_RUNNING_VAR,
    /* Backward: one value for each channel, summed over the batches. */
    CHANNELS_GRAD_WEIGHT = CHANNELS_MEAN_OUT,
    CHANNELS_GRAD_BIAS,
    CHANNELS_SUM_DY,
    CHANNELS_SUM_DY_XMU,
};

struct channels_shape {
    int64_t batches, outer, channels, inner;
    int64_t group; /* channels in one */
};

struct channels_attributes {
    enum dtype dtype; /* of X, DY and RESULT */
    struct channels_shape shape;
    double epsilon, momentum;
    bool spread_is_variance;
    bool zero_if_constant; /* invstd is 0, not infinite, where variance and epsilon are both 0 */
};

/* ---- The order of sums ----
 *
 * A cell is what one sum spans: a channel, or a whole group where that is contiguous and only its
 * moments are wanted. Each cell is summed in parts of `rows` by `length` elements, of which the
 * last in either direction also takes the remainder. */

enum {
    CHANNELS_PART = 32 * KIB,   /* elements */
    CHANNELS_LEAST_RUN = 32,    /* a shorter inner may be summed as columns */
    CHANNELS_COLUMN_ROWS = 256, /* that a column sums in fp32 */
    CHANNELS_COEFFICIENTS = 4,  /* of a channel's affine map */
};

struct channels_cut {
    int64_t cells, inner; /* of one batch */
    int64_t rows, length;
    int64_t down, along; /* how many parts */
};

static inline bool channels_op_sums(enum channels_op op)
{
    return op == CHANNELS_NORMALIZE || op == CHANNELS_BACKWARD;
}

static inline struct channels_cut channels_cut(enum channels_op op, const struct channels_shape *s)
{
    int64_t merged = op == CHANNELS_NORMALIZE && s->outer == 1 ? s->group : 1;
    struct channels_cut cut = {s->channels / merged, s->inner * merged, .length = CHANNELS_PART};
    if (cut.inner >= CHANNELS_LEAST_RUN)
        cut.rows = ceil_div(CHANNELS_PART, cut.inner);
    else
        cut.rows = max_i64(CHANNELS_COLUMN_ROWS, CHANNELS_PART / (cut.cells * cut.inner));
    cut.down = max_i64(1, s->outer / cut.rows);
    cut.along = max_i64(1, cut.inner / cut.length);
    return cut;
}

/* Each part of each cell has two sums. */
static inline int64_t channels_sums_count(enum channels_op op, const struct channels_shape *s)
{
    struct channels_cut cut = channels_cut(op, s);
    return channels_op_sums(op) ? 2 * cut.down * cut.along * s->batches * cut.cells : 0;
}

static inline int64_t channels_scratch_count(enum channels_op op, const struct channels_shape *s)
{
    return channels_sums_count(op, s) + CHANNELS_COEFFICIENTS * s->batches * s->channels;
}
