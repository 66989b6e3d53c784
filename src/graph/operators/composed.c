/* Operators that are a few maps, which become one pass. */
#include "graph/operators/composed.h"

#include <math.h>

void expect_sgd(struct plan *p, const struct sgd *sgd)
{
    if (!(sgd->weight_decay >= 0))
        plan_refuse(p, "attribute weight_decay is %g, but must be at least 0",
                    isnan(sgd->weight_decay) ? NAN : sgd->weight_decay);
    if (sgd->nesterov && sgd->dampening != 0)
        plan_refuse(p, "attribute dampening is %g, but must be 0 with nesterov", sgd->dampening);
    expect_agreeing(p, sgd->gradient, sgd->parameters);
    expect_agreeing(p, sgd->accum, sgd->parameters);
    expect_agreeing(p, sgd->stat, sgd->parameters);
    expect_single(p, sgd->learning_rate);
    expect_single(p, sgd->momentum);
}

/* In float64, because a product may overflow float32 on the way to a result that does not. */
void lower_sgd(struct plan *p, const struct sgd *sgd, const view *parameters, const view *accum,
               const view *stat)
{
    const view *zero = plan_real(p, 0);
    const view *momentum = lower_single(p, sgd->momentum);
    const view *rate = lower_single(p, sgd->learning_rate);
    const view *has_momentum = lower_map(p, MAP_LESS, F32, momentum, VIEWS(zero, momentum));
    const view *descent = lower_map(p, MAP_NEG, F64, rate, VIEWS(rate));

    const view *like = parameters;
    const view *gradient = lower_map(p, MAP_COPY, F64, like, VIEWS(sgd->gradient));
    if (sgd->weight_decay > 0)
        gradient = lower_map(p, MAP_ADD_SCALED, F64, like,
                             VIEWS(gradient, sgd->parameters, plan_real(p, sgd->weight_decay)));
    const view *is_first = lower_map(p, MAP_LESS, stat->dtype, like, VIEWS(zero, sgd->stat));
    const view *damped =
        lower_map(p, MAP_MUL, F64, like, VIEWS(gradient, plan_real(p, 1.0 - sgd->dampening)));
    const view *running =
        lower_map(p, MAP_ADD_SCALED, F64, like, VIEWS(damped, sgd->accum, momentum));
    running = lower_map(p, MAP_WHERE, F64, like, VIEWS(is_first, gradient, running));
    const view *step = running;
    if (sgd->nesterov)
        step = lower_map(p, MAP_ADD_SCALED, F64, like, VIEWS(gradient, running, momentum));
    step = lower_map(p, MAP_WHERE, F64, like, VIEWS(has_momentum, step, gradient));

    plan_map_step(p, MAP_ADD_SCALED, F64, parameters, VIEWS(sgd->parameters, step, descent));
    plan_map_step(p, MAP_WHERE, accum->dtype, accum, VIEWS(has_momentum, running, sgd->accum));
    const view *resets = lower_map(p, MAP_AND, BOOL, like, VIEWS(is_first, has_momentum));
    plan_map_step(p, MAP_WHERE, stat->dtype, stat, VIEWS(resets, zero, sgd->stat));
}

void expect_boxes(struct plan *p, const view *boxes, const view *sizes, bool reversed)
{
    if (expect_known_rank(p, sizes, 2, 2) && sizes->shape[1] >= 0 && sizes->shape[1] < 2)
        plan_refuse(p, "%s is %s, but each row needs a height and a width", sizes->name,
                    extents_text(sizes).chars);
    if (!expect_known_rank(p, boxes, 3, 3))
        return;
    expect_extent(p, boxes, reversed ? 1 : 2, 4, "the coordinates of a box");
    expect_extent(p, sizes, 0, boxes->shape[0], "the batch size of boxes");
}

void lower_normalize_boxes(struct plan *p, const view *boxes, const view *sizes, bool reversed,
                           const view *y)
{
    if (reversed) {
        boxes = plan_move_dim(p, boxes, 1, 2);
        y = plan_move_dim(p, y, 1, 2);
    }
    /* Two corners of two coordinates. Splitting a dimension never needs a copy. */
    const int64_t corners[] = {boxes->shape[0], boxes->shape[1], 2, 2};
    const view *divisors =
        plan_reshape(p, plan_slice(p, sizes, 1, 0, 2, 1), (int64_t[]){corners[0], 1, 1, 2}, 4);
    plan_map_step(p, MAP_DIV, F32, plan_reshape(p, y, corners, 4),
                  VIEWS(plan_reshape(p, boxes, corners, 4), divisors));
}
