#pragma once

#include "ops/ops.h"

void plan_unique(struct plan *p, const view *self, bool sorted, bool wants_inverse,
                 const view *values, const view *inverse, const view *counts);
void plan_unique_dim(struct plan *p, const view *self, int64_t dim, bool sorted, bool wants_inverse,
                     const view *values, const view *inverse, const view *counts);
void plan_unique_consecutive(struct plan *p, const view *self, int64_t dim, bool wants_inverse,
                             const view *values, const view *inverse, const view *counts);
