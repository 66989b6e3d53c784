/* The median engine's steps: the lower median of each row of in[0] to out[0], and its position to
 * out[1] if that is present. Equal elements rank by position.
 *
 * All operands are dense, and the rows are not empty. out[0] has the dtype of in[0], which is real
 * and not U64. */
#pragma once

#include "steps/step.h"

enum median_op {
    MEDIAN_OF_ALL,     /* the first NaN, if the row has one */
    MEDIAN_OF_NUMBERS, /* the first NaN, if the row has nothing else */
};
