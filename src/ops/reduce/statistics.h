#pragma once

#include "ops/ops.h"
#include "plan/reduce.h"
#include "steps/median.h"

/* REDUCE_VAR or REDUCE_STD. `mean` may be null. */
void plan_spread(struct plan *p, enum reduce_op op, const view *self, const int_list *dims,
                 int64_t correction, bool keep, const view *out, const view *mean);
void plan_log_sum_exp(struct plan *p, const view *self, const int_list *dims, bool keep,
                      const view *out);
void plan_median(struct plan *p, enum median_op op, const view *self, const view *out);
void plan_median_dim(struct plan *p, enum median_op op, const view *self, int64_t dim, bool keep,
                     const view *values, const view *indices);
