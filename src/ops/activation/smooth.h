#pragma once

#include "ops/ops.h"

void plan_log_sigmoid_forward(struct plan *p, const view *self, const view *out,
                              const view *buffer);
void plan_log_sigmoid_backward(struct plan *p, const view *gradient, const view *self,
                               const view *buffer, const view *out);
void plan_elu_backward(struct plan *p, const view *gradient, const view *alpha, const view *scale,
                       const view *input_scale, bool is_result, const view *self_or_result,
                       const view *out);
void plan_celu(struct plan *p, const view *self, const view *alpha, const view *out);
void plan_selu(struct plan *p, const view *self, const view *out);
void plan_selu_backward(struct plan *p, const view *gradient, const view *result, const view *out);
