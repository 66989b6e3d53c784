/* The two loops of every fold. A fold is a term to make of each element, and an associative way to
 * join terms; both are inline functions. */
#pragma once

#include "kernels/reduce/fold.h"
#include "kernels/reduce/lane.h"

enum { BLOCK = 2 * LANES };
/* One core needs several streams of reads under way to get its share of the memory's bandwidth. */
enum { STREAMS = 4 };
/* A lane takes this many terms before it starts afresh, which keeps rounding errors small. */
enum { CHAIN = 16 };

struct term {
    vlane x, centre, parameter;
};

struct folding {
    vlane (*term)(struct term t);
    vlane (*join)(vlane a, vlane b);
    vlane identity;
    int width; /* the lanes of one element */
};

struct block {
    vlane first, second;
};

/* A dtype other than F16 and BF16 stands for the lane type. */
INLINE struct block load_block(enum dtype dtype, const char *row, int64_t column)
{
    if (!dtype_in(dtype, HALVES))
        return (struct block){lane_load(row, column), lane_load(row, column + LANES)};
    struct pair pair = vload_pair(dtype, row, column);
    return (struct block){(vlane)pair.first, (vlane)pair.second};
}

INLINE struct block terms_of(struct folding f, struct block x, struct block centres,
                             vlane parameter)
{
    return (struct block){f.term((struct term){x.first, centres.first, parameter}),
                          f.term((struct term){x.second, centres.second, parameter})};
}

INLINE struct block join_blocks(struct folding f, struct block a, struct block b)
{
    return (struct block){f.join(a.first, b.first), f.join(a.second, b.second)};
}

/* Each stream has a run of rows to itself, since those often lie end to end. Rows that are left
 * over are read one at a time. */
INLINE int64_t spacing_of(const struct fold_tile *t, int streams)
{
    return streams > 1 ? t->rows / streams : 0;
}

/* ---- Along rows ---- */

/* Joins the block's last `count` terms. */
INLINE vlane join_last(enum dtype dtype, struct folding f, struct block terms, int64_t count)
{
    vlane_mask first = dtype == BF16 ? 2 * lane_numbers() : lane_numbers();
    vlane_mask second = first + (int8_t)(dtype == BF16 ? 1 : LANES);
    vlane_mask skipped = (int8_t)(BLOCK - count) + (vlane_mask){0};
    return f.join(lane_select(first >= skipped, terms.first, f.identity),
                  lane_select(second >= skipped, terms.second, f.identity));
}

INLINE void store_joined_lanes(struct folding f, lane *result, vlane lanes)
{
    enum { QUAD = 16 };
    int element = f.width * (int)sizeof(lane);
    vlane joined = lanes;
    UNROLL
    for (int at = QUAD; at < VBYTES; at += QUAD)
        joined = f.join(joined, (vlane)vload_quads((const char *)&lanes + at, 0));
    UNROLL
    for (int bytes = QUAD; bytes > element; bytes /= 2)
        joined = f.join((vlane)vzip(element, false, (vi8)joined, (vi8)joined),
                        (vlane)vzip(element, true, (vi8)joined, (vi8)joined));
    UNROLL
    for (int i = 0; i < f.width; i++)
        result[i] = joined[i];
}

/* Folds `count` rows at once, which are `spacing` rows apart. */
INLINE void fold_rows(enum dtype dtype, struct folding f, const struct fold_tile *t, int64_t row,
                      int64_t spacing, int count)
{
    int64_t columns = t->columns * f.width;
    int64_t whole = columns & -BLOCK;
    vlane parameter = lane_splat((lane)t->parameter);
    const char *from[STREAMS];
    struct block centres[STREAMS];
    vlane totals[STREAMS];
    UNROLL
    for (int i = 0; i < count; i++) {
        from[i] = t->data + (row + i * spacing) * t->row_stride;
        centres[i].first = lane_splat(((const lane *)t->centres)[row + i * spacing]);
        centres[i].second = centres[i].first;
        totals[i] = f.identity;
    }

    for (int64_t column = 0; column < whole;) {
        struct block chains[STREAMS];
        UNROLL
        for (int i = 0; i < count; i++)
            chains[i] = (struct block){f.identity, f.identity};
        for (int64_t end = min_i64(column + CHAIN * BLOCK, whole); column < end; column += BLOCK) {
            UNROLL
            for (int i = 0; i < count; i++) {
                struct block x = load_block(dtype, from[i], column);
                chains[i] = join_blocks(f, terms_of(f, x, centres[i], parameter), chains[i]);
            }
        }
        UNROLL
        for (int i = 0; i < count; i++)
            totals[i] = f.join(totals[i], f.join(chains[i].first, chains[i].second));
    }

    UNROLL
    for (int i = 0; i < count; i++) {
        if (whole < columns) {
            struct block x = load_block(dtype, from[i], columns - BLOCK);
            struct block terms = terms_of(f, x, centres[i], parameter);
            totals[i] = f.join(totals[i], join_last(dtype, f, terms, columns - whole));
        }
        store_joined_lanes(f, (lane *)t->results + (row + i * spacing) * f.width, totals[i]);
    }
}

