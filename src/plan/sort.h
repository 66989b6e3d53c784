/* Steps for the sort engine. */
#pragma once

#include "plan/views.h"
#include "steps/sort.h"

/* Sorts each slice of `in` along a dimension, stably, and keeps as many elements from rank `first`
 * on as the outputs have. They have the rank of `in`, which is at least 1, and any strides. Either
 * may be null. */
void plan_sorting(struct plan *p, const view *values, const view *positions, const view *in,
                  int dim, bool descending, int64_t first);
/* A temporary with the order of the rows of a dense matrix, compared as words are. */
const view *plan_order_of_rows(struct plan *p, const view *matrix);
