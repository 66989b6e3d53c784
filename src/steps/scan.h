/* The scan engine's steps: each element of out[0] sums up in[0] along one dimension, from the start
 * to its own position. All operands have one shape, and any strides and standard dtypes. */
#pragma once

#include "steps/step.h"

enum scan_op {
    SCAN_SUM,
    SCAN_PROD,
    /* Of real dtypes. out[1] gets the last position of the extreme; a NaN wins. */
    SCAN_MAX,
    SCAN_MIN,
    SCAN_OP_COUNT,
};

struct scan_attributes {
    int dim;
};
