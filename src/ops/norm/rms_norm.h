#pragma once

#include "ops/ops.h"

void plan_rms_norm(struct plan *p, const view *x, const view *gamma, double epsilon, const view *y,
                   const view *rstd);
/* wide_y is optional. */
void plan_add_rms_norm(struct plan *p, const view *x1, const view *x2, const view *gamma,
                       double epsilon, const view *wide_y, const view *y, const view *rstd,
                       const view *sum);
void plan_rms_norm_grad(struct plan *p, const view *dy, const view *x, const view *rstd,
                        const view *gamma, const view *dx, const view *dgamma);

/* A weight, a statistic or the like has the dtype of x, or is float32 beside halves. */
bool expect_norm_dtype(struct plan *p, const view *v, const view *x);
/* x is of one of the dtypes, and ends in the shape of gamma. */
bool expect_rms_inputs(struct plan *p, const view *x, dtype_set dtypes, const view *gamma);
/* One value for each row of x, in the dtype that x is computed in. */
bool expect_rstd(struct plan *p, const view *rstd, const view *x, const view *gamma);
