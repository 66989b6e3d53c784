#pragma once

#include "ops/ops.h"

void plan_layer_norm(struct plan *p, const view *input, const int_list *normalized_shape,
                     const view *weight, const view *bias, double eps, const view *out,
                     const view *mean, const view *rstd);
/* bias and sum are optional. */
void plan_add_layer_norm(struct plan *p, const view *x1, const view *x2, const view *gamma,
                         const view *beta, const view *bias, double epsilon, const view *y,
                         const view *mean, const view *rstd, const view *sum);
void plan_layer_norm_backward(struct plan *p, const view *grad_output, const view *input,
                              const int_list *normalized_shape, const view *mean, const view *rstd,
                              const view *weight, const view *bias, const int_list *output_mask,
                              const view *grad_input, const view *grad_weight,
                              const view *grad_bias);
