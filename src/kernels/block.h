/* Blocks: two vectors of `real` lanes, loaded from and stored to any floating dtype. Their lanes
 * are in the order of a `struct pair`. The dtype must be a constant. */
#pragma once

#include "kernels/real.h"

struct block {
    vreal first, second;
};

enum { BLOCK_LANES = 2 * REAL_LANES };
#define REAL_DTYPE (REAL_IS_F64 ? F64 : F32)

INLINE struct block load_block(enum dtype dtype, const char *row, int64_t column)
{
    if (dtype == F64)
        return (struct block){(vreal)vload_bytes(row + column * 8),
                              (vreal)vload_bytes(row + column * 8 + VBYTES)};
    struct pair pair = vload_pair(dtype, row, column);
    return (struct block){(vreal)pair.first, (vreal)pair.second};
}

INLINE void store_block(enum dtype dtype, char *row, int64_t column, struct block value,
                        bool stream)
{
    /* Two vectors of doubles are stored as the floats that have the same bytes. */
    struct pair pair = {(vf32)value.first, (vf32)value.second};
    vstore_pair(dtype == F64 ? F32 : dtype, row + column * dtype_size(dtype), 0, pair, stream);
}

/* The values that storing and loading would give. */
INLINE struct block round_block(enum dtype dtype, struct block value)
{
    if (dtype == F16)
        return (struct block){(vreal)vwiden_f16(vnarrow_f16((vf32)value.first)),
                              (vreal)vwiden_f16(vnarrow_f16((vf32)value.second))};
    if (dtype != BF16)
        return value;
    vi8 halves = vnarrow_pair_bf16((struct pair){(vf32)value.first, (vf32)value.second});
    return load_block(BF16, (const char *)&halves, 0);
}

/* ---- Arithmetic ---- */

INLINE struct block block_of(real value) { return (struct block){vconst(value), vconst(value)}; }

INLINE struct block block_add(struct block a, struct block b)
{
    return (struct block){a.first + b.first, a.second + b.second};
}

INLINE struct block block_sub(struct block a, struct block b)
{
    return (struct block){a.first - b.first, a.second - b.second};
}

INLINE struct block block_mul(struct block a, struct block b)
{
    return (struct block){a.first * b.first, a.second * b.second};
}

INLINE struct block block_fma(struct block a, struct block b, struct block c)
{
    return (struct block){vfma(a.first, b.first, c.first), vfma(a.second, b.second, c.second)};
}

/* ---- The first `count` elements of a block. A constant BLOCK_LANES costs nothing extra. ---- */

INLINE bool is_whole_block(int count)
{
    return __builtin_constant_p(count) && count == BLOCK_LANES;
}

/* The other lanes are zero. */
INLINE struct block load_some(enum dtype dtype, const char *row, int64_t column, int count)
{
    if (is_whole_block(count))
        return load_block(dtype, row, column);
    const char *from = row + column * dtype_size(dtype);
    int bytes = count * (int)dtype_size(dtype);
    if (dtype_in(dtype, HALVES)) {
        vi8 halves = vload_part(from, bytes);
        return load_block(dtype, (const char *)&halves, 0);
    }
    if (bytes < VBYTES)
        return (struct block){.first = (vreal)vload_part(from, bytes)};
    return (struct block){(vreal)vload_bytes(from),
                          (vreal)vload_part(from + VBYTES, bytes - VBYTES)};
}

/* Fewer than 2 * VBYTES bytes, without a call. */
INLINE void copy_few_bytes(char *to, const char *from, int bytes)
{
    UNROLL
    for (int piece = VBYTES; piece > 0; piece /= 2) {
        if (bytes & piece) {
            memcpy(to, from, (size_t)piece);
            to += piece;
            from += piece;
        }
    }
}

INLINE void store_some(enum dtype dtype, char *row, int64_t column, int count, struct block value,
                       bool stream)
{
    if (is_whole_block(count) || count == BLOCK_LANES) {
        store_block(dtype, row, column, value, stream);
        return;
    }
    char whole[2 * VBYTES];
    store_block(dtype, whole, 0, value, false);
    copy_few_bytes(row + column * dtype_size(dtype), whole, count * (int)dtype_size(dtype));
}

/* For results that are inexact anyway: a tie in BF16 goes away from zero, which takes a third of
 * the work. A NaN must be new or come from BF16, so that its lower half has nothing to carry. */
