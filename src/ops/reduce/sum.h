#pragma once

#include "ops/ops.h"
#include "plan/reduce.h"

/* REDUCE_SUM, REDUCE_NANSUM or REDUCE_MEAN. */
void plan_sum(struct plan *p, enum reduce_op op, const view *self, const int_list *dims, bool keep,
              enum dtype dtype, const view *out);
void plan_prod(struct plan *p, const view *self, enum dtype dtype, const view *out);
void plan_prod_dim(struct plan *p, const view *self, int64_t dim, bool keep, enum dtype dtype,
                   const view *out);
void plan_trace(struct plan *p, const view *self, const view *out);
