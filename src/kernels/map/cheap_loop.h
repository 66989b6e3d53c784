/* The loop of the commonest binary operations, which are so cheap that the general loop's tests
 * would be a good part of their time. It has a copy for each way in which operands usually come. */
#pragma once

#include "kernels/map/float_loop.h"

/* Constants. */
struct cheap_case {
    enum dtype dtype;
    enum result_kind kind;
    bool a_is_single, b_is_single;
};

INLINE struct block single_block(const char *from)
{
    return (struct block){load_single(from), load_single(from)};
}

INLINE void cheap_row(struct cheap_case c, char *out, const char *a, const char *b, int64_t columns,
                      float_op *op)
{
    const struct block a_value = c.a_is_single ? single_block(a) : (struct block){0};
    const struct block b_value = c.b_is_single ? single_block(b) : (struct block){0};
#pragma GCC unroll 2
    for (int64_t column = 0; column < columns; column += BLOCK_LANES) {
        struct block x = c.a_is_single ? a_value : load_block(c.dtype, a, column);
        struct block y = c.b_is_single ? b_value : load_block(c.dtype, b, column);
        struct block result = {op((struct lanes){.a = x.first, .b = y.first}),
                               op((struct lanes){.a = x.second, .b = y.second})};
        /* Halves take long enough to convert for the hardware's prefetching to keep up. */
        if (c.dtype == F32 && c.kind == RESULT_VALUE)
            __builtin_prefetch(out + column * 4 + PREFETCH_BYTES, 1);
        if (c.dtype == F32 && c.kind == RESULT_TRUTH)
            __builtin_prefetch((c.a_is_single ? b : a) + column * 4 + PREFETCH_BYTES);
        if (c.kind == RESULT_TRUTH)
            store_truths(c.dtype, out + column, result);
        else
            store_block(c.dtype, out, column, result, false);
    }
}

INLINE void cheap_rows(struct cheap_case c, const struct map_rows *rows, float_op *op)
{
    struct map_rows r = *rows; /* a copy that no store can alias */
    for (; r.rows > 0; r.rows--) {
        cheap_row(c, r.out, r.in[0].data, r.in[1].data, r.columns, op);
        r.out += r.out_row_stride;
        r.in[0].data += r.in[0].row_stride;
        r.in[1].data += r.in[1].row_stride;
    }
}

INLINE void cheap_loop_as(enum dtype dtype, const struct map_rows *r, enum result_kind kind,
                          float_op *op)
{
    if (r->in[0].single)
        cheap_rows((struct cheap_case){dtype, kind, true, false}, r, op);
    else if (r->in[1].single)
        cheap_rows((struct cheap_case){dtype, kind, false, true}, r, op);
    else
        cheap_rows((struct cheap_case){dtype, kind, false, false}, r, op);
}

/* For a comparison. halves.c has those of halves. */
INLINE void compare_cheaply(const struct map_rows *r, float_op *op)
{
    if (REAL_IS_F64 || (r->in[0].single && r->in[1].single))
        float_loop_as(REAL_DTYPE, r, 2, RESULT_TRUTH, op);
    else
        cheap_loop_as(F32, r, RESULT_TRUTH, op);
}

/* For an operation of two inputs and no parameters. The general loop streams and prefetches. */
INLINE void map_cheap(const struct map_rows *r, float_op *op)
{
    if (REAL_IS_F64 || r->stream || (r->in[0].single && r->in[1].single))
        map_floats(r, 2, op);
    else if (r->dtype == F32)
        cheap_loop_as(F32, r, RESULT_VALUE, op);
    else if (r->dtype == F16)
        cheap_loop_as(F16, r, RESULT_VALUE, op);
    else
        cheap_loop_as(BF16, r, RESULT_VALUE, op);
}
