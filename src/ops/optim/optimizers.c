#include "ops/optim/optimizers.h"

void plan_adamw(struct plan *p, const struct adam_arguments *a)
{
    const view *peak =
        wanted_output(p, a->amsgrad, a->peak, a->steps ? "maxGradNormRef" : "maxGradNorm");
    expect_dtype_in(p, a->parameter, ALL_FLOATS);
    expect_like(p, a->mean, a->parameter);
    expect_like(p, a->squares, a->parameter);
    expect_like(p, peak, a->parameter);
    expect_dtype_in(p, a->gradient, a->parameter->dtype == F32 ? FLOATS : SET(a->parameter->dtype));
    expect_same_shape(p, a->gradient, a->parameter);

    struct adam_attributes attributes = {a->maximize};
    struct step step = {.op = OPTIMIZER_ADAMW, .attributes = &attributes};
    step.in[ADAM_PARAMETER] = step.out[ADAM_PARAMETER] = a->parameter;
    step.in[ADAM_MEAN] = step.out[ADAM_MEAN] = a->mean;
    step.in[ADAM_SQUARES] = step.out[ADAM_SQUARES] = a->squares;
    step.in[ADAM_PEAK] = peak;
    step.out[ADAM_PEAK] = a->steps ? peak : NULL;
    step.in[ADAM_GRADIENT] = a->gradient;
    step.in[ADAM_RATE] = a->rate;
    step.in[ADAM_DECAY] = a->decay;
    step.in[ADAM_BETA1] = a->beta1;
    step.in[ADAM_BETA2] = a->beta2;
    step.in[ADAM_EPSILON] = a->epsilon;
    step.in[ADAM_STEPS] = a->steps;
    step.in[ADAM_BETA1_POWER] = a->beta1_power;
    step.in[ADAM_BETA2_POWER] = a->beta2_power;
    for (int i = ADAM_TENSORS; i <= ADAM_BETA2_POWER; i++)
        expect_number(p, step.in[i], REAL_NUMBERS);
    plan_update(p, &step, ADAM_TENSORS, sizeof attributes);
}

void plan_sgd(struct plan *p, const view_list *parameters, const view_list *gradients,
              const view_list *velocities, const view *scale, bool is_first_step,
              const struct sgd_attributes *attributes)
{
    bool has_momentum = attributes->momentum != 0;
    expect_members(p, parameters);
    expect_parallel(p, gradients, parameters);
    if (has_momentum)
        expect_parallel(p, velocities, parameters);
    expect_number(p, scale, ALL_FLOATS);

    for (int i = 0; i < parameters->count && plan_ok(p); i++) {
        const view *parameter = parameters->items[i];
        const view *velocity = has_momentum ? velocities->items[i] : NULL;
        expect_dtype_in(p, parameter, ALL_FLOATS);
        expect_like(p, gradients->items[i], parameter);
        expect_like(p, velocity, parameter);

        struct step step = {.op = OPTIMIZER_SGD, .attributes = attributes};
        step.in[SGD_PARAMETER] = step.out[SGD_PARAMETER] = parameter;
        step.in[SGD_GRADIENT] = gradients->items[i];
        step.out[SGD_GRADIENT] = scale ? gradients->items[i] : NULL;
        step.in[SGD_VELOCITY] = is_first_step ? NULL : velocity;
        step.out[SGD_VELOCITY] = velocity;
        step.in[SGD_SCALE] = scale;
        plan_update(p, &step, SGD_TENSORS, sizeof *attributes);
    }
}
