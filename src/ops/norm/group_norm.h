#pragma once

#include "ops/ops.h"

void plan_group_norm(struct plan *p, const view *self, const view *gamma, const view *beta,
                     int64_t batches, int64_t channels, int64_t pixels, int64_t groups, double eps,
                     const view *out, const view *mean, const view *rstd);
void plan_group_norm_backward(struct plan *p, const view *grad_output, const view *input,
                              const view *mean, const view *rstd, const view *gamma,
                              int64_t batches, int64_t channels, int64_t pixels, int64_t groups,
                              const int_list *output_mask, const view *grad_input,
                              const view *grad_gamma, const view *grad_beta);
