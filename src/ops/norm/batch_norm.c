#include "ops/norm/batch_norm.h"

#include "ops/norm/channels.h"

static void use_running(struct plan *p, struct channels_call *call, const view *mean,
                        const view *variance)
{
    expect_present(p, mean, "runningMean");
    expect_present(p, variance, "runningVar");
    call->in[CHANNELS_MEAN] = mean;
    call->in[CHANNELS_SPREAD] = variance;
    call->attributes.spread_is_variance = true;
    call->attributes.zero_if_constant = false;
}

/* PyTorch's CPU inference leaves the saved statistics empty, and its GPU inference fills them. */
void plan_batch_norm(struct plan *p, const view *input, const view *weight, const view *bias,
                     const view *running_mean, const view *running_var, bool training,
                     double momentum, double eps, const view *out, const view *save_mean,
                     const view *save_invstd)
{
    struct channels_call call = {
        training ? CHANNELS_NORMALIZE : CHANNELS_APPLY,
        expect_batch(p, input),
        .in = {[CHANNELS_X] = input, [CHANNELS_WEIGHT] = weight, [CHANNELS_BIAS] = bias},
        .out = {[CHANNELS_RESULT] = out,
                [CHANNELS_MEAN_OUT] = training ? save_mean : unless_empty(save_mean),
                [CHANNELS_INVSTD_OUT] = training ? save_invstd : unless_empty(save_invstd)},
    };
    call.attributes.epsilon = eps;
    call.attributes.momentum = momentum;
    expect_like(p, out, input);
    EXPECT_PARAMETERS(p, input, call.attributes.shape.channels, weight, bias, running_mean,
                      running_var, call.out[CHANNELS_MEAN_OUT], call.out[CHANNELS_INVSTD_OUT]);
    if (training) {
        call.out[CHANNELS_RUNNING_MEAN] = running_mean;
        call.out[CHANNELS_RUNNING_VAR] = running_var;
    } else {
        use_running(p, &call, running_mean, running_var);
    }
    plan_channels(p, &call);
}

void plan_batch_norm_backward(struct plan *p, const view *grad_output, const view *input,
                              const view *weight, const view *running_mean, const view *running_var,
                              const view *save_mean, const view *save_invstd, bool training,
                              double eps, const int_list *output_mask, const view *grad_input,
                              const view *grad_weight, const view *grad_bias)
{
    struct channels_call call = {
        CHANNELS_BACKWARD,
        expect_batch(p, input),
        .in = {[CHANNELS_X] = input, [CHANNELS_DY] = grad_output, [CHANNELS_WEIGHT] = weight},
    };
    call.attributes.epsilon = eps;
    if (!expect_count(p, output_mask, 3))
        return;
    grad_input = wanted_output(p, output_mask->items[0], grad_input, "gradInput");
    grad_weight = wanted_output(p, output_mask->items[1], grad_weight, "gradWeight");
    grad_bias = wanted_output(p, output_mask->items[2], grad_bias, "gradBias");
    if (training) {
        expect_present(p, save_mean, "saveMean");
        expect_present(p, save_invstd, "saveInvstd");
        call.in[CHANNELS_MEAN] = save_mean;
        call.in[CHANNELS_SPREAD] = save_invstd;
    } else {
        use_running(p, &call, running_mean, running_var);
    }
    expect_like(p, grad_output, input);
    expect_like(p, grad_input, input);
    EXPECT_PARAMETERS(p, input, call.attributes.shape.channels, weight, call.in[CHANNELS_MEAN],
                      call.in[CHANNELS_SPREAD], grad_weight, grad_bias);

    call.out[CHANNELS_RESULT] = training ? grad_input : NULL;
    call.out[CHANNELS_GRAD_WEIGHT] = grad_weight;
    call.out[CHANNELS_GRAD_BIAS] = grad_bias;
    if (call.out[CHANNELS_RESULT] || grad_weight || grad_bias)
        plan_channels(p, &call);
    if (training || !grad_input)
        return;

    /* With fixed statistics, the input's gradient is only the output's, scaled. */
    plan_channels(p, &(struct channels_call){CHANNELS_APPLY, call.attributes,
                                             .in = {[CHANNELS_X] = grad_output,
                                                    [CHANNELS_WEIGHT] = weight,
                                                    [CHANNELS_SPREAD] = running_var},
                                             .out = {[CHANNELS_RESULT] = grad_input}});
}
