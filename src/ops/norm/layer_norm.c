#include "ops/norm/layer_norm.h"

#include "ops/norm/rms_norm.h"
#include "plan/rows.h"
#include "steps/norm.h"

static bool expect_normalized_shape(struct plan *p, const int_list *shape, const view *input)
{
    if (shape->count == 0)
        return plan_refuse(p, "%s is empty", shape->name);
    bool fits = shape->count <= input->rank;
    for (int i = 0; fits && i < shape->count; i++)
        fits = shape->items[i] == input->shape[input->rank - shape->count + i];
    if (fits)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but %s is %s, which does not end in that", shape->name,
                       text_of_ints(shape->items, shape->count).chars, input->name,
                       shape_text(input).chars);
}

static void expect_parameter(struct plan *p, const view *v, const view *input,
                             const int_list *normalized_shape)
{
    expect_norm_dtype(p, v, input);
    expect_shape(p, v, normalized_shape->items, normalized_shape->count);
}

static void expect_statistic(struct plan *p, const view *v, const view *input, int axes)
{
    expect_norm_dtype(p, v, input);
    expect_one_per_row(p, v, input, axes);
}

void plan_layer_norm(struct plan *p, const view *input, const int_list *normalized_shape,
                     const view *weight, const view *bias, double eps, const view *out,
                     const view *mean, const view *rstd)
{
    int axes = normalized_shape->count;
    expect_dtype_in(p, input, ALL_FLOATS);
    if (!expect_normalized_shape(p, normalized_shape, input))
        return;
    expect_parameter(p, weight, input, normalized_shape);
    expect_parameter(p, bias, input, normalized_shape);
    expect_like(p, out, input);
    expect_statistic(p, mean, input, axes);
    expect_statistic(p, rstd, input, axes);
    struct rows_call call = {
        .op = ROWS_LAYER_NORM,
        .model = input,
        .axes = axes,
        .epsilon = eps,
        .in = {[NORM_X] = input},
        .column_in = {[NORM_GAMMA] = weight, [NORM_BETA] = bias},
        .out = {[NORM_Y] = out, [NORM_MEAN] = mean, [NORM_RSTD] = rstd},
    };
    plan_rows(p, &call);
}

void plan_add_layer_norm(struct plan *p, const view *x1, const view *x2, const view *gamma,
                         const view *beta, const view *bias, double epsilon, const view *y,
                         const view *mean, const view *rstd, const view *sum)
{
    expect_dtype_in(p, x1, FLOATS);
    expect_dtype_in(p, x2, FLOATS);
    expect_same_shape(p, x2, x1);
    expect_rank(p, gamma, 1, MAX_RANK);
    expect_trailing_shape(p, gamma, x1);
    const view *parameters[] = {gamma, beta, bias};
    for (size_t i = 0; i < COUNT_OF(parameters); i++) {
        expect_dtype_in(p, parameters[i], SET(x1->dtype) | SET(x2->dtype) | SET(F32));
        expect_same_shape(p, parameters[i], gamma);
    }
    if (x1->dtype != x2->dtype && expect_dtype(p, y, F32) && expect_dtype(p, sum, F32)) {
        x1 = plan_dense_as(p, x1, F32);
        x2 = plan_dense_as(p, x2, F32);
    }
    expect_like(p, y, x1);
    expect_like(p, sum, x1);
    expect_rstd(p, mean, x1, gamma);
    expect_rstd(p, rstd, x1, gamma);

    /* A sum that is not asked for waits in y until it is normalised. */
    const view *result = sum ? y : plan_dense_for(p, y);
    struct rows_call call = {
        .op = ROWS_LAYER_NORM,
        .model = x1,
        .axes = gamma->rank,
        .epsilon = epsilon,
        .in = {[NORM_X] = x1, [NORM_ADDEND] = x2},
        .column_in = {[NORM_BIAS] = bias, [NORM_GAMMA] = gamma, [NORM_BETA] = beta},
        .out = {[NORM_Y] = result,
                [NORM_SUM] = sum ? sum : result,
                [NORM_MEAN] = mean,
                [NORM_RSTD] = rstd},
    };
    plan_rows(p, &call);
    plan_copy(p, y, result);
}

void plan_layer_norm_backward(struct plan *p, const view *grad_output, const view *input,
                              const int_list *normalized_shape, const view *mean, const view *rstd,
                              const view *weight, const view *bias, const int_list *output_mask,
                              const view *grad_input, const view *grad_weight,
                              const view *grad_bias)
{
    int axes = normalized_shape->count;
    expect_dtype_in(p, input, ALL_FLOATS);
    expect_count(p, output_mask, 3);
    if (!expect_normalized_shape(p, normalized_shape, input))
        return;
    grad_input = wanted_output(p, output_mask->items[0], grad_input, "gradInput");
    grad_weight = wanted_output(p, output_mask->items[1], grad_weight, "gradWeight");
    grad_bias = wanted_output(p, output_mask->items[2], grad_bias, "gradBias");

    expect_like(p, grad_output, input);
    expect_statistic(p, mean, input, axes);
    expect_statistic(p, rstd, input, axes);
    expect_parameter(p, weight, input, normalized_shape);
    expect_parameter(p, bias, input, normalized_shape);
    expect_like(p, grad_input, input);
    expect_parameter(p, grad_weight, input, normalized_shape);
    expect_parameter(p, grad_bias, input, normalized_shape);
    struct rows_call call = {
        .op = ROWS_LAYER_NORM_GRAD,
        .model = input,
        .axes = axes,
        .in = {[GRAD_X] = input, [GRAD_DY] = grad_output, [GRAD_MEAN] = mean, [GRAD_RSTD] = rstd},
        .column_in = {[GRAD_GAMMA] = weight},
        .out = {[GRAD_DX] = grad_input},
        .column_sums = {[GRAD_DGAMMA] = grad_weight, [GRAD_DBETA] = grad_bias},
    };
    plan_rows(p, &call);
}
