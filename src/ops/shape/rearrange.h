#pragma once

#include "ops/ops.h"

void plan_permuted_copy(struct plan *p, const view *self, const int_list *dims, const view *out);
void plan_slice_copy(struct plan *p, const view *self, int64_t dim, int64_t start, int64_t end,
                     int64_t step, const view *out);
void plan_flip(struct plan *p, const view *self, const int_list *dims, const view *out);
void plan_flatten(struct plan *p, const view *self, int64_t axis, const view *out);
void plan_roll(struct plan *p, const view *self, const int_list *shifts, const int_list *dims,
               const view *out);
void plan_unfold_backward(struct plan *p, const view *gradient, const int_list *sizes, int64_t dim,
                          int64_t size, int64_t step, const view *out);
