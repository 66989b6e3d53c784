/* A gather or scatter, as loops over axes. */
#pragma once

#include <stdatomic.h>

#include "kernels/index/kernels.h"

enum { TABLE, DIRECT, FIRST, MAX_OPERANDS = FIRST + MAX_RANK };
/* Offsets that serve many rows are worth more room than L1 has for them. */
enum { BLOCK_OFFSETS = 512, REUSED_OFFSETS = 16 * KIB };

struct axis {
    int64_t extent;
    bool ordered;                  /* elements along it may meet in the table */
    int64_t strides[MAX_OPERANDS]; /* in bytes */
};

/* The innermost first. */
struct axes {
    int count;
    struct axis items[MAX_RANK];
};

struct index {
    enum dtype dtype;
    int64_t extent, stride; /* of the table's dimension */
};

struct walk {
    enum index_op op;
    enum dtype dtype;
    bool wraps, stream;
    int operands;
    char *data[MAX_OPERANDS];
    struct index indices[MAX_RANK];

    struct axis run;   /* along which the indices stay the same */
    struct axis block; /* along which offsets are computed together */
    struct axes ordered, free;
    bool without_offsets; /* a block's elements are moved straight from their index */
    bool in_rows;         /* and a unit is one whole block, so that many are moved at once */

    /* A unit is a piece of the run, a piece of the block, and a position along the free axes. */
    int64_t run_piece, block_piece, offsets_at_once;
    int64_t units, units_per_chunk;
    atomic_bool failed;
};

static inline int64_t positions_in(const struct axes *axes)
{
    int64_t positions = 1;
    for (int i = 0; i < axes->count; i++)
        positions *= axes->items[i].extent;
    return positions;
}

/* Fills in the axes and the units, once the operands are known. */
void lay_out_walk(struct walk *job, const struct step *step, const view *table, const view *direct)
    PER_ISA(lay_out_walk);
