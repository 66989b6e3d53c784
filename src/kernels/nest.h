/* Loop nests: the dimensions that several operands walk together, in the best order. */
#pragma once

#include "kernels/vec.h"
#include "steps/view.h"

enum { NEST_MAX_OPERANDS = 4 };

/* Dimension 0 is the innermost. The first two always exist, if need be with an extent of 1. */
struct nest {
    int rank;
    int operands;
    int64_t shape[MAX_RANK];
    int64_t strides[NEST_MAX_OPERANDS][MAX_RANK]; /* in bytes */
};

/* Broadcasts all views to the first one's shape, drops extents of 1, orders the dimensions by the
 * first one's strides, and merges those that are contiguous in all. */
void nest_init(struct nest *nest, const view *const *views, int count) PER_ISA(nest_init);
/* Moves a dimension inwards. */
void nest_move(struct nest *nest, int from, int to) PER_ISA(nest_move);
/* If the innermost dimension is shorter than `least`, the longest takes its place. */
void nest_avoid_short_rows(struct nest *nest, int64_t least) PER_ISA(nest_avoid_short_rows);

/* Adds each operand's offset at a position, counted over the dimensions from `first` outwards. */
static inline void nest_offsets(const struct nest *nest, int first, int64_t position,
                                int64_t *offsets)
{
    for (int dim = first; position > 0; dim++) {
        for (int i = 0; i < nest->operands; i++)
            offsets[i] += position % nest->shape[dim] * nest->strides[i][dim];
        position /= nest->shape[dim];
    }
}
