#pragma once

#include "ops/ops.h"

void plan_batch_norm_stats(struct plan *p, const view *input, double eps, const view *mean,
                           const view *invstd);
void plan_batch_norm_reduce(struct plan *p, const view *x, const view *sum, const view *square_sum);
void plan_gather_moments(struct plan *p, const view *input, const view *means, const view *invstds,
                         const view *running_mean, const view *running_var, double momentum,
                         double eps, const view *counts, const view *mean, const view *invstd);
void plan_gather_sums(struct plan *p, const view *sums, const view *square_sums, const view *counts,
                      const view *running_mean, const view *running_var, double momentum,
                      double eps, const view *mean, const view *invstd);
void plan_batch_norm_elemt(struct plan *p, const view *input, const view *weight, const view *bias,
                           const view *mean, const view *invstd, double eps, const view *out);
void plan_batch_norm_reduce_backward(struct plan *p, const view *grad_output, const view *input,
                                     const view *mean, const view *invstd, const view *weight,
                                     bool for_input, bool for_weight, bool for_bias,
                                     const view *sum_dy, const view *sum_dy_xmu,
                                     const view *grad_weight, const view *grad_bias);
void plan_batch_norm_elemt_backward(struct plan *p, const view *grad_output, const view *input,
                                    const view *mean, const view *invstd, const view *weight,
                                    const view *sum_dy, const view *sum_dy_xmu, const view *count,
                                    const view *grad_input);
