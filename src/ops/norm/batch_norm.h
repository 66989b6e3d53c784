#pragma once

#include "ops/ops.h"

void plan_batch_norm(struct plan *p, const view *input, const view *weight, const view *bias,
                     const view *running_mean, const view *running_var, bool training,
                     double momentum, double eps, const view *out, const view *save_mean,
                     const view *save_invstd);
void plan_batch_norm_backward(struct plan *p, const view *grad_output, const view *input,
                              const view *weight, const view *running_mean, const view *running_var,
                              const view *save_mean, const view *save_invstd, bool training,
                              double eps, const int_list *output_mask, const view *grad_input,
                              const view *grad_weight, const view *grad_bias);
