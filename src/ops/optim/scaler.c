#include "ops/optim/scaler.h"

#include "ops/optim/update.h"

void plan_unscale(struct plan *p, const view_list *gradients, const view *found, const view *factor)
{
    expect_members(p, gradients);
    expect_number(p, found, ALL_FLOATS);
    expect_number(p, factor, ALL_FLOATS);
    for (int i = 0; i < gradients->count && plan_ok(p); i++) {
        const view *gradient = gradients->items[i];
        struct step step = {.op = OPTIMIZER_UNSCALE};
        step.in[UNSCALE_GRADIENT] = step.out[UNSCALE_GRADIENT] = gradient;
        step.in[UNSCALE_FOUND] = step.out[UNSCALE_FOUND] = found;
        step.in[UNSCALE_FACTOR] = factor;
        expect_dtype_in(p, gradient, ALL_FLOATS);
        plan_update(p, &step, 1, 0);
    }
}

void plan_update_scale(struct plan *p, const view *scale, const view *tracker, const view *found,
                       double growth, double backoff, int64_t interval, const view *new_scale,
                       const view *new_tracker)
{
    expect_number(p, scale, ALL_FLOATS);
    expect_number(p, tracker, INDEX_DTYPES);
    expect_number(p, found, ALL_FLOATS);
    expect_number(p, new_scale, SET(scale->dtype));
    expect_number(p, new_tracker, SET(tracker->dtype));

    struct scaler_attributes attributes = {growth, backoff, interval};
    struct step step = {
        ENGINE_OPTIMIZER,
        OPTIMIZER_UPDATE_SCALE,
        .in_place = true,
        .out = {[SCALER_SCALE] = new_scale, [SCALER_TRACKER] = new_tracker},
        .in = {[SCALER_SCALE] = scale, [SCALER_TRACKER] = tracker, [SCALER_FOUND] = found},
        .attributes = &attributes,
    };
    plan_step(p, &step, sizeof attributes);
}
