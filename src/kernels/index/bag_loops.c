/* Bags: sums, means and maxima of rows that indices name. Halves are summed in fp32. */
/* Lanes: f32 f64 */
#include "base/half.h"

#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/index/bag.h"

/* The sums of this many blocks stay in registers while all rows of a bag pass by. */
enum { STRIP_BLOCKS = 4, STRIP = STRIP_BLOCKS * BLOCK_LANES };

INLINE real load_real(enum dtype dtype, const char *base, int64_t index)
{
    if (dtype == F64)
        return (real)((const double *)base)[index];
    if (dtype == F32)
        return ((const float *)base)[index];
    uint16_t half = ((const uint16_t *)base)[index];
    return dtype == F16 ? f16_to_float(half) : bf16_to_float(half);
}

/* `blocks` blocks from a column on, each of `count` elements. */
INLINE void sum_strip(enum dtype dtype, const struct bag *bag, int64_t column, int blocks,
                      int count)
{
    const char *strip = bag->table + column * dtype_size(dtype);
    struct block sums[STRIP_BLOCKS];
    UNROLL
    for (int j = 0; j < blocks; j++)
        sums[j] =
            bag->adds ? load_some(dtype, bag->out, column + j * BLOCK_LANES, count) : block_of(0);
    for (int64_t i = 0; i < bag->length; i++) {
        prefetch_bag_row(bag, i, column * dtype_size(dtype), blocks * count * dtype_size(dtype));
        int64_t name = bag->rows[i];
        if (!is_in_bag(bag, name))
            continue;
        const char *row = strip + name * bag->row_bytes;
        struct block weight = block_of(bag->weights ? load_real(dtype, bag->weights, i) : 1);
        UNROLL
        for (int j = 0; j < blocks; j++)
            sums[j] = block_fma(load_some(dtype, row, j * BLOCK_LANES, count), weight, sums[j]);
    }
    UNROLL
    for (int j = 0; j < blocks; j++) {
        if (bag->divisor > 1) {
            sums[j].first /= (real)bag->divisor;
            sums[j].second /= (real)bag->divisor;
        }
        store_some(dtype, bag->out, column + j * BLOCK_LANES, count, sums[j], bag->stream);
    }
}

INLINE void sum_bag(enum dtype dtype, const struct bag *bag)
{
    int64_t column = 0;
    for (; column + STRIP <= bag->columns; column += STRIP)
        sum_strip(dtype, bag, column, STRIP_BLOCKS, BLOCK_LANES);
    for (; column + BLOCK_LANES <= bag->columns; column += BLOCK_LANES)
        sum_strip(dtype, bag, column, 1, BLOCK_LANES);
    if (column < bag->columns)
        sum_strip(dtype, bag, column, 1, (int)(bag->columns - column));
}

/* The first of equal maxima wins, and a NaN only from the first row, as in PyTorch. */
static void max_strip(const struct bag *bag, int64_t column, int count)
{
    real best[STRIP] = {0};
    int64_t winners[STRIP] = {0};
    bool first = true;
    for (int64_t i = 0; i < bag->length; i++) {
        prefetch_bag_row(bag, i, column * dtype_size(bag->dtype), count * dtype_size(bag->dtype));
        int64_t name = bag->rows[i];
        if (!is_in_bag(bag, name))
            continue;
        const char *row = bag->table + name * bag->row_bytes;
        real values[STRIP];
        convert(values, REAL_DTYPE, row + column * dtype_size(bag->dtype), bag->dtype, count,
                false);
        for (int j = 0; j < count; j++) {
            bool wins = first | (values[j] > best[j]);
            best[j] = wins ? values[j] : best[j];
            winners[j] = wins ? name : winners[j];
        }
        first = false;
    }
    convert(bag->out + column * dtype_size(bag->dtype), bag->dtype, best, REAL_DTYPE, count, false);
    memcpy(bag->winners + column, winners, (size_t)count * sizeof *winners);
}

void fold_bag(const struct bag *bag) PER_LANE(fold_bag);

void fold_bag(const struct bag *bag)
{
    if (bag->winners) {
        for (int64_t column = 0; column < bag->columns; column += STRIP)
            max_strip(bag, column, (int)min_i64(STRIP, bag->columns - column));
    } else if (bag->dtype == REAL_DTYPE) {
        sum_bag(REAL_DTYPE, bag);
    } else if (!REAL_IS_F64 && bag->dtype == F16) {
        sum_bag(F16, bag);
    } else if (!REAL_IS_F64) {
        sum_bag(BF16, bag);
    }
}
