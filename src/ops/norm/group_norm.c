#include "ops/norm/group_norm.h"

#include "ops/norm/channels.h"

static struct channels_attributes expect_groups(struct plan *p, const view *x, int64_t batches,
                                                int64_t channels, int64_t pixels, int64_t groups,
                                                const view *mean, const view *rstd)
{
    struct channels_attributes attributes = {.dtype = x->dtype};
    expect_dtype_in(p, x, ALL_FLOATS);
    expect_channels_first(p, x);
    expect_range(p, "N", batches, 0, INT64_MAX);
    expect_range(p, "C", channels, 0, INT64_MAX);
    expect_range(p, "HxW", pixels, 0, INT64_MAX);
    if (!expect_range(p, "group", groups, 1, INT32_MAX))
        return attributes;

    int64_t count;
    int64_t statistics;
    if (channels % groups != 0)
        plan_refuse(p, "C is %ld, which is no multiple of group, %ld", channels, groups);
    if (__builtin_mul_overflow(batches, groups, &statistics) ||
        __builtin_mul_overflow(batches, channels, &count) ||
        __builtin_mul_overflow(count, pixels, &count) || count != view_count(x))
        plan_refuse(p, "%s is %s, but N, C and HxW are %ld, %ld and %ld", x->name,
                    shape_text(x).chars, batches, channels, pixels);
    EXPECT_PARAMETERS(p, x, statistics, mean, rstd);
    attributes.shape = (struct channels_shape){batches, 1, channels, pixels, channels / groups};
    return attributes;
}

void plan_group_norm(struct plan *p, const view *self, const view *gamma, const view *beta,
                     int64_t batches, int64_t channels, int64_t pixels, int64_t groups, double eps,
                     const view *out, const view *mean, const view *rstd)
{
    /* Paddle passes an int, which leaves the upper half of the register undefined. */
    groups = (int32_t)groups;
    struct channels_call call = {
        CHANNELS_NORMALIZE,
        expect_groups(p, self, batches, channels, pixels, groups, mean, rstd),
        .in = {[CHANNELS_X] = self, [CHANNELS_WEIGHT] = gamma, [CHANNELS_BIAS] = beta},
        .out = {[CHANNELS_RESULT] = out},
    };
    /* ggml's buffers for the statistics are too small, and it never reads them. */
    if (!plan_discard_if_overlapping(p, mean, rstd)) {
        call.out[CHANNELS_MEAN_OUT] = mean;
        call.out[CHANNELS_INVSTD_OUT] = rstd;
    }
    call.attributes.epsilon = eps;
    expect_like(p, out, self);
    EXPECT_PARAMETERS(p, self, channels, gamma, beta);
    plan_channels(p, &call);
}

void plan_group_norm_backward(struct plan *p, const view *grad_output, const view *input,
                              const view *mean, const view *rstd, const view *gamma,
                              int64_t batches, int64_t channels, int64_t pixels, int64_t groups,
                              const int_list *output_mask, const view *grad_input,
                              const view *grad_gamma, const view *grad_beta)
{
    if (!expect_count(p, output_mask, 3))
        return;
    grad_input = wanted_output(p, output_mask->items[0], grad_input, "gradInput");
    grad_gamma = wanted_output(p, output_mask->items[1], grad_gamma, "gradGamma");
    grad_beta = wanted_output(p, output_mask->items[2], grad_beta, "gradBeta");
    struct channels_call call = {
        CHANNELS_BACKWARD,
        expect_groups(p, input, batches, channels, pixels, groups, mean, rstd),
        .in = {[CHANNELS_X] = input,
               [CHANNELS_DY] = grad_output,
               [CHANNELS_WEIGHT] = gamma,
               [CHANNELS_MEAN] = mean,
               [CHANNELS_SPREAD] = rstd},
        .out = {[CHANNELS_RESULT] = grad_input,
                [CHANNELS_GRAD_WEIGHT] = grad_gamma,
                [CHANNELS_GRAD_BIAS] = grad_beta},
    };
    expect_like(p, grad_output, input);
    expect_like(p, grad_input, input);
    EXPECT_PARAMETERS(p, input, channels, gamma, grad_gamma, grad_beta);
    if (grad_input || grad_gamma || grad_beta)
        plan_channels(p, &call);
}
