/* The convolution's micro-kernel: a matrix product whose left operand is never laid out. Its
 * element (row, k) lies in a patch of the image, at the sum of two offsets. With positions for rows
 * and taps for k, that is a convolution; with the two exchanged, it is the gradient of the weights.
 */
#pragma once

#include "kernels/vec.h"

enum {
    PANEL_ROW_BYTES = 2 * VBYTES,
    /* A panel takes about half of L1. 288 is 32 channels of 3 x 3. */
    MOST_DEPTH = VBYTES == 64 ? 144 : 288,
};

/* sums[row][lane] = initial[row][lane] + the sum over k of left(row, k) * panel[k][lane] */
struct product {
    const char *patch;
    const int32_t *row_offsets, *depth_offsets; /* in bytes */
    int64_t rows, depth;
    /* The depth comes in runs of this many neighbouring elements, which need one offset each. */
    int64_t run_length;
    bool across_groups; /* an element of the left operand has a value for each lane */
    bool narrow;        /* only the first vector of lanes matters */
    const char *panel;
    const char *initial;
    int64_t initial_stride; /* 0 for one row that serves all */
    char *sums;
    int64_t sums_stride;
    /* Cache lines that are needed next, to be fetched little by little meanwhile. */
    const char *const *ahead;
    int64_t ahead_count;
};

typedef void product_function(const struct product *product);