INLINE void store_inexact(enum dtype dtype, char *row, int64_t column, int count,
                          struct block value, bool stream)
{
    if (dtype != BF16) {
        store_some(dtype, row, column, count, value, stream);
        return;
    }
    vu32 even = (vu32)value.first + 0x8000;
    vu32 odd = (vu32)value.second + 0x8000;
    vi8 halves[2] = {(vi8)vinterleave_u16((vu16)(even >> 16), (vu16)odd)};
    if (is_whole_block(count) || count == BLOCK_LANES)
        vstore_or_stream(row + column * 2, halves[0], stream);
    else
        copy_few_bytes(row + column * 2, (const char *)halves, count * 2);
}

/* Puts `filler` in the lanes that hold none of the first `count` elements. */
INLINE struct block fill_rest(enum dtype dtype, struct block value, int count, vreal filler)
{
    if (is_whole_block(count))
        return value;
    vreal first = {0};
    vreal second = {0};
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane++) {
        first[lane] = (real)(dtype == BF16 ? 2 * lane : lane);
        second[lane] = (real)(dtype == BF16 ? 2 * lane + 1 : lane + REAL_LANES);
    }
    return (struct block){vselect(first < (real)count, value.first, filler),
                          vselect(second < (real)count, value.second, filler)};
}

/* ---- Between the order of BF16's lanes and that of the other dtypes ---- */

#define FOUR_LANES(index, from) index(from), index((from) + 1), index((from) + 2), index((from) + 3)
#if VBYTES == 16
#define EACH_LANE(index, from) FOUR_LANES(index, from)
#elif VBYTES == 32
#define EACH_LANE(index, from) FOUR_LANES(index, from), FOUR_LANES(index, (from) + 4)
#else
#define EACH_LANE(index, from)                                                             \
    FOUR_LANES(index, from), FOUR_LANES(index, (from) + 4), FOUR_LANES(index, (from) + 8), \
        FOUR_LANES(index, (from) + 12)
#endif
#define UNZIPPED(lane) ((lane) % VL * 2 + (lane) / VL)
#define ZIPPED(lane) ((lane) / 2 + (lane) % 2 * VL)

INLINE struct block unzip_block(struct block value)
{
    vf32 a = (vf32)value.first;
    vf32 b = (vf32)value.second;
    return (struct block){(vreal)__builtin_shufflevector(a, b, EACH_LANE(UNZIPPED, 0)),
                          (vreal)__builtin_shufflevector(a, b, EACH_LANE(UNZIPPED, VL))};
}

INLINE struct block zip_block(struct block value)
{
    vf32 a = (vf32)value.first;
    vf32 b = (vf32)value.second;
    return (struct block){(vreal)__builtin_shufflevector(a, b, EACH_LANE(ZIPPED, 0)),
                          (vreal)__builtin_shufflevector(a, b, EACH_LANE(ZIPPED, VL))};
}

/* ---- Across the lanes of a vector ---- */

/* Exchanges the neighbouring groups of `words` 32-bit words. */
#define SWAPPED(words, word) (((word) ^ (words)) % VL)
#define SWAPPED_1(word) SWAPPED(1, word)
#define SWAPPED_2(word) SWAPPED(2, word)
#define SWAPPED_4(word) SWAPPED(4, word)
#define SWAPPED_8(word) SWAPPED(8, word)
#define SWAP(lanes, index) \
    (vreal) __builtin_shufflevector((vf32)(lanes), (vf32)(lanes), EACH_LANE(index, 0))

INLINE real join_lanes(vreal lanes, vreal (*join)(vreal, vreal))
{
    if (VL > 8)
        lanes = join(lanes, SWAP(lanes, SWAPPED_8));
    if (VL > 4)
        lanes = join(lanes, SWAP(lanes, SWAPPED_4));
    lanes = join(lanes, SWAP(lanes, SWAPPED_2));
    if (!REAL_IS_F64)
        lanes = join(lanes, SWAP(lanes, SWAPPED_1));
    return lanes[0];
}

INLINE vreal join_by_sum(vreal a, vreal b) { return a + b; }
INLINE vreal join_by_max(vreal a, vreal b) { return vmax(a, b); }
INLINE real sum_of_lanes(vreal lanes) { return join_lanes(lanes, join_by_sum); }
/* No lane may be NaN. */
INLINE real max_of_lanes(vreal lanes) { return join_lanes(lanes, join_by_max); }
