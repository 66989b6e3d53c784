/* The contract between the reduce engine and its kernels.
 *
 * A kernel folds one tile of dense rows: along them, to a result for each row, or across them, to
 * a result for each column. It starts afresh every time. Strides, conversions, threads and the
 * gathering of tiles' results are the engine's business. */
#pragma once

#include "kernels/vec.h"

enum { FOLD_BLOCK_BYTES = 2 * VBYTES };

enum fold {
    /* Sums of x, of x unless it is NaN, x², |x|, x ≠ 0, |x|^p, x - c, (x - c)² and exp(x - c). */
    FOLD_SUM,
    FOLD_NUMBERS,
    FOLD_SQUARES,
    FOLD_MAGNITUDES,
    FOLD_NONZEROS,
    FOLD_POWERS,
    FOLD_DEVIATIONS,
    FOLD_SQUARED_DEVIATIONS,
    FOLD_EXPONENTIALS,
    FOLD_COMPLEX_SUM,

    FOLD_PRODUCT,
    FOLD_COMPLEX_PRODUCT,
    FOLD_MAX,
    FOLD_MIN,
    FOLD_MAX_MAGNITUDE,
    FOLD_MIN_MAGNITUDE,
    FOLD_ARGMAX,
    FOLD_ARGMIN,
    FOLD_COUNT,
};

/* Results and centres are of the lane type, and so are the elements, unless they are halves. */
struct fold_tile {
    enum dtype dtype;
    const char *data;
    int64_t row_stride; /* in bytes */
    int64_t rows;
    int64_t columns; /* at least FOLD_BLOCK_BYTES of the lane type */
    bool along;
    double parameter;
    const void *centres; /* one for each result */
    void *results;       /* aligned, with a block to spare */
    int64_t *positions;  /* within the tile, for FOLD_ARGMAX and FOLD_ARGMIN */
};

typedef void fold_function(const struct fold_tile *tile);

struct fold_kernel {
    fold_function *function;
    bool reads_halves;
};

/* One for each lane type. A complex number is two lanes. */
typedef const struct fold_kernel fold_table[FOLD_COUNT];
