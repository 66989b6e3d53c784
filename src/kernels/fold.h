/* The arithmetic of a collective reduction. */
#pragma once

#include "base/dtype.h"

enum fold_op { FOLD_SUM, FOLD_PRODUCT, FOLD_MAX, FOLD_MIN };

/* to[i] = ((from[0][i] op from[1][i]) op from[2][i]) ..., on the calling thread. Integers wrap, NaN
 * wins, and halves are rounded once. `to` may be one of the sources. */
struct fold {
    enum fold_op op;
    enum dtype dtype;
    char *to;
    const char *const *from;
    int sources;
    int64_t count;
};

typedef void fold_function(const struct fold *fold);

/* On the ISA that was chosen at start-up. */
void fold_run(const struct fold *fold);