INLINE void fold_along(enum dtype dtype, struct folding f, const struct fold_tile *t, int streams)
{
    int64_t spacing = spacing_of(t, streams);
    for (int64_t row = 0; row < spacing; row++)
        fold_rows(dtype, f, t, row, spacing, streams);
    for (int64_t row = spacing * streams; row < t->rows; row++)
        fold_rows(dtype, f, t, row, 0, 1);
}

/* ---- Across rows ---- */

/* More rows at once spare trips to the results. Prefetching would only slow this many streams. */
enum { ACROSS_STREAMS = 8 };

/* Joins one block of 1 or ACROSS_STREAMS rows, `gap` bytes apart, to the results. */
INLINE void fold_block(enum dtype dtype, struct folding f, const struct fold_tile *t,
                       struct block *result, const char *from, int64_t gap, int64_t column,
                       int count)
{
    vlane parameter = lane_splat((lane)t->parameter);
    struct block centres = load_block(NO_DTYPE, t->centres, column);
    struct block terms[ACROSS_STREAMS];
    UNROLL
    for (int i = 0; i < count; i++)
        terms[i] = terms_of(f, load_block(dtype, from + i * gap, column), centres, parameter);
    UNROLL
    for (int half = count / 2; half > 0; half /= 2) {
        UNROLL
        for (int i = 0; i < half; i++)
            terms[i] = join_blocks(f, terms[2 * i], terms[2 * i + 1]);
    }
    *result = join_blocks(f, terms[0], *result);
}

/* The last block ends with the row, and so may repeat columns of the one before. */
INLINE void fold_columns(enum dtype dtype, struct folding f, const struct fold_tile *t, int64_t row,
                         int64_t spacing, int count)
{
    const char *from = t->data + row * t->row_stride;
    int64_t gap = spacing * t->row_stride;
    int64_t last = t->columns * f.width - BLOCK;
    struct block *result = t->results;
    for (int64_t column = 0; column < last; column += BLOCK)
        fold_block(dtype, f, t, result++, from, gap, column, count);
    fold_block(dtype, f, t, result, from, gap, last, count);
}

/* Undoes the split of BF16 into even and odd elements. */
INLINE void interleave(struct block *block)
{
    lane split[BLOCK];
    lane ordered[BLOCK];
    memcpy(split, block, sizeof split);
    for (int i = 0; i < LANES; i++) {
        ordered[2 * i] = split[i];
        ordered[2 * i + 1] = split[LANES + i];
    }
    memcpy(block, ordered, sizeof ordered);
}

INLINE void fold_across(enum dtype dtype, struct folding f, const struct fold_tile *t, int streams)
{
    int64_t columns = t->columns * f.width;
    int64_t blocks = ceil_div(columns, BLOCK);
    struct block *results = t->results;
    for (int64_t i = 0; i < blocks; i++)
        results[i] = (struct block){f.identity, f.identity};

    int64_t spacing = spacing_of(t, streams);
    for (int64_t row = 0; row < spacing; row++)
        fold_columns(dtype, f, t, row, spacing, streams);
    for (int64_t row = spacing * streams; row < t->rows; row++)
        fold_columns(dtype, f, t, row, 0, 1);

    for (int64_t i = 0; dtype == BF16 && i < blocks; i++)
        interleave(&results[i]);
    struct block last = results[blocks - 1];
    memcpy((lane *)results + columns - BLOCK, &last, sizeof last);
}

/* ---- Kernels ---- */

INLINE void fold_as(enum dtype dtype, struct folding f, const struct fold_tile *tile, int streams)
{
    const struct fold_tile t = *tile; /* a copy that no store can alias */
    if (t.along)
        fold_along(dtype, f, &t, streams);
    else
        fold_across(dtype, f, &t, streams > 1 ? ACROSS_STREAMS : 1);
}

INLINE void fold(const struct fold_tile *tile, struct folding f)
{
    fold_as(NO_DTYPE, f, tile, STREAMS);
}

/* For terms that take longer to compute than to read. */
INLINE void fold_costly(const struct fold_tile *tile, struct folding f)
{
    fold_as(NO_DTYPE, f, tile, 1);
}

INLINE void fold_with_halves(const struct fold_tile *tile, struct folding f)
{
    bool is_f32 = LANE_IS_FLOAT && sizeof(lane) == sizeof(float);
    if (is_f32 && tile->dtype == F16)
        fold_as(F16, f, tile, STREAMS);
    else if (is_f32 && tile->dtype == BF16)
        fold_as(BF16, f, tile, STREAMS);
    else
        fold(tile, f);
}
