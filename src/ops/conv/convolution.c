#include "ops/conv/convolution.h"

#include "ops/conv/steps.h"
#include "ops/matmul/matmul.h"
#include "plan/reduce.h"

/* The padding is top, bottom, left and right. */
static struct window expect_uneven_window(struct plan *p, const int_list *stride,
                                          const int_list *padding, const int_list *dilation)
{
    const int64_t *pads = padding->items;
    int_list before = {padding->name, 2, (int64_t[]){pads[0], pads[2]}};
    int_list after = {padding->name, 2, (int64_t[]){pads[1], pads[3]}};
    struct window window = expect_window(p, 2, NULL, stride, &before, dilation);
    int64_t afters[SPATIAL_DIMS] = {0};
    expect_per_axis(p, &after, 2, 0, afters);
    for (int i = 0; i < SPATIAL_DIMS; i++)
        window.axes[i].after = afters[i];
    return window;
}

struct convolution plan_convolution_options(struct plan *p, const view *weight,
                                            const int_list *stride, const int_list *padding,
                                            const int_list *dilation, bool transposed,
                                            const int_list *output_padding, int64_t groups,
                                            int8_t cube_math_type)
{
    /* Paddle passes an int, which leaves the upper half of the register undefined. */
    struct convolution c = {.groups = (int32_t)groups, .transposed = transposed};
    expect_cube_math_type(p, cube_math_type);
    if (!expect_rank(p, weight, 3, 2 + SPATIAL_DIMS))
        return c;
    if (weight->rank == 4 && padding->count == 4 && !transposed)
        c.window = expect_uneven_window(p, stride, padding, dilation);
    else
        c.window = expect_window(p, weight->rank - 2, NULL, stride, padding, dilation);
    if (transposed && output_padding->count > 0)
        expect_per_axis(p, output_padding, c.window.dims, 0, c.output_padding);
    return c;
}

/* ---- Checks ---- */

/* Floats mix freely. */
static bool expect_dtype_beside(struct plan *p, const view *v, const view *input)
{
    return expect_dtype_in(p, v, dtype_in(input->dtype, FLOATS) ? FLOATS : SET(input->dtype));
}

static bool expect_weight(struct plan *p, const view *input, const view *weight,
                          struct convolution *c)
{
    int rank = c->window.dims + 2;
    expect_dtype_in(p, input, ALL_FLOATS | SET(I64));
    expect_dtype_beside(p, weight, input);
    expect_channels_first(p, input);
    expect_channels_first(p, weight);
    expect_rank(p, weight, rank, rank);
    expect_rank(p, input, rank, rank);
    if (!expect_range(p, "groups", c->groups, 1, INT32_MAX))
        return false;
    if (weight->shape[0] % c->groups != 0)
        return plan_refuse(p, "%s is %s, whose first extent is no multiple of groups, %ld",
                           weight->name, shape_text(weight).chars, c->groups);
    for (int dim = 1; dim < rank; dim++) {
        if (weight->shape[dim] > INT32_MAX || (dim > 1 && weight->shape[dim] == 0))
            return plan_refuse(p, "%s is %s, but its extent %d must be 1 to %d", weight->name,
                               shape_text(weight).chars, dim, INT32_MAX);
        if (dim > 1)
            c->window.axes[SPATIAL_DIMS - rank + dim].size = weight->shape[dim];
    }
    int64_t channels = c->transposed ? weight->shape[0] : weight->shape[1] * c->groups;
    if (input->shape[1] != channels)
        return plan_refuse(p, "%s has %ld channels, but %s, which is %s in %ld groups, takes %ld",
                           input->name, input->shape[1], weight->name, shape_text(weight).chars,
                           c->groups, channels);
    return true;
}

