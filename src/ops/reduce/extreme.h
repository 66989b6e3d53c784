#pragma once

#include "ops/ops.h"
#include "plan/reduce.h"

/* Values alone: REDUCE_MAX, REDUCE_MIN, or REDUCE_MIN_MAX with a second output. */
void plan_extremes(struct plan *p, enum reduce_op op, const view *self, const int_list *dims,
                   bool keep, const view *out, const view *second_out);
void plan_extremes_of_all(struct plan *p, enum reduce_op op, const view *self, const view *out,
                          const view *second_out);
/* REDUCE_ARGMAX or REDUCE_ARGMIN with the values, if any, and their indices; or REDUCE_MIN_MAX. */
void plan_extremes_along(struct plan *p, enum reduce_op op, const view *self, int64_t dim,
                         bool keep, const view *out, const view *second_out);

/* REDUCE_MIN for `all`, and REDUCE_MAX for `any`. */
void plan_quantifier(struct plan *p, enum reduce_op op, const view *self, const int_list *dims,
                     bool keep, const view *out);
void plan_tensors_equal(struct plan *p, const view *self, const view *other, const view *out);
