/* The random engine's steps: each fills one dense output.
 *
 * The bits come from Philox 4x32-10. Its key is the seed, and its counter holds a block's number in
 * the lower half and the offset in the upper. Blocks give four words each, which elements take in
 * order: two for float64, and otherwise one. So a value depends on its index alone, and sequences
 * with different offsets never overlap, however long they are. */
#pragma once

#include "steps/step.h"

enum random_op {
    RANDOM_UNIFORM, /* low + (high - low) u, where u is the upper 24 or 53 bits as a fraction */
};

struct random_attributes {
    uint64_t seed, offset;
    double low, high;
};
