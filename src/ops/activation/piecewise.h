#pragma once

#include "ops/ops.h"

void plan_leaky_relu_backward(struct plan *p, const view *gradient, const view *self,
                              const view *slope, bool self_is_result, const view *out);
void plan_hardsigmoid(struct plan *p, const view *self, const view *out);
void plan_softshrink(struct plan *p, const view *self, const view *lambda, const view *out);
void plan_prelu(struct plan *p, const view *self, const view *weight, const view *out);
void plan_prelu_backward(struct plan *p, const view *gradient, const view *self, const view *weight,
                         const view *out, const view *weight_gradient);
void plan_rrelu(struct plan *p, const view *self, const view *noise, const view *lower,
                const view *upper, bool training, int64_t seed, int64_t offset, const view *out);
