/* The loop of every floating-point map kernel. An operation is one inline function of `struct
 * lanes`; built for fp32 lanes, it also serves both halves. */
#pragma once

#include "kernels/block.h"
#include "kernels/map/kernel.h"

struct lanes {
    vreal a, b, c;
    vreal p[MAP_MAX_PARAMETERS];
    bool half; /* a constant: the result is rounded to 16 bits, so a shorter polynomial will do */
};

/* A predicate returns its mask, cast to vreal. */
typedef vreal float_op(struct lanes x);

enum result_kind { RESULT_VALUE, RESULT_APPROXIMATION, RESULT_TRUTH };

INLINE vreal load_single(const char *from)
{
    real value;
    memcpy(&value, from, sizeof value);
    return value - (vreal){0};
}

INLINE void store_truths(enum dtype dtype, char *to, struct block masks)
{
    if (dtype != BF16) {
        vstore_truths(to, (vi8)masks.first, (vi8)masks.second, sizeof(real));
        return;
    }
    vi8 ordered = (vi8)vinterleave_u16((vu16)masks.first, (vu16)masks.second);
    vi8 truths = vhalve_masks(ordered, ordered) & 1;
    memcpy(to, &truths, 2 * VL);
}

INLINE void float_loop_as(enum dtype dtype, const struct map_rows *rows, int inputs,
                          enum result_kind kind, float_op *op)
{
    const struct map_rows r = *rows; /* a copy that no store can alias */
    struct lanes x = {.half = dtype_in(dtype, HALVES)};
    UNROLL
    for (int i = 0; i < MAP_MAX_PARAMETERS; i++)
        x.p[i] = load_single(r.parameters + i * sizeof(real));

    for (int64_t row = 0; row < r.rows; row++) {
        char *out = r.out + row * r.out_row_stride;
        const char *from[MAP_MAX_INPUTS];
        struct block in[MAP_MAX_INPUTS] = {0};
        UNROLL
        for (int i = 0; i < inputs; i++) {
            from[i] = r.in[i].data + row * r.in[i].row_stride;
            if (r.in[i].single)
                in[i].first = in[i].second = load_single(from[i]);
        }

        for (int64_t column = 0; column < r.columns; column += MAP_BLOCK_VECTORS * REAL_LANES) {
            UNROLL
            for (int i = 0; i < inputs; i++) {
                if (!r.in[i].single) {
                    __builtin_prefetch(from[i] + column * dtype_size(dtype) + r.prefetch_bytes);
                    in[i] = load_block(dtype, from[i], column);
                }
            }

            struct block result;
            x.a = in[0].first, x.b = in[1].first, x.c = in[2].first;
            result.first = op(x);
            x.a = in[0].second, x.b = in[1].second, x.c = in[2].second;
            result.second = op(x);
            if (kind == RESULT_TRUTH)
                store_truths(dtype, out + column, result);
            else if (kind == RESULT_APPROXIMATION)
                store_inexact(dtype, out, column, BLOCK_LANES, result, r.stream);
            else
                store_block(dtype, out, column, result, r.stream);
        }
    }
}

INLINE void float_loop(const struct map_rows *rows, int inputs, enum result_kind kind, float_op *op)
{
    if (REAL_IS_F64)
        float_loop_as(F64, rows, inputs, kind, op);
    else if (rows->dtype == F32)
        float_loop_as(F32, rows, inputs, kind, op);
    else if (rows->dtype == F16)
        float_loop_as(F16, rows, inputs, kind, op);
    else
        float_loop_as(BF16, rows, inputs, kind, op);
}

INLINE void map_floats(const struct map_rows *rows, int inputs, float_op *op)
{
    float_loop(rows, inputs, RESULT_VALUE, op);
}

/* For an operation whose halves are left to halves.c. */
INLINE void map_wide_floats(const struct map_rows *rows, int inputs, float_op *op)
{
    float_loop_as(REAL_DTYPE, rows, inputs, RESULT_VALUE, op);
}

/* For a function of one input and no parameters that is inexact anyway, so that it does not matter
 * which way a tie is rounded. */
INLINE void map_approximation(const struct map_rows *rows, float_op *op)
{
    float_loop(rows, 1, RESULT_APPROXIMATION, op);
}

INLINE void test_floats(const struct map_rows *rows, int inputs, float_op *op)
{
    float_loop(rows, inputs, RESULT_TRUTH, op);
}