static bool expect_transposed_extents(struct plan *p, const struct convolution *c, view *image)
{
    for (int dim = 2; dim < image->rank; dim++) {
        int i = SPATIAL_DIMS - image->rank + dim;
        const struct window_axis *axis = &c->window.axes[i];
        if (c->output_padding[i] >= max_i64(axis->stride, axis->dilation))
            return plan_refuse(
                p, "outputPadding has %ld, but must be below the stride or the dilation",
                c->output_padding[i]);
        int64_t rim = window_span(axis) + c->output_padding[i] - axis->before - axis->after;
        int64_t extent;
        if (__builtin_mul_overflow(image->shape[dim] - 1, axis->stride, &extent) ||
            __builtin_add_overflow(extent, rim, &extent) || extent < 0)
            return plan_refuse(
                p, "%s has an extent of %ld, which with this stride and padding gives no output",
                image->name, image->shape[dim]);
        image->shape[dim] = extent;
    }
    return true;
}

/* Completes the window. `result` is the output or its gradient. */
static bool expect_convolution(struct plan *p, const view *input, const view *weight,
                               struct convolution *c, const view *result)
{
    if (!plan_ok(p) || !expect_weight(p, input, weight, c))
        return false;
    view model = *input;
    model.shape[1] = c->transposed ? weight->shape[1] * c->groups : weight->shape[0];
    bool fits = c->transposed ? expect_transposed_extents(p, c, &model)
                              : expect_windows_fit(p, &c->window, false, input->name, model.shape,
                                                   model.rank);
    return fits && expect_dtype_beside(p, result, input) && expect_channels_first(p, result) &&
           expect_shape(p, result, model.shape, model.rank);
}

static bool expect_bias(struct plan *p, const view *bias, const view *result)
{
    return expect_dtype_beside(p, bias, result) && expect_shape(p, bias, &result->shape[1], 1);
}

/* ---- Operators ---- */

void plan_convolution(struct plan *p, const view *input, const view *weight, const view *bias,
                      struct convolution convolution, const view *out)
{
    if (expect_convolution(p, input, weight, &convolution, out) && expect_bias(p, bias, out))
        plan_convolve(p, &convolution, input, weight, bias, out);
}

void plan_convolution_gradients(struct plan *p, const view *grad_output, const view *input,
                                const view *weight, struct convolution convolution,
                                const view *grad_input, const view *grad_weight,
                                const view *grad_bias)
{
    if (!expect_convolution(p, input, weight, &convolution, grad_output))
        return;
    expect_dtype_beside(p, grad_input, input);
    expect_same_shape(p, grad_input, input);
    expect_dtype_beside(p, grad_weight, input);
    expect_same_shape(p, grad_weight, weight);
    if (!expect_bias(p, grad_bias, grad_output))
        return;

    if (grad_bias)
        plan_reduce(p, REDUCE_SUM, grad_bias, grad_output, all_dims(grad_output) & ~one_dim(1));
    if (grad_weight && convolution.transposed)
        plan_correlate(p, &convolution, grad_output, input, grad_weight);
    else if (grad_weight)
        plan_correlate(p, &convolution, input, grad_output, grad_weight);
    convolution.transposed = !convolution.transposed;
    if (grad_input)
        plan_convolve(p, &convolution, grad_output, weight, NULL, grad_input);
}

void plan_convolution_backward(struct plan *p, const view *grad_output, const view *input,
                               const view *weight, struct convolution convolution,
                               const int_list *bias_sizes, const int_list *mask,
                               const view *grad_input, const view *grad_weight,
                               const view *grad_bias)
{
    if (!expect_count(p, mask, 3) || !expect_dtype_in(p, input, ALL_FLOATS))
        return;
    grad_input = wanted_output(p, mask->items[0], grad_input, "gradInput");
    grad_weight = wanted_output(p, mask->items[1], grad_weight, "gradWeight");
    grad_bias = wanted_output(p, mask->items[2], grad_bias, "gradBias");
    plan_convolution_gradients(p, grad_output, input, weight, convolution, grad_input, grad_weight,
                               grad_bias);
    /* PyTorch gives [0] for a layer without a bias. */
    int64_t stated = bias_sizes && bias_sizes->count > 0 ? bias_sizes->items[0] : 0;
    if (plan_ok(p) && grad_bias && stated != 0 && stated != grad_output->shape[1])
        plan_refuse(p, "%s is %s, but %s has %ld channels", bias_sizes->name,
                    text_of_ints(bias_sizes->items, bias_sizes->count).chars, grad_output->name,
                    grad_output->shape[1]);
}

