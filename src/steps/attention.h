/* The attention engine's steps: out = dropout(softmax(scale · q·kᵀ + bias, masked)) · v.
 *
 * Operands are [batch, head, position, element] with dense elements, and an extent of 1 broadcasts.
 * Packed sequences lie end to end in a batch of 1. A group of neighbouring query heads shares each
 * key head. A row that sees no key gives zeros, and rows outside the sequences are not touched. */
#pragma once

#include "steps/step.h"

enum attention_op { ATTENTION_FORWARD, ATTENTION_BACKWARD };

enum attention_input {
    ATTENTION_QUERY,
    /* Floats, I8, or U8 with two signed four-bit codes in each byte, the first in its low half. */
    ATTENTION_KEY,
    ATTENTION_VALUE,
    /* [batch, head, query, key] with any strides; a bias of rank 1 is in the order of scores. */
    ATTENTION_BIAS, /* -inf hides a key */
    ATTENTION_MASK, /* bytes; all but 0 hide a key */
    ATTENTION_KEPT, /* dense bytes with a bit for each score, from the lowest; 0 drops it */
    ATTENTION_SINK, /* F32 [1, head, 1, 1]: one more score in each row, which has no value */

    /* Forward only. */
    ATTENTION_KEY_TAIL, /* further elements of each key */
    ATTENTION_PAGES,    /* I32 [batch, 1, 1, page]; the cache is then [page, head, slot, element] */
    ATTENTION_KEY_SCALE, /* F32; a code stands for (code + offset) · scale */
    ATTENTION_KEY_OFFSET,
    ATTENTION_VALUE_SCALE,
    ATTENTION_VALUE_OFFSET,
    ATTENTION_QUERY_PADDING, /* one I64: sequences end that far before the operand's end */
    ATTENTION_KEY_PADDING,

    /* Backward only. */
    ATTENTION_SAVED_OUT = ATTENTION_SINK + 1,
    ATTENTION_SAVED_MAXIMUM,
    ATTENTION_SAVED_TOTAL,
    ATTENTION_OUT_GRADIENT,
};

/* Statistics are F32 and optional, and each is repeated along the last dimension. */
enum attention_output {
    ATTENTION_OUT,
    ATTENTION_MAXIMUM,
    ATTENTION_TOTAL, /* of exp(score - maximum) */
    ATTENTION_LOG_TOTAL,
};

enum attention_gradient {
    ATTENTION_QUERY_GRADIENT,
    ATTENTION_KEY_GRADIENT,
    ATTENTION_VALUE_GRADIENT,
    ATTENTION_BIAS_GRADIENT, /* F32, added to; or with 1 part F64, that of each head's slope */
    ATTENTION_SINK_GRADIENT, /* F32, each row's share */
    /* F32 [part, batch, key head, position, attention_sums_width], dense. Each part sums the key
     * and value gradients over its share of the rows. Without it there is one part, in scratch. */
    ATTENTION_PARTS,
};

enum {
    ATTENTION_MAX_WIDTH = 1024,       /* of a head */
    ATTENTION_SCRATCH_SUMS = 1 << 20, /* the floats of one key head's sums that scratch can hold */
};

static inline int64_t attention_padded(int64_t width) { return ceil_div(width, 32) * 32; }

static inline int64_t attention_sums_width(int64_t key_width, int64_t value_width)
{
    return attention_padded(key_width) + attention_padded(value_width);
}

/* Counted from their starts, query i sees key j if i + lowest <= j <= i + highest or j < prefix. */
struct attention_sequence {
    int64_t query_start, query_length;
    int64_t key_start, key_length;
    int64_t lowest, highest, prefix;
    int64_t first_score; /* scores are in the order sequence, head, query, key */
};

struct attention_attributes {
    float scale, bias_scale, kept_scale;
    bool packed;                 /* bias and mask then count from each sequence's start */
    bool statistics_by_sequence; /* dense, in the order sequence, head, query */
    bool key_scales_paged;       /* laid out as the cache is, and not by batch and position */
    bool value_scales_paged;
    /* Backward only: how a bias was made from slopes. It is -slope · |i + slope_shift - j|, or has
     * the square root of that distance. */
    bool rooted_distances;
    int64_t slope_shift;
    int64_t count;
    struct attention_sequence sequences[];
};
