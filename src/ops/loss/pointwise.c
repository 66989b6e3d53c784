#include "ops/loss/pointwise.h"

#include <float.h>

#include "plan/reduce.h"

/* For a formula with a logarithm or two. */
enum { FLOPS_PER_POINT = 32 };

bool expect_reduction(struct plan *p, int64_t reduction)
{
    if (reduction >= REDUCTION_NONE && reduction <= REDUCTION_SUM)
        return plan_ok(p);
    return plan_refuse(p, "reduction is %ld, but must be 0 (none), 1 (mean) or 2 (sum)", reduction);
}

/* Widens the shape of `whole`, which is no tensor but only a shape, so that v broadcasts to it. */
static void include_shape(struct plan *p, view *whole, const view *v)
{
    view joint = *whole;
    joint.name = "the loss";
    widen_shape(&joint, v);
    int64_t count = 1;
    for (int dim = 0; dim < joint.rank; dim++)
        if (__builtin_mul_overflow(count, joint.shape[dim], &count))
            plan_refuse(p, "%s broadcasts to more elements than any memory holds", v->name);
    if (expect_broadcasts_to(p, v, &joint))
        *whole = joint;
}

/* Checks the arguments, and gives the shape of the terms. */
static view shape_of_terms(struct plan *p, const struct loss *loss, const view *out)
{
    expect_reduction(p, loss->reduction);
    if (!(loss->beta >= 0))
        plan_refuse(p, "beta is %g, but must be at least 0", loss->beta);
    expect_dtype_in(p, loss->self, dtype_in(loss->target->dtype, ALL_FLOATS) ? REALS : ALL_FLOATS);
    expect_dtype_in(p, loss->target, REALS);
    expect_dtype_in(p, out, ALL_FLOATS);

    view terms = *loss->self;
    include_shape(p, &terms, loss->target);
    const view *weights[] = {loss->weight, loss->positive_weight};
    for (size_t i = 0; i < COUNT_OF(weights); i++) {
        expect_dtype_in(p, weights[i], REALS);
        expect_broadcasts_to(p, weights[i], &terms);
    }
    return terms;
}

/* Dense in the shape of the terms, or a single element. */
static const view *plan_operand(struct plan *p, const view *v, const view *terms)
{
    if (!v || view_count(v) == 1)
        return v;
    bool repeats_one = view_count(v) > 0;
    for (int dim = 0; dim < v->rank; dim++)
        repeats_one = repeats_one && v->strides[dim] == 0;
    while (repeats_one && v->rank > 0)
        v = plan_select(p, v, 0, 0);
    return repeats_one ? v : plan_dense(p, plan_expand(p, v, terms->shape, terms->rank));
}

/* Without its square part, the smooth loss is the absolute one. */
static enum loss_op formula_of(const struct loss *loss)
{
    if (loss->op == LOSS_SMOOTH && loss->beta < FLT_MIN)
        return LOSS_ABSOLUTE;
    return loss->op == LOSS_SMOOTH_GRAD && loss->beta < FLT_MIN ? LOSS_ABSOLUTE_GRAD : loss->op;
}

static void plan_terms(struct plan *p, const struct loss *loss, const view *gradient,
                       const view *terms, struct pointwise_attributes attributes, const view *out)
{
    if (!plan_ok(p))
        return;
    struct step step = {ENGINE_LOSS, (int)formula_of(loss), .in_place = true,
                        .out = {plan_dense_for(p, out)}, .attributes = &attributes};
    const view *inputs[POINTWISE_INPUTS] = {
        [LOSS_X] = loss->self,
        [LOSS_TARGET] = loss->target,
        [LOSS_GRADIENT] = gradient,
        [LOSS_WEIGHT] = loss->weight,
        [LOSS_POSITIVE_WEIGHT] = loss->positive_weight,
    };
    attributes.dtype = lane_dtype(out);
    attributes.count = view_count(terms);
    attributes.beta = loss->beta;
    for (int i = 0; i < POINTWISE_INPUTS; i++) {
        step.in[i] = plan_operand(p, inputs[i], terms);
        attributes.dtype = inputs[i] && inputs[i]->dtype == F64 ? F64 : attributes.dtype;
    }
    if (loss->op >= LOSS_SOFT_MARGIN)
        step.flops = min_i64(attributes.count, INT32_MAX) * FLOPS_PER_POINT;
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, step.out[0]);
}

static double divisor_of(const struct loss *loss, const view *terms)
{
    return loss->reduction == REDUCTION_MEAN ? (double)view_count(terms) : 1;
}

void plan_loss(struct plan *p, const struct loss *loss, const view *out)
{
    view terms = shape_of_terms(p, loss, out);
    struct pointwise_attributes attributes = {.sums = loss->reduction != REDUCTION_NONE,
                                              .divisor = divisor_of(loss, &terms)};
    if (attributes.sums)
        expect_one_element(p, out);
    else
        expect_same_shape(p, out, &terms);
    plan_terms(p, loss, NULL, &terms, attributes, out);
}

void plan_loss_gradient(struct plan *p, const struct loss *loss, const view *gradient,
                        const view *out)
{
    view terms = shape_of_terms(p, loss, out);
    struct pointwise_attributes attributes = {.divisor = divisor_of(loss, &terms)};
    expect_dtype_in(p, gradient, REALS);
    /* A reduced loss may have been given a dimension, which its terms do not get. */
    if (view_count(gradient) != 1 || gradient->rank <= out->rank)
        include_shape(p, &terms, gradient);
    if (!expect_broadcasts_to(p, out, &terms))
        return;

    if (same_shape(out, &terms)) {
        plan_terms(p, loss, gradient, &terms, attributes, out);
        return;
    }
    const view *each = plan_temp_like(p, dtype_promote(out->dtype, F32), &terms);
    plan_terms(p, loss, gradient, &terms, attributes, each);
    plan_sum_to(p, out, each);
}
