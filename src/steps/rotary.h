/* The rotary engine's steps: out[0] = x · cos + rotate(x) · sin, where rotate turns each pair (a,
 * b) of a row into (-b, a). The inputs are x, cos and sin. All have one dtype, one shape and dense
 * rows, and the output may be x itself. */
#pragma once

#include "steps/step.h"

enum rotary_op {
    ROTARY_HALVES,     /* element i of the first half pairs with element i of the second */
    ROTARY_NEIGHBOURS, /* elements 2i and 2i + 1 pair */
};

struct rotary_attributes {
    bool transposed; /* out = x · cos - rotate(x · sin), which is the gradient */
};
