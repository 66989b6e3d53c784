/* The loop of x * sigmoid(logit(x)). One such chain of operations is longer than a core can look
 * ahead, so each turn starts the next block before it finishes its own. */
#pragma once

#include "kernels/map/float_loop.h"
#include "kernels/sigmoid.h"

typedef struct logit logit_function(vreal x);

struct started_block {
    struct split_power first, second;
};

INLINE struct started_block start_block(struct block x, logit_function *logit)
{
    return (struct started_block){split_logit(logit(x.first)), split_logit(logit(x.second))};
}

INLINE void finish_block(enum dtype dtype, char *out, const char *in, int64_t column,
                         struct started_block started, bool stream)
{
    bool half = dtype_in(dtype, HALVES);
    struct block x = load_block(dtype, in, column);
    struct block result = {times_split_sigmoid(x.first, started.first, half),
                           times_split_sigmoid(x.second, started.second, half)};
    store_inexact(dtype, out, column, BLOCK_LANES, result, stream);
}

INLINE void self_gated_row(enum dtype dtype, char *out, const char *in, int64_t columns,
                           logit_function *logit, bool stream)
{
    const int64_t step = MAP_BLOCK_VECTORS * REAL_LANES;
    struct started_block current = start_block(load_block(dtype, in, 0), logit);
    for (int64_t column = 0; column < columns - step; column += step) {
        __builtin_prefetch(in + column * dtype_size(dtype) + 2 * PREFETCH_BYTES);
        struct started_block next = start_block(load_block(dtype, in, column + step), logit);
        finish_block(dtype, out, in, column, current, stream);
        current = next;
    }
    finish_block(dtype, out, in, columns - step, current, stream);
}

/* `op` is the same function in one piece, for the cases that are not worth this loop. */
INLINE void map_self_gated(const struct map_rows *r, logit_function *logit, float_op *op)
{
    if (REAL_IS_F64 || r->in[0].single) {
        map_approximation(r, op);
        return;
    }
    for (int64_t row = 0; row < r->rows; row++) {
        char *out = r->out + row * r->out_row_stride;
        const char *in = r->in[0].data + row * r->in[0].row_stride;
        if (r->dtype == F32)
            self_gated_row(F32, out, in, r->columns, logit, r->stream);
        else if (r->dtype == F16)
            self_gated_row(F16, out, in, r->columns, logit, r->stream);
        else
            self_gated_row(BF16, out, in, r->columns, logit, r->stream);
    }
}
