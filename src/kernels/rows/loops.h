/* What the passes of the rows engine are written with. For sources with fp32 or fp64 lanes. */
#pragma once

#include "base/half.h"
#include "kernels/block.h"
#include "kernels/rows/kernel.h"

/* Calls an inline pass with the rows' dtype as a constant. */
INLINE void for_dtype(const struct rows_tile *tile,
                      void (*pass)(enum dtype, const struct rows_tile *))
{
    if (REAL_IS_F64)
        pass(F64, tile);
    else if (tile->step->dtype == F32)
        pass(F32, tile);
    else if (tile->step->dtype == F16)
        pass(F16, tile);
    else
        pass(BF16, tile);
}

/* ---- Along a row ---- */

enum { WAYS = 2 };

/* One block of a row. All but the column are constants, except for the count at a row's end. */
struct place {
    enum dtype dtype;
    int64_t column;
    int count;
    int way; /* takes turns, so that a sum can keep several chains of additions going */
};

INLINE void for_blocks(enum dtype dtype, int64_t columns, void (*visit)(void *, struct place),
                       void *context)
{
    int64_t whole_turns = columns & -(WAYS * BLOCK_LANES);
    for (int64_t column = 0; column < whole_turns; column += WAYS * BLOCK_LANES) {
        visit(context, (struct place){dtype, column, BLOCK_LANES, 0});
        visit(context, (struct place){dtype, column + BLOCK_LANES, BLOCK_LANES, 1});
    }
    int64_t column = whole_turns;
    if (column + BLOCK_LANES <= columns) {
        visit(context, (struct place){dtype, column, BLOCK_LANES, 0});
        column += BLOCK_LANES;
    }
    if (column < columns)
        visit(context, (struct place){dtype, column, (int)(columns - column) % BLOCK_LANES, 1});
}

INLINE char *row_of(const struct rows_operand *operand, int64_t row)
{
    return operand->data + row * operand->stride;
}

INLINE char *optional_row_of(const struct rows_operand *operand, int64_t row)
{
    return operand->data ? row_of(operand, row) : NULL;
}

/* Lanes past the row's end are zero. */
INLINE struct block load_at(const char *row, struct place at)
{
    return load_some(at.dtype, row, at.column, at.count);
}

INLINE void store_at(char *row, struct place at, struct block value, bool stream)
{
    store_some(at.dtype, row, at.column, at.count, value, stream);
}

/* To a row of fp32, whatever the dtype of the others. */
INLINE void store_wide_at(char *row, struct place at, struct block value, bool stream)
{
    store_some(F32, row, at.column, at.count, at.dtype == BF16 ? zip_block(value) : value, stream);
}

/* From what rows_columns gives. Lanes past the row's end are zero, if the input is present. */
INLINE struct block load_columns(const char *columns, struct place at)
{
    return load_block(REAL_IS_F64 ? F64 : F32, columns, at.column);
}

INLINE void store_columns(char *columns, struct place at, struct block value)
{
    store_block(REAL_IS_F64 ? F64 : F32, columns, at.column, value, false);
}

/* An address for prefetch_at, which may lie outside any tensor; 0 if the operand is absent. */
INLINE uintptr_t row_ahead(const struct rows_operand *operand, int64_t row)
{
    return (uintptr_t)operand->data + (uintptr_t)(row * operand->stride + operand->ahead);
}

INLINE void prefetch_at(uintptr_t row, struct place at)
{
    int64_t size = dtype_size(at.dtype);
    int64_t bytes = at.way == 0 ? WAYS * BLOCK_LANES * size : 0;
    UNROLL
    for (int64_t line = 0; line < bytes; line += CACHE_LINE)
        __builtin_prefetch((const void *)(row + (uintptr_t)(at.column * size + line)));
}

/* ---- Sums along a row ---- */

struct running_sum {
    struct block ways[WAYS];
};

INLINE void add_to(struct running_sum *sum, struct place at, struct block value)
{
    sum->ways[at.way].first += value.first;
    sum->ways[at.way].second += value.second;
}

INLINE void add_product_to(struct running_sum *sum, struct place at, struct block a, struct block b)
{
    sum->ways[at.way].first = vfma(a.first, b.first, sum->ways[at.way].first);
    sum->ways[at.way].second = vfma(a.second, b.second, sum->ways[at.way].second);
}

INLINE real total_of(const struct running_sum *sum)
{
    typedef real quad __attribute__((vector_size(16)));
    union {
        vreal whole;
        quad quads[VBYTES / 16];
    } lanes = {(sum->ways[0].first + sum->ways[0].second) +
               (sum->ways[1].first + sum->ways[1].second)};
    quad total = lanes.quads[0];
    UNROLL
    for (int i = 1; i < VBYTES / 16; i++)
        total += lanes.quads[i];
#if defined(LANE_IS_f64)
    return total[0] + total[1];
#else
    total += __builtin_shufflevector(total, total, 2, 3, 2, 3);
    return total[0] + total[1];
#endif
}

/* ---- One value for each row, of any floating dtype ---- */

INLINE real load_statistic(const struct rows_operand *operand, int64_t row)
{
    const char *from = row_of(operand, row);
    if (dtype_in(operand->dtype, HALVES)) {
        uint16_t half;
        memcpy(&half, from, sizeof half);
        return operand->dtype == F16 ? f16_to_float(half) : bf16_to_float(half);
    }
    real value;
    memcpy(&value, from, sizeof value);
    return value;
}

/* Does nothing if the operand is absent. */
INLINE void store_statistic(const struct rows_operand *operand, int64_t row, real value)
{
    if (!operand->data)
        return;
    if (dtype_in(operand->dtype, HALVES)) {
        uint16_t half = (operand->dtype == F16 ? float_to_f16 : float_to_bf16)((float)value);
        memcpy(row_of(operand, row), &half, sizeof half);
    } else {
        memcpy(row_of(operand, row), &value, sizeof value);
    }
}
