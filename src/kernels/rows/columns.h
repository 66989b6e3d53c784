/* The rows engine's operands by columns. */
#pragma once

#include <stdalign.h>

#include "kernels/rows/kernel.h"

/* One thread's copies of the inputs by columns, each for the segment that was last asked for. */
struct rows_stage {
    const struct bound_step *bound;
    int64_t held_column[ROWS_INPUTS];
    alignas(CACHE_LINE) char buffers[ROWS_INPUTS][ROWS_SEGMENT_BYTES];
};

static inline void rows_stage_init(struct rows_stage *stage, const struct bound_step *bound)
{
    stage->bound = bound;
    for (int slot = 0; slot < ROWS_INPUTS; slot++)
        stage->held_column[slot] = -1;
}

/* Both are in the form that rows_columns gives. */
void rows_add_sums(char *totals, const char *sums, enum dtype rows_dtype, int64_t bytes)
    PER_ISA(rows_add_sums);

/* Partial sums for some columns, in the form that rows_columns gives. */
struct partial_sums {
    const char *data;
    int64_t stride; /* in bytes, from band to band */
    int64_t bands;
};

/* Adds the bands in order and in fp64, and writes the columns from `first` on of an output. */
void rows_write_sums(const struct bound_step *bound, int slot, struct partial_sums sums,
                     int64_t first, int64_t count) PER_ISA(rows_write_sums);
