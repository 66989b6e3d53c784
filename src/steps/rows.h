/* The rows engine's steps: operations that go over each row a few times, and carry a handful of
 * statistics from one pass to the next. plan/rows.h makes them.
 *
 * An operand by rows is [groups, rows of a group, width], with dense rows. Its width is the number
 * of columns, or 1 for a statistic, or whatever a packed output needs.
 *
 * An operand by columns is [columns, 1, 1, 1], a shape that is never taken for the same elements as
 * an operand by rows. As an input it may have any stride and any real dtype. As an output it is
 * dense, and receives a sum over all rows. */
#pragma once

#include "steps/step.h"

enum rows_op {
#define OP(name) name,
#include "steps/rows_norm.def"
#include "steps/rows_quant.def"
#include "steps/rows_softmax.def"
#undef OP
    ROWS_OP_COUNT
};

enum {
    ROWS_INPUTS = MAX_STEP_INPUTS,
    ROWS_OUTPUTS = MAX_STEP_OUTPUTS - 1,
    ROWS_SCRATCH = ROWS_OUTPUTS, /* the output that holds partial results */
    ROWS_MAX_SUMS = 2,           /* outputs by columns */
};

enum {
    ROWS_SEGMENT_BYTES = 16 * KIB, /* in the lanes' dtype */
    ROWS_MAX_TILE = 64,            /* rows */
    ROWS_RUN = 16,                 /* rows that are added one after another to a sum by columns */
    ROWS_PADDING = 32,             /* columns: whole blocks on every ISA */
};

/* What a pass hands on about one row, or about one segment of it. */
struct row_facts {
    double at[4];
};

struct rows_attributes {
    enum dtype dtype; /* of the rows */
    int64_t rows;
    int64_t group_rows;
    int64_t columns;
    /* Threads share the segments of a few long rows, and the scratch holds the segments' facts.
     * Otherwise they share the rows, and it holds the column sums of each band of rows. */
    bool split;
    int64_t band_rows;
    double epsilon;
    const void *options; /* the operation's own struct */
};

static inline bool rows_by_columns(const view *operand) { return operand->rank == 4; }
static inline enum dtype rows_lane_dtype(enum dtype dtype) { return dtype == F64 ? F64 : F32; }

/* A band keeps its sums, and if it has several runs, also those of the run at hand. */
static inline int rows_sum_levels(const struct rows_attributes *step)
{
    return step->band_rows > ROWS_RUN ? 2 : 1;
}

/* Statistics are always taken segment by segment, and merged from left to right. */
static inline int64_t rows_segment(enum dtype dtype)
{
    return ROWS_SEGMENT_BYTES / dtype_size(rows_lane_dtype(dtype));
}
