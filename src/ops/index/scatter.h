#pragma once

#include "ops/ops.h"
#include "plan/index.h"

/* Checks the dtypes of a table and of a tensor or scalar that goes into it. */
bool expect_scatterable(struct plan *p, enum index_op op, const view *self, const view *source);
void plan_scatter_reduce(struct plan *p, const view *self, int64_t dim, const view *index,
                         const view *source, int64_t reduce, bool include_self, const view *out);
void plan_scatter(struct plan *p, const view *self, int64_t dim, const view *index,
                  const view *source, int64_t reduce, const view *out);
void plan_put(struct plan *p, const view *self, const view *index, const view *source,
              bool accumulate);
void plan_one_hot(struct plan *p, const view *self, int64_t classes, const view *on,
                  const view *off, int64_t axis, const view *out);
void plan_index_assign(struct plan *p, const view *self, int64_t dim, const view *index,
                       const view *source, const view *out);
void plan_index_add(struct plan *p, const view *self, int64_t dim, const view *index,
                    const view *source, const view *alpha, const view *out);
void plan_index_fill_list(struct plan *p, const view *self, int64_t dim, const int_list *index,
                          const view *value, const view *out);
