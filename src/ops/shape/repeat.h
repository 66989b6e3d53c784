#pragma once

#include "ops/ops.h"

void plan_repeat(struct plan *p, const view *self, const int_list *repeats, const view *out);
void plan_channel_shuffle(struct plan *p, const view *self, int64_t groups, const view *out);
const view *plan_flattened(struct plan *p, const view *v);
void plan_interleave_evenly(struct plan *p, const view *self, int64_t repeats, int64_t dim,
                            int64_t length, const view *out);
void plan_interleave(struct plan *p, const view *self, const view *repeats, int64_t dim,
                     int64_t length, const view *out);
void plan_interleave_positions(struct plan *p, const view *repeats, int64_t length,
                               const view *out);
void plan_interleave_backward(struct plan *p, const view *gradient, const view *repeats,
                              int64_t dim, const view *out);
