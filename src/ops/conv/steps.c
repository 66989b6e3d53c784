#include "ops/conv/steps.h"

#include <string.h>

#include "plan/matmul.h"
#include "plan/reduce.h"
#include "steps/convolution.h"

enum { GROUPED_RANK = 3 + SPATIAL_DIMS };

/* Splits a dimension into groups and their members, which strides can always do. */
static const view *grouped(struct plan *p, const struct convolution *c, const view *v, int dim)
{
    int64_t shape[GROUPED_RANK] = {v->shape[0], 1, 1, 1, 1, 1};
    shape[dim] = c->groups;
    shape[dim + 1] = v->shape[dim] / c->groups;
    if (v->rank > 1) {
        if (dim == 0)
            shape[2] = v->shape[1];
        memcpy(shape + GROUPED_RANK - c->window.dims, v->shape + 2,
               (size_t)c->window.dims * sizeof *shape);
    }
    return plan_try_reshape(p, v, shape, GROUPED_RANK);
}

static enum dtype arithmetic_for(const view *v)
{
    return dtype_in(v->dtype, FLOATS) ? F32 : v->dtype;
}

static int64_t positions_in(const view *image) { return view_count(image) / image->shape[1]; }

static void add_step(struct plan *p, const struct convolution *c, struct step step,
                     const view *windows, const view *weight)
{
    struct convolution_attributes attributes = {.dtype = arithmetic_for(weight)};
    memcpy(attributes.axes, c->window.axes, sizeof attributes.axes);
    step.attributes = &attributes;
    if (__builtin_mul_overflow(2 * positions_in(windows), view_count(weight), &step.flops))
        step.flops = INT64_MAX;
    plan_step(p, &step, sizeof attributes);
}

/* As [N, C, positions], or null if the strides cannot give that. */
static const view *flattened(struct plan *p, const view *image)
{
    int64_t shape[] = {image->shape[0], image->shape[1],
                       shape_count(image->shape + 2, image->rank - 2)};
    return plan_try_reshape(p, image, shape, 3);
}

/* One tap that meets every position makes a matrix product, which transposes nothing. But in small
 * planes that would leave lanes idle, and pack the weights anew for every few positions. */
static bool try_matrix_product(struct plan *p, const struct convolution *c, const view *input,
                               const view *weight, const view *bias, const view *out)
{
    enum { LEAST_POSITIONS = 96 };
    bool is_pointwise = c->groups == 1;
    for (const struct window_axis *it = c->window.axes; it < c->window.axes + SPATIAL_DIMS; it++)
        is_pointwise &= it->size == 1 && it->stride == 1 && it->before == 0 && it->after == 0;
    if (!is_pointwise || positions_in(out) != positions_in(input))
        return false;
    const view *matrix = plan_try_reshape(p, weight, weight->shape, 2);
    struct matmul matmul = {
        .out = flattened(p, out),
        .a = c->transposed ? plan_transpose(p, matrix) : matrix,
        .b = flattened(p, input),
        .addend = bias ? plan_unsqueeze(p, bias, 1) : NULL,
    };
    if (!matmul.out || !matmul.b || matmul.out->shape[2] < LEAST_POSITIONS)
        return false;
    plan_gemm(p, &matmul);
    return true;
}

void plan_convolve(struct plan *p, const struct convolution *c, const view *input,
                   const view *weight, const view *bias, const view *out)
{
    if (view_count(out) == 0)
        return;
    if (view_count(input) == 0) {
        if (bias)
            plan_copy(p, plan_move_dim(p, out, 1, out->rank - 1), bias);
        else
            plan_fill(p, out, 0);
        return;
    }
    if (try_matrix_product(p, c, input, weight, bias, out))
        return;
    const view *weights = grouped(p, c, weight, 0);
    struct step step = {
        ENGINE_CONVOLUTION,
        c->transposed ? CONVOLUTION_TRANSPOSED : CONVOLUTION_FORWARD,
        .out = {grouped(p, c, out, 1)},
        .in = {grouped(p, c, input, 1), c->transposed ? plan_move_dim(p, weights, 1, 2) : weights,
               bias ? grouped(p, c, bias, 0) : NULL},
    };
    add_step(p, c, step, c->transposed ? input : out, weight);
}

/* Few weights make few chunks, so their sums are cut into parts. Only shapes may decide that. */
static int64_t count_parts(const view *weights, int64_t positions)
{
    enum { ENOUGH_CHUNKS = 16, LEAST_POSITIONS = 512, ROWS = 288, OUTPUTS = 64, GROUPS = 16 };
    int64_t groups = weights->shape[0];
    int64_t outputs = weights->shape[1];
    int64_t chunks = (outputs < GROUPS / 2 ? ceil_div(groups, GROUPS) : groups) *
                     ceil_div(outputs, OUTPUTS) *
                     ceil_div(shape_count(weights->shape + 2, GROUPED_RANK - 2), ROWS);
    int64_t parts = 1;
    while (parts * chunks < ENOUGH_CHUNKS && 2 * parts * LEAST_POSITIONS <= positions)
        parts *= 2;
    return parts;
}

void plan_correlate(struct plan *p, const struct convolution *c, const view *image,
                    const view *windows, const view *grad_weight)
{
    if (view_count(image) == 0 || view_count(windows) == 0) {
        plan_fill(p, grad_weight, 0);
        return;
    }
    const view *weights = grouped(p, c, grad_weight, 0);
    const view *total = plan_unsqueeze(p, weights, 0);
    view model = *total;
    model.shape[0] = count_parts(weights, positions_in(windows));
    const view *parts =
        model.shape[0] > 1 ? plan_temp_like(p, arithmetic_for(image), &model) : total;
    struct step step = {
        ENGINE_CONVOLUTION,
        CONVOLUTION_WEIGHT_GRADIENT,
        .out = {parts},
        .in = {grouped(p, c, image, 1), grouped(p, c, windows, 1)},
    };
    add_step(p, c, step, windows, grad_weight);
    if (parts != total)
        plan_reduce(p, REDUCE_SUM, total, parts, one_dim(0));
}
