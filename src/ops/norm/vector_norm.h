#pragma once

#include "ops/ops.h"

void plan_p_norm(struct plan *p, const view *self, const view *order, const int_list *dims,
                 bool keep, const view *out);
void plan_vector_norm(struct plan *p, const view *self, const view *order, const int_list *dims,
                      bool keep, enum dtype dtype, const view *out);
void plan_renorm(struct plan *p, const view *self, const view *order, int64_t dim,
                 const view *max_norm, const view *out);