void plan_depthwise_convolution(struct plan *p, const view *self, const view *weight,
                                const int_list *size, const view *bias, const int_list *stride,
                                const int_list *padding, const int_list *dilation, const view *out,
                                int8_t cube_math_type)
{
    struct convolution c = {.window = expect_window(p, 2, size, stride, padding, dilation)};
    expect_cube_math_type(p, cube_math_type);
    if (!expect_rank(p, self, 4, 4) || !expect_rank(p, weight, 4, 4))
        return;
    c.groups = self->shape[1];
    int64_t shape[] = {weight->shape[0], 1, c.window.axes[1].size, c.window.axes[2].size};
    expect_shape(p, weight, shape, 4);
    plan_convolution(p, self, weight, bias, c, out);
}

/* ---- Time, batch, channel ---- */

static const view *from_tbc(struct plan *p, const view *v)
{
    return plan_permute(p, v, (int[]){1, 2, 0});
}

static const view *from_tbc_weight(struct plan *p, const view *v)
{
    return plan_permute(p, v, (int[]){2, 1, 0});
}

/* Checks the shapes here, so that messages show them in the caller's order. */
static struct convolution expect_tbc(struct plan *p, const view *input, const view *weight,
                                     const view *bias, int64_t pad, const view *result)
{
    struct convolution c = {expect_window(p, 1, NULL, NULL, NULL, NULL), .groups = 1};
    c.window.axes[2].before = c.window.axes[2].after = pad;
    expect_range(p, "pad", pad, 0, INT32_MAX);
    expect_rank(p, input, 3, 3);
    if (!expect_rank(p, weight, 3, 3))
        return c;
    int64_t taps = weight->shape[0];
    int64_t outputs = weight->shape[2];
    expect_shape(p, weight, (int64_t[]){taps, input->shape[2], outputs}, 3);
    expect_shape(p, bias, &outputs, 1);
    int64_t length = max_i64(input->shape[0] + 2 * pad - taps + 1, 0);
    expect_shape(p, result, (int64_t[]){length, input->shape[1], outputs}, 3);
    return c;
}

void plan_tbc_convolution(struct plan *p, const view *self, const view *weight, const view *bias,
                          int64_t pad, const view *out, int8_t cube_math_type)
{
    struct convolution c = expect_tbc(p, self, weight, bias, pad, out);
    if (expect_cube_math_type(p, cube_math_type))
        plan_convolution(p, from_tbc(p, self), from_tbc_weight(p, weight), bias, c,
                         from_tbc(p, out));
}

void plan_tbc_convolution_backward(struct plan *p, const view *grad_output, const view *input,
                                   const view *weight, const view *bias, int64_t pad,
                                   int8_t cube_math_type, const view *grad_input,
                                   const view *grad_weight, const view *grad_bias)
{
    struct convolution c = expect_tbc(p, input, weight, bias, pad, grad_output);
    expect_cube_math_type(p, cube_math_type);
    if (expect_dtype_in(p, input, ALL_FLOATS) && expect_same_shape(p, grad_input, input) &&
        expect_same_shape(p, grad_weight, weight))
        plan_convolution_gradients(p, from_tbc(p, grad_output), from_tbc(p, input),
                                   from_tbc_weight(p, weight), c, from_tbc(p, grad_input),
                                   from_tbc_weight(p, grad_weight), grad_bias);
}
