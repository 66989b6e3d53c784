/* The random engine's steps. Operands are dense.
 *
 * The bits come from Philox 4x32-10. Its key is the seed, and its counter holds a block's number in
 * the lower half and the offset in the upper. Blocks give four words each, which elements take in
 * order. So a value depends on its index alone, and sequences with different offsets never overlap,
 * however long they are: callers advance the offset by as little as 4 for a tensor of any size.
 *
 * A fraction u is the upper 24 bits of one word, or for float64 the upper 53 of two, of which the
 * first is the more significant. A draw below n is the upper 64 bits of n times two words. */
#pragma once

#include "steps/step.h"

enum random_op {
    /* low + (high - low) u, but below `high` after rounding unless that is `low`. Complex elements
     * count as two reals, here and in the next. */
    RANDOM_UNIFORM,
    /* By Box and Muller, from the fractions at i and i + RANDOM_BATCH / 2 of each batch. */
    RANDOM_NORMAL,
    RANDOM_EXPONENTIAL,
    RANDOM_BERNOULLI,   /* u < the source, which is float32, or else the probability */
    RANDOM_INTEGERS,    /* least + a draw below the range */
    RANDOM_PERMUTATION, /* of int64: element i changes places with a draw below i + 1 */
    /* Draws positions in each row of the source, float32 or float64 weights, into rows of int64.
     * Each takes a fraction of 53 bits. */
    RANDOM_CHOICE,
    /* A dropout mask. An element takes half a word, the lower half first, and is dropped if that is
     * below the probability times 2^16, rounded. */
    RANDOM_MASK,
    RANDOM_APPLY_MASK, /* the source times the scale where the mask keeps it, else 0 */
};

enum { RANDOM_BATCH = 256 };

/* Inputs. The first two are optional, have one element, and are added to the attributes. */
enum { RANDOM_SEED, RANDOM_OFFSET, RANDOM_SOURCE, RANDOM_KEPT };
/* Further outputs of a choice: a row of float64 for each of the source's, twice as long as
 * choice_leaves; and without replacement the source itself, as a copy that may be spoiled and
 * has no negative zeros. */
enum { CHOICE_SUMS = 1, CHOICE_WEIGHTS };
enum { CHOICE_GROUP = 16 };

static inline int64_t choice_leaves(int64_t categories)
{
    return ceil_div(categories, CHOICE_GROUP);
}

struct random_attributes {
    uint64_t seed, offset;
    union {
        struct {
            double low, high;
        };
        struct {
            double mean, deviation;
        };
        struct {
            int64_t least;
            uint64_t range;
        };
        double rate;
        double probability;
        double scale;
    };
};
