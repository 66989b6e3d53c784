/* Steps of the rows engine, from tensors of any rank and layout. */
#pragma once

#include "plan/plan.h"
#include "steps/rows.h"

/* Each slot is used by rows or by columns, or is absent. */
struct rows_call {
    enum rows_op op;
    const view *model; /* has the rows' dtype and shape */
    int axes;          /* how many of its last dimensions make a row */
    double epsilon;
    const void *options;
    size_t options_size;

    /* The same number of elements for each row: a row, one statistic, or packed bytes. */
    const view *in[ROWS_INPUTS];
    const view *out[ROWS_OUTPUTS];
    /* One element for each column. An input may instead have one for all. */
    const view *column_in[ROWS_INPUTS];
    const view *column_sums[ROWS_OUTPUTS];
};

/* The caller has checked the shapes. Operands whose rows are not dense go through the workspace.
 * Of two outputs that are the same elements, the one in the lower slot must be written last. */
void plan_rows(struct plan *p, const struct rows_call *call);

/* Refuses unless the model's shape ends in that of v. */
bool expect_trailing_shape(struct plan *p, const view *v, const view *model);
/* The model's leading dimensions, followed by any number of extents of 1. */
bool expect_one_per_row(struct plan *p, const view *v, const view *model, int axes);
