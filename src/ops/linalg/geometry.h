#pragma once

#include "ops/ops.h"

void plan_cdist(struct plan *p, const view *x1, const view *x2, double order, int64_t mode,
                const view *out);
void plan_cdist_backward(struct plan *p, const view *grad, const view *x1, const view *x2,
                         const view *distances, double order, const view *out);
void plan_pdist(struct plan *p, const view *self, double order, const view *out);
void plan_cross(struct plan *p, const view *self, const view *other, int64_t dim, const view *out);
