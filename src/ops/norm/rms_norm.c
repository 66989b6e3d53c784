#include "ops/norm/rms_norm.h"

#include "plan/rows.h"
#include "steps/norm.h"

bool expect_norm_dtype(struct plan *p, const view *v, const view *x)
{
    return expect_dtype_in(p, v, SET(x->dtype) | SET(rows_lane_dtype(x->dtype)));
}

bool expect_rms_inputs(struct plan *p, const view *x, dtype_set dtypes, const view *gamma)
{
    expect_dtype_in(p, x, dtypes);
    expect_norm_dtype(p, gamma, x);
    expect_rank(p, gamma, 1, MAX_RANK);
    return expect_trailing_shape(p, gamma, x);
}

bool expect_rstd(struct plan *p, const view *rstd, const view *x, const view *gamma)
{
    expect_dtype(p, rstd, rows_lane_dtype(x->dtype));
    return expect_one_per_row(p, rstd, x, gamma->rank);
}

void plan_rms_norm(struct plan *p, const view *x, const view *gamma, double epsilon, const view *y,
                   const view *rstd)
{
    expect_rms_inputs(p, x, ALL_FLOATS, gamma);
    expect_like(p, y, x);
    expect_rstd(p, rstd, x, gamma);
    struct rows_call call = {
        .op = ROWS_RMS_NORM,
        .model = x,
        .axes = gamma->rank,
        .epsilon = epsilon,
        .in = {[NORM_X] = x},
        .column_in = {[NORM_GAMMA] = gamma},
        .out = {[NORM_Y] = y, [NORM_RSTD] = rstd},
    };
    plan_rows(p, &call);
}

void plan_add_rms_norm(struct plan *p, const view *x1, const view *x2, const view *gamma,
                       double epsilon, const view *wide_y, const view *y, const view *rstd,
                       const view *sum)
{
    expect_rms_inputs(p, x1, FLOATS, gamma);
    expect_like(p, x2, x1);
    expect_dtype(p, wide_y, F32);
    expect_same_shape(p, wide_y, x1);
    expect_like(p, y, x1);
    expect_like(p, sum, x1);
    expect_rstd(p, rstd, x1, gamma);
    /* ggml has no use for the sum, and gives it the memory of y. */
    if (y != x1)
        plan_allow_overlap(p, y, sum);
    struct rows_call call = {
        .op = ROWS_RMS_NORM,
        .model = x1,
        .axes = gamma->rank,
        .epsilon = epsilon,
        .in = {[NORM_X] = x1, [NORM_ADDEND] = x2},
        .column_in = {[NORM_GAMMA] = gamma},
        .out = {[NORM_Y] = y, [NORM_SUM] = sum, [NORM_RSTD] = rstd, [NORM_WIDE_Y] = wide_y},
    };
    plan_rows(p, &call);
}

void plan_rms_norm_grad(struct plan *p, const view *dy, const view *x, const view *rstd,
                        const view *gamma, const view *dx, const view *dgamma)
{
    expect_rms_inputs(p, x, ALL_FLOATS, gamma);
    expect_like(p, dy, x);
    expect_rstd(p, rstd, x, gamma);
    expect_like(p, dx, x);
    expect_dtype(p, dgamma, rows_lane_dtype(x->dtype));
    expect_same_shape(p, dgamma, gamma);
    struct rows_call call = {
        .op = ROWS_RMS_NORM_GRAD,
        .model = x,
        .axes = gamma->rank,
        .in = {[GRAD_X] = x, [GRAD_DY] = dy, [GRAD_RSTD] = rstd},
        .column_in = {[GRAD_GAMMA] = gamma},
        .out = {[GRAD_DX] = dx},
        .column_sums = {[GRAD_DGAMMA] = dgamma},
    };
    plan_rows(p, &call);
}
