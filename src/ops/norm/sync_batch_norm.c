/* The pieces of batch norm, between which several devices exchange their statistics. */
#include "ops/norm/sync_batch_norm.h"

#include "ops/norm/channels.h"

void plan_batch_norm_stats(struct plan *p, const view *input, double eps, const view *mean,
                           const view *invstd)
{
    struct channels_call call = {
        CHANNELS_NORMALIZE, expect_batch(p, input), .in = {[CHANNELS_X] = input},
        .out = {[CHANNELS_MEAN_OUT] = mean, [CHANNELS_INVSTD_OUT] = invstd}};
    call.attributes.epsilon = eps;
    EXPECT_PARAMETERS(p, input, call.attributes.shape.channels, mean, invstd);
    plan_channels(p, &call);
}

/* These are the gradient's sums, for a gradient that is x itself and a mean of 0. */
void plan_batch_norm_reduce(struct plan *p, const view *x, const view *sum, const view *square_sum)
{
    struct channels_call call = {
        CHANNELS_BACKWARD, expect_batch(p, x), .in = {[CHANNELS_X] = x, [CHANNELS_DY] = x},
        .out = {[CHANNELS_SUM_DY] = sum, [CHANNELS_SUM_DY_XMU] = square_sum}};
    EXPECT_PARAMETERS(p, x, call.attributes.shape.channels, sum, square_sum);
    plan_channels(p, &call);
}

/* ---- Gathering ---- */

static void plan_gather(struct plan *p, enum channels_op op, const view *firsts,
                        const view *seconds, const view *counts, const view *running_mean,
                        const view *running_var, double momentum, double eps, const view *mean,
                        const view *invstd)
{
    expect_dtype_in(p, firsts, ALL_FLOATS);
    expect_rank(p, firsts, 2, 2);
    expect_like(p, seconds, firsts);
    if (!expect_dtype_in(p, counts, REAL_NUMBERS))
        return;
    int64_t devices = firsts->shape[0];
    int64_t channels = firsts->shape[1];
    if (view_count(counts) != devices)
        plan_refuse(p, "%s is %s, but needs one element for each row of %s, which is %s",
                    counts->name, shape_text(counts).chars, firsts->name, shape_text(firsts).chars);
    EXPECT_PARAMETERS(p, firsts, channels, running_mean, running_var, mean, invstd);

    struct channels_call call = {
        op,
        {firsts->dtype, {1, devices, channels, 1, 1}, .epsilon = eps, .momentum = momentum},
        .in = {[CHANNELS_MEAN] = firsts, [CHANNELS_SPREAD] = seconds, [CHANNELS_COUNTS] = counts},
        .out = {[CHANNELS_MEAN_OUT] = mean,
                [CHANNELS_INVSTD_OUT] = invstd,
                [CHANNELS_RUNNING_MEAN] = running_mean,
                [CHANNELS_RUNNING_VAR] = running_var},
    };
    plan_channels(p, &call);
}

void plan_gather_moments(struct plan *p, const view *input, const view *means, const view *invstds,
                         const view *running_mean, const view *running_var, double momentum,
                         double eps, const view *counts, const view *mean, const view *invstd)
{
    int64_t channels = expect_batch(p, input).shape.channels;
    if (expect_rank(p, means, 2, 2) && means->shape[1] != channels)
        plan_refuse(p, "mean is %s, but input has %ld channels", shape_text(means).chars, channels);
    plan_gather(p, CHANNELS_GATHER_MOMENTS, means, invstds, counts, running_mean, running_var,
                momentum, eps, mean, invstd);
}

void plan_gather_sums(struct plan *p, const view *sums, const view *square_sums, const view *counts,
                      const view *running_mean, const view *running_var, double momentum,
                      double eps, const view *mean, const view *invstd)
{
    plan_gather(p, CHANNELS_GATHER_SUMS, sums, square_sums, counts, running_mean, running_var,
                momentum, eps, mean, invstd);
}

/* ---- With the gathered statistics ---- */

void plan_batch_norm_elemt(struct plan *p, const view *input, const view *weight, const view *bias,
                           const view *mean, const view *invstd, double eps, const view *out)
{
    (void)eps;
    struct channels_call call = {
        CHANNELS_APPLY,
        expect_batch(p, input),
        .in = {[CHANNELS_X] = input,
               [CHANNELS_WEIGHT] = weight,
               [CHANNELS_BIAS] = bias,
               [CHANNELS_MEAN] = mean,
               [CHANNELS_SPREAD] = invstd},
        .out = {[CHANNELS_RESULT] = out},
    };
    expect_like(p, out, input);
    EXPECT_PARAMETERS(p, input, call.attributes.shape.channels, weight, bias, mean, invstd);
    plan_channels(p, &call);
}

static struct channels_call backward_call(struct plan *p, enum channels_op op,
                                          const view *grad_output, const view *input,
                                          const view *mean, const view *invstd, const view *weight)
{
    struct channels_call call = {
        op,
        expect_batch(p, input),
        .in = {[CHANNELS_X] = input,
               [CHANNELS_DY] = grad_output,
               [CHANNELS_WEIGHT] = weight,
               [CHANNELS_MEAN] = mean,
               [CHANNELS_SPREAD] = invstd},
    };
    expect_like(p, grad_output, input);
    EXPECT_PARAMETERS(p, input, call.attributes.shape.channels, mean, invstd, weight);
    return call;
}

void plan_batch_norm_reduce_backward(struct plan *p, const view *grad_output, const view *input,
                                     const view *mean, const view *invstd, const view *weight,
                                     bool for_input, bool for_weight, bool for_bias,
                                     const view *sum_dy, const view *sum_dy_xmu,
                                     const view *grad_weight, const view *grad_bias)
{
    struct channels_call call =
        backward_call(p, CHANNELS_BACKWARD, grad_output, input, mean, invstd, weight);
    call.out[CHANNELS_SUM_DY] = wanted_output(p, for_input, sum_dy, "sumDy");
    call.out[CHANNELS_SUM_DY_XMU] = wanted_output(p, for_input, sum_dy_xmu, "sumDyXmu");
    call.out[CHANNELS_GRAD_WEIGHT] = wanted_output(p, for_weight, grad_weight, "gradWeight");
    call.out[CHANNELS_GRAD_BIAS] = wanted_output(p, for_bias, grad_bias, "gradBias");
    expect_parameters(p, input, call.attributes.shape.channels, call.out, MAX_STEP_OUTPUTS);
    if (for_input || for_weight || for_bias)
        plan_channels(p, &call);
}

void plan_batch_norm_elemt_backward(struct plan *p, const view *grad_output, const view *input,
                                    const view *mean, const view *invstd, const view *weight,
                                    const view *sum_dy, const view *sum_dy_xmu, const view *count,
                                    const view *grad_input)
{
    struct channels_call call =
        backward_call(p, CHANNELS_BACKWARD_FROM_SUMS, grad_output, input, mean, invstd, weight);
    call.in[CHANNELS_SUM_DY_IN] = sum_dy;
    call.in[CHANNELS_SUM_DY_XMU_IN] = sum_dy_xmu;
    call.in[CHANNELS_COUNTS] = count;
    call.out[CHANNELS_RESULT] = grad_input;
    EXPECT_PARAMETERS(p, input, call.attributes.shape.channels, sum_dy, sum_dy_xmu);
    expect_dtype_in(p, count, REAL_NUMBERS);
    expect_like(p, grad_input, input);
    plan_channels(p, &call);
}
