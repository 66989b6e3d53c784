#include "ops/norm/channels.h"

bool expect_parameters(struct plan *p, const view *model, int64_t values, const view *const *views,
                       size_t count)
{
    for (const view *const *it = views; it < views + count; it++) {
        expect_dtype_in(p, *it, model->dtype == F64 ? ALL_FLOATS : FLOATS);
        if (*it && view_count(*it) != values)
            plan_refuse(p, "%s is %s, but needs %ld elements beside %s, which is %s", (*it)->name,
                        shape_text(*it).chars, values, model->name, shape_text(model).chars);
    }
    return plan_ok(p);
}

struct channels_attributes expect_batch(struct plan *p, const view *input)
{
    struct channels_attributes attributes = {input->dtype, .zero_if_constant = true};
    expect_channels_first(p, input);
    if (expect_dtype_in(p, input, ALL_FLOATS) && expect_rank(p, input, 2, MAX_RANK))
        attributes.shape = (struct channels_shape){
            1, input->shape[0], input->shape[1], shape_count(input->shape + 2, input->rank - 2), 1};
    return attributes;
}

static const view *arranged(struct plan *p, const view *v, bool channels_last)
{
    return v && channels_last ? plan_move_dim(p, v, 1, v->rank - 1) : v;
}

static bool lies_channels_last(struct plan *p, const view *x, const struct channels_shape *shape)
{
    return x && x->rank > 2 && x->shape[0] == shape->batches * shape->outer &&
           x->shape[1] == shape->channels && !view_is_dense(x) &&
           view_is_dense(arranged(p, x, true));
}

static bool is_running(const struct channels_call *call, int output)
{
    bool backward = call->op == CHANNELS_BACKWARD;
    return !backward && (output == CHANNELS_RUNNING_MEAN || output == CHANNELS_RUNNING_VAR);
}

static const view *statistic_for(struct plan *p, const struct channels_call *call, int output,
                                 enum dtype dtype)
{
    const view *v = call->out[output];
    if (!v || is_running(call, output))
        return plan_dense_as(p, v, dtype);
    return plan_dense_for_as(p, v, dtype);
}

void plan_channels(struct plan *p, const struct channels_call *call)
{
    struct channels_attributes attributes = call->attributes;
    struct channels_shape *shape = &attributes.shape;
    const view *x = call->in[CHANNELS_X];
    if (!plan_ok(p))
        return;
    if (x && view_count(x) == 0) {
        for (int i = CHANNELS_MEAN_OUT; i < MAX_STEP_OUTPUTS; i++)
            if (!is_running(call, i))
                plan_fill(p, call->out[i], 0);
        return;
    }

    bool channels_last = lies_channels_last(p, x, shape);
    if (channels_last) {
        shape->outer *= shape->inner;
        shape->inner = 1;
    }
    enum dtype wide = attributes.dtype == F64 ? F64 : F32;
    const view *result = arranged(p, call->out[CHANNELS_RESULT], channels_last);
    struct step step = {ENGINE_CHANNELS, (int)call->op, .attributes = &attributes};
    step.in[CHANNELS_X] = plan_dense(p, arranged(p, x, channels_last));
    step.in[CHANNELS_DY] = call->in[CHANNELS_DY] == x
                               ? step.in[CHANNELS_X]
                               : plan_dense(p, arranged(p, call->in[CHANNELS_DY], channels_last));
    for (int i = CHANNELS_WEIGHT; i <= CHANNELS_COUNTS; i++)
        step.in[i] = plan_dense_as(p, call->in[i], i == CHANNELS_COUNTS ? F64 : wide);

    /* Only the result may take the place of an input, and only that of X or DY. */
    step.in_place = x && view_count(x) > shape->batches * shape->channels;
    for (int i = CHANNELS_MEAN_OUT; i < MAX_STEP_OUTPUTS; i++) {
        step.out[i] = statistic_for(p, call, i, wide);
        step.in_place = step.in_place && (!step.out[i] || step.out[i] != call->out[i]);
    }
    step.out[CHANNELS_RESULT] = plan_dense_for(p, result);
    if (x) {
        int64_t scratch = channels_scratch_count(call->op, shape);
        step.out[CHANNELS_SCRATCH] = plan_temp(p, F64, &scratch, 1);
    }
    plan_step(p, &step, sizeof attributes);

    plan_copy(p, result, step.out[CHANNELS_RESULT]);
    for (int i = CHANNELS_MEAN_OUT; i < MAX_STEP_OUTPUTS; i++)
        plan_copy(p, call->out[i], step.out[i]);
}
