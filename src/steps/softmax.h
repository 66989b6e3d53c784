/* Softmax steps: along rows on the rows engine, and across channels on the channels engine. */
#pragma once

#include "steps/channels.h"

enum softmax_input {
    SOFTMAX_X, /* backward, the forward pass's output */
    SOFTMAX_DY,
    SOFTMAX_MASK = SOFTMAX_DY, /* bools; true excludes an element */
};

enum softmax_output { SOFTMAX_OUT, SOFTMAX_SCRATCH };

struct masked_softmax_options {
    double scale; /* if NaN, one without a payload */
};

/* Across channels, the shape's outer and group are 1. Many channels are taken in parts, each of
 * which leaves two values for each column in the scratch, in the lanes' dtype. */
enum { SOFTMAX_WHOLE_CHANNELS = 256, SOFTMAX_PART_CHANNELS = 64, SOFTMAX_PADDING = 32 };

static inline int64_t softmax_parts(const struct channels_shape *shape)
{
    if (shape->channels <= SOFTMAX_WHOLE_CHANNELS)
        return 1;
    return ceil_div(shape->channels, SOFTMAX_PART_CHANNELS);
}

static inline int64_t softmax_scratch_count(const struct channels_shape *shape)
{
    int64_t parts = softmax_parts(shape);
    int64_t columns = ceil_div(shape->inner, SOFTMAX_PADDING) * SOFTMAX_PADDING;
    return parts == 1 ? 0 : 2 * shape->batches * parts * columns;
}
