/* The loop of a * sigmoid(logit(b)). One such chain of operations is longer than a core can look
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

/* One row of results, of their factors, and of the gates that the sigmoids are taken of. */
struct gated_row {
    char *out;
    const char *factors, *gates;
    bool is_self_gated; /* a constant */
    bool stream;
};

INLINE void finish_block(enum dtype dtype, struct gated_row r, int64_t column,
                         struct started_block started)
{
    bool half = dtype_in(dtype, HALVES);
    struct block x = load_block(dtype, r.factors, column);
    struct block result = {times_split_sigmoid(x.first, started.first, half),
                           times_split_sigmoid(x.second, started.second, half)};
    if (r.is_self_gated)
        store_inexact(dtype, r.out, column, BLOCK_LANES, result, r.stream);
    else
        store_block(dtype, r.out, column, result, r.stream);
}

INLINE void gate_row(enum dtype dtype, struct gated_row r, int64_t columns, logit_function *logit)
{
    const int64_t step = MAP_BLOCK_VECTORS * REAL_LANES;
    struct started_block current = start_block(load_block(dtype, r.gates, 0), logit);
#pragma GCC unroll 2
    for (int64_t column = 0; column < columns - step; column += step) {
        __builtin_prefetch(r.gates + column * dtype_size(dtype) + 2 * PREFETCH_BYTES);
        if (!r.is_self_gated)
            __builtin_prefetch(r.factors + column * dtype_size(dtype) + 2 * PREFETCH_BYTES);
        if (!r.is_self_gated && !r.stream)
            __builtin_prefetch(r.out + column * dtype_size(dtype) + PREFETCH_BYTES, 1);
        struct started_block next = start_block(load_block(dtype, r.gates, column + step), logit);
        finish_block(dtype, r, column, current);
        current = next;
    }
    finish_block(dtype, r, columns - step, current);
}

/* A test for streaming in each turn would cost a tenth of the time. */
INLINE void gate_row_as(enum dtype dtype, struct gated_row r, int64_t columns,
                        logit_function *logit)
{
    if (r.stream)
        gate_row(dtype, (struct gated_row){r.out, r.factors, r.gates, r.is_self_gated, true},
                 columns, logit);
    else
        gate_row(dtype, (struct gated_row){r.out, r.factors, r.gates, r.is_self_gated, false},
                 columns, logit);
}

/* The first input holds the factors, and the last one the gates. `op` is the same function in one
 * piece, for the cases that are not worth this loop. */
INLINE void map_gated(const struct map_rows *r, int inputs, logit_function *logit, float_op *op)
{
    const struct map_input *factors = &r->in[0];
    const struct map_input *gates = &r->in[inputs - 1];
    if (REAL_IS_F64 || factors->single || gates->single) {
        float_loop(r, inputs, inputs == 1 ? RESULT_APPROXIMATION : RESULT_VALUE, op);
        return;
    }
    for (int64_t row = 0; row < r->rows; row++) {
        struct gated_row it = {r->out + row * r->out_row_stride,
                               factors->data + row * factors->row_stride,
                               gates->data + row * gates->row_stride, inputs == 1, r->stream};
        if (r->dtype == F32)
            gate_row_as(F32, it, r->columns, logit);
        else if (r->dtype == F16)
            gate_row_as(F16, it, r->columns, logit);
        else
            gate_row_as(BF16, it, r->columns, logit);
    }
}
