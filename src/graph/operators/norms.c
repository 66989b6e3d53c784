#include "graph/operators/norms.h"

#include <string.h>

#include "ops/norm/group_norm.h"

void expect_trailing(struct plan *p, const view *v, const view *x)
{
    if (!expect_known_rank(p, v, 1, MAX_RANK) || !expect_known_rank(p, x, v->rank, MAX_RANK))
        return;
    view end = {x->name};
    set_shape(&end, x->shape + x->rank - v->rank, v->rank);
    if (!shapes_agree(v, &end))
        plan_refuse(p, "%s is %s, but %s is %s, which does not end in that", v->name,
                    extents_text(v).chars, x->name, extents_text(x).chars);
}

void infer_statistic(struct plan *p, view *out, const view *x, int axes)
{
    out->dtype = F32;
    if (axes != UNKNOWN_RANK && expect_known_rank(p, x, axes, MAX_RANK))
        infer_reduced(p, out, x, ~(one_dim(x->rank - axes) - 1), true);
}

void infer_layer_statistic(struct plan *p, view *out, const view *x, const int_list *row)
{
    view shape = {"normalized_shape", .rank = UNKNOWN_RANK};
    if (infer_from_list(p, &shape, row, 0))
        expect_trailing(p, &shape, x);
    infer_statistic(p, out, x, shape.rank);
}

const view *lower_wanted(struct plan *p, const view *out, bool wanted)
{
    plan_fill(p, wanted ? NULL : out, 0);
    return wanted ? out : NULL;
}

void lower_layer_norm_grad(struct plan *p, const view *dy, const view *x, const view *rstd,
                           const view *mean, const view *gamma, const view *dx, const view *dgamma,
                           const view *dbeta)
{
    const int_list row = {"the shape of gamma", gamma->rank, gamma->shape};
    const int_list mask = {"a mask", 3, (int64_t[]){true, true, true}};
    plan_layer_norm_backward(p, dy, x, &row, mean, rstd, gamma, NULL, &mask, dx, dgamma, dbeta);
}

void lower_add_layer_norm_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                                const view *beta, const view *bias, const char *mode, float epsilon,
                                struct branch y1, struct branch y2, const view *sum)
{
    bool dynamic = strcmp(mode, "dynamic") == 0;
    plan_add_layer_norm_quant(p, x1, x2, gamma, beta, bias, mode, epsilon, true, y1, y2, sum);
    lower_wanted(p, y2.codes, y2.scale);
    lower_wanted(p, y1.scales_out, dynamic);
    lower_wanted(p, y2.scales_out, dynamic && y2.scale);
}

void lower_group_norm_grad(struct plan *p, const view *dy, const view *mean, const view *rstd,
                           const view *x, const view *gamma, int64_t groups, const char *format,
                           const view *dx, const view *dgamma, const view *dbeta)
{
    bool channels_last = expect_choice(p, "data_format", format, CHOICES("NCHW", "NHWC")) == 1;
    if (!expect_rank(p, x, 2, MAX_RANK) || !expect_same_shape(p, dy, x))
        return;
    if (channels_last) {
        x = plan_move_dim(p, x, x->rank - 1, 1);
        dy = plan_move_dim(p, dy, x->rank - 1, 1);
        dx = dx ? plan_move_dim(p, dx, x->rank - 1, 1) : NULL;
    }
    const int_list mask = {"a mask", 3, (int64_t[]){dx != NULL, dgamma != NULL, dbeta != NULL}};
    plan_group_norm_backward(p, dy, x, mean, rstd, gamma, x->shape[0], x->shape[1],
                             shape_count(x->shape + 2, x->rank - 2), groups, &mask, dx, dgamma,
                             dbeta);
}

void lower_batch_norm_elemt_grad(struct plan *p, const view *dy, const view *x, const view *mean,
                                 const view *invstd, const view *weight, const view *mean_dy,
                                 const view *mean_dy_xmu, const view *dx)
{
    const view *centred = lower_map(p, MAP_SUB, F32, dx, VIEWS(x, mean));
    const view *normalised = lower_map(p, MAP_MUL, F32, dx, VIEWS(centred, invstd));
    const view *slope = lower_map(p, MAP_MUL, F32, dx, VIEWS(mean_dy_xmu, invstd));
    const view *shifted = lower_map(p, MAP_SUB, F32, dx, VIEWS(dy, mean_dy));
    const view *residual =
        lower_map(p, MAP_ADDCMUL, F32, dx, VIEWS(shifted, normalised, slope, plan_real(p, -1)));
    const view *factor = lower_map(p, MAP_MUL, F32, dx, VIEWS(invstd, weight));
    plan_map_step(p, MAP_MUL, F32, dx, VIEWS(residual, factor));
}

void lower_batch_norm_sums_grad(struct plan *p, const view *sum_dy, const view *sum_dy_x,
                                const view *mean, const view *invstd, const view *sum_dy_xmu,
                                const view *grad_weight)
{
    const view *centred =
        lower_map(p, MAP_ADDCMUL, F32, sum_dy_xmu, VIEWS(sum_dy_x, mean, sum_dy, plan_real(p, -1)));
    plan_copy(p, sum_dy_xmu, centred);
    plan_map_step(p, MAP_MUL, F32, grad_weight, VIEWS(centred, invstd));
}
