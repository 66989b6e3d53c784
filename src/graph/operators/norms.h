#pragma once

#include "graph/operators/quantisers.h"
#include "ops/norm/layer_norm.h"
#include "ops/norm/norm_quant.h"
#include "ops/norm/rms_norm.h"
#include "ops/norm/sync_batch_norm.h"

/* The shape of x ends in that of v. */
void expect_trailing(struct plan *p, const view *v, const view *x);
/* float32, with 1 for the last `axes` extents of x. */
void infer_statistic(struct plan *p, view *out, const view *x, int axes);
void infer_layer_statistic(struct plan *p, view *out, const view *x, const int_list *row);

/* The output if it is wanted. Otherwise null, and the output is 0. */
const view *lower_wanted(struct plan *p, const view *out, bool wanted);
void lower_layer_norm_grad(struct plan *p, const view *dy, const view *x, const view *rstd,
                           const view *mean, const view *gamma, const view *dx, const view *dgamma,
                           const view *dbeta);
void lower_add_layer_norm_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                                const view *beta, const view *bias, const char *mode, float epsilon,
                                struct branch y1, struct branch y2, const view *sum);
void lower_group_norm_grad(struct plan *p, const view *dy, const view *mean, const view *rstd,
                           const view *x, const view *gamma, int64_t groups, const char *format,
                           const view *dx, const view *dgamma, const view *dbeta);
void lower_batch_norm_elemt_grad(struct plan *p, const view *dy, const view *x, const view *mean,
                                 const view *invstd, const view *weight, const view *mean_dy,
                                 const view *mean_dy_xmu, const view *dx);
void lower_batch_norm_sums_grad(struct plan *p, const view *sum_dy, const view *sum_dy_x,
                                const view *mean, const view *invstd, const view *sum_dy_xmu,
                                const view *grad_weight);
