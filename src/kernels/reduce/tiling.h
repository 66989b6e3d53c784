/* How a reduction is cut into tiles. Nothing here depends on the number of threads, so neither
 * does the order of a sum.
 *
 * A tile spans the innermost dimension of two nests: a group of neighbouring slices, and a slab of
 * their elements. If there are few groups, each one's slabs are shared out as several parts. */
#pragma once

#include "kernels/nest.h"
#include "kernels/reduce/recipe.h"

enum { NEST_IN, NEST_OUT, NEST_SECOND_OUT, NEST_CENTRE };

enum { GROUP_BYTES = 32 * KIB }; /* the most that all totals of a group take */
enum { SEGMENT = 4096 };         /* the most elements of a row that a kernel should join */

/* Cuts the innermost dimension of a nest. */
struct cuts {
    int64_t step;
    int64_t least; /* the last piece borrows from the one before, so as not to be shorter */
    int64_t per_row;
    int64_t count; /* in the whole nest */
};

struct tiling {
    struct nest kept, reduced;
    struct cuts groups, slabs;
    struct cuts joins; /* the slices whose parts are joined at a time */
    int64_t parts;
    int64_t block;  /* the least columns of a tile */
    bool along;     /* a slice is a row of the tile, and not a column */
    bool staged;    /* tiles are copied before kernels can read them */
    bool segmented; /* a group is one slice, and a slab of it is laid out as rows of SEGMENT */
};

struct piece {
    int64_t start, length; /* within the innermost dimension */
    int64_t number;        /* of its first element, counted through the nest */
    int64_t offsets[NEST_MAX_OPERANDS];
};

void tiling_init(struct tiling *tiling, const struct step *step, const struct recipe *recipe)
    PER_ISA(tiling_init);

static inline struct piece piece_of(const struct nest *nest, const struct cuts *cuts, int64_t index)
{
    int64_t row = index / cuts->per_row;
    int64_t place = index % cuts->per_row;
    int64_t extent = nest->shape[0];
    int64_t last_start = max_i64(extent - cuts->least, 0);
    int64_t end =
        place + 1 < cuts->per_row ? min_i64((place + 1) * cuts->step, last_start) : extent;

    struct piece piece = {.start = min_i64(place * cuts->step, last_start)};
    piece.length = end - piece.start;
    piece.number = row * extent + piece.start;
    for (int i = 0; i < nest->operands; i++)
        piece.offsets[i] = piece.start * nest->strides[i][0];
    nest_offsets(nest, 1, row, piece.offsets);
    return piece;
}
