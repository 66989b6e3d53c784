/* The histogram engine's steps. in[0] is cut into as many parts as out[0] has rows, and each row
 * gets the bins of one part, followed by a spare one. The inputs and these rows are dense. */
#pragma once

#include "steps/step.h"

enum histogram_op {
    /* in[0] holds the numbers of bins; one that is out of range is a fault. With weights in in[1],
     * the bins are F64, and otherwise I64. */
    HISTOGRAM_OF_INDICES,
    /* I64 bins of equal width from the single value in[1] to in[2], or from 1 below to 1 above if
     * they are equal. Elements outside go to the spare bin. A range that is not finite is a fault.
     */
    HISTOGRAM_OF_RANGE,
};
