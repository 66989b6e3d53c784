/* The window engine's steps: pooling over three spatial dimensions, and moves by position.
 *
 * Operands may have any strides and real dtypes, and none is empty. */
#pragma once

#include "steps/step.h"

enum { SPATIAL_DIMS = 3 };

/* Position o looks at o * stride - before + tap * dilation, for each tap below `size`. */
struct window_axis {
    int64_t size, stride, dilation;
    int64_t before, after; /* padding */
};

enum window_op {
    /* Operands are [N, C, D, H, W]. Integer averages are truncated. */
    WINDOW_AVERAGE,
    WINDOW_AVERAGE_BACKWARD,
    /* A NaN wins. out[1], if present, gets the maximum's position in its plane. */
    WINDOW_MAX,
    /* Operands are [N, C, positions], and in[1] has int32 or int64 positions in a plane. */
    WINDOW_SCATTER,     /* into a plane of zeros; of equal positions, the last wins */
    WINDOW_SCATTER_ADD, /* the same, but they add up in order; -1 is passed over */
    WINDOW_GATHER,      /* from the planes of in[0], which has the dtype of the output */
};

struct window_attributes {
    enum dtype dtype; /* of the arithmetic: F32, F64 or I64 */
    struct window_axis axes[SPATIAL_DIMS];
    bool adaptive;       /* the windows divide the input evenly, and the axes mean nothing */
    bool counts_padding; /* in an average's divisor */
    int64_t divisor;     /* 0 for the number of elements */
};
