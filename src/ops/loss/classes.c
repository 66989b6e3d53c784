#include "ops/loss/classes.h"

#include "plan/reduce.h"

enum { CLASS_NUMBERS = INDEX_DTYPES | SET(U8) };
/* A miss in the cache for each position takes as long as this much arithmetic. */
enum { FLOPS_PER_POSITION = 256 };

/* ---- Negative log likelihood ---- */

/* [C] and [N, C] as [N, C, H, W]. */
static const view *as_images(struct plan *p, const view *scores)
{
    scores = scores->rank == 1 ? plan_unsqueeze(p, scores, 0) : scores;
    while (scores->rank < 4)
        scores = plan_unsqueeze(p, scores, scores->rank);
    return scores;
}

/* `losses` is the forward result or its gradient. */
static bool expect_nll(struct plan *p, const struct nll *nll, const view *losses)
{
    const view *self = nll->self;
    expect_reduction(p, nll->reduction);
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_dtype_in(p, nll->target, CLASS_NUMBERS);
    expect_dtype_in(p, nll->weight, ALL_FLOATS);
    expect_dtype_in(p, losses, ALL_FLOATS);
    expect_dtype_in(p, nll->total_weight, ALL_FLOATS);
    expect_one_element(p, nll->total_weight);
    expect_channels_first(p, self);
    if (!expect_rank(p, self, nll->of_images ? 4 : 1, nll->of_images ? 4 : 2))
        return false;

    const int64_t *shape = as_images(p, self)->shape;
    if (self->rank == 1)
        expect_one_element(p, nll->target);
    else
        expect_shape(p, nll->target, (int64_t[]){shape[0], shape[2], shape[3]}, self->rank - 1);
    expect_shape(p, nll->weight, &shape[1], 1);
    if (nll->reduction == REDUCTION_NONE && self->rank > 1)
        return expect_same_shape(p, losses, nll->target);
    return expect_one_element(p, losses);
}

static struct step nll_step(struct plan *p, enum loss_op op, const struct nll *nll,
                            const view *scores, const struct nll_attributes *attributes)
{
    struct step step = {ENGINE_LOSS, (int)op, .partial = true, .attributes = attributes};
    step.flops = min_i64(view_count(nll->target), INT32_MAX) * FLOPS_PER_POSITION;
    step.in[LOSS_X] = as_images(p, scores);
    step.in[LOSS_TARGET] = plan_dense_as(p, nll->target, I64);
    step.in[LOSS_WEIGHT] = nll->weight->dtype == scores->dtype
                               ? nll->weight
                               : plan_dense_as(p, nll->weight, scores->dtype);
    return step;
}

void plan_nll(struct plan *p, const struct nll *nll, const view *out)
{
    expect_nll(p, nll, out);
    expect_same_dtype(p, out, nll->self);
    if (!expect_same_dtype(p, nll->total_weight, nll->self))
        return;
    struct nll_attributes attributes = {nll->reduction, nll->ignored};
    /* One sample has a total weight even when it is not reduced. */
    if (nll->self->rank == 1 && nll->reduction == REDUCTION_NONE)
        attributes.reduction = REDUCTION_SUM;
    struct step step = nll_step(p, LOSS_NLL, nll, nll->self, &attributes);
    step.out[0] = plan_dense_for(p, out);
    step.out[NLL_TOTAL_WEIGHT_OUT] = nll->total_weight;
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, step.out[0]);
}

void plan_nll_gradient(struct plan *p, const struct nll *nll, const view *gradient, const view *out)
{
    expect_nll(p, nll, gradient);
    if (!expect_like(p, out, nll->self))
        return;
    struct nll_attributes attributes = {nll->reduction, nll->ignored};
    struct step step = nll_step(p, LOSS_NLL_GRAD, nll, out, &attributes);
    step.in[LOSS_GRADIENT] = plan_dense_as(p, gradient, out->dtype);
    step.in[NLL_TOTAL_WEIGHT] = nll->reduction == REDUCTION_MEAN ? nll->total_weight : NULL;
    step.out[0] = step.in[LOSS_X];
    plan_fill(p, out, 0);
    plan_step(p, &step, sizeof attributes);
}

/* ---- Multilabel margin ---- */

void plan_multilabel_margin(struct plan *p, const view *self, const view *target, int64_t reduction,
                            const view *out, const view *is_target)
{
    expect_reduction(p, reduction);
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_rank(p, self, 0, 2);
    expect_dtype_in(p, target, INDEX_DTYPES);
    if (self->rank == 2 || target->rank == 2 || view_count(target) != view_count(self))
        expect_same_shape(p, target, self);
    if (self->rank > 0 && self->shape[self->rank - 1] == 0)
        plan_refuse(p, "self is %s, but must have a class", shape_text(self).chars);
    expect_same_dtype(p, out, self);
    expect_dtype_in(p, is_target, REALS);
    if (view_count(is_target) > 0 || view_count(target) > 0)
        expect_same_shape(p, is_target, target);
    int64_t rows = self->rank == 2 ? self->shape[0] : 1;
    bool each = reduction == REDUCTION_NONE && self->rank == 2;
    if (each ? !expect_shape(p, out, &rows, 1) : !expect_one_element(p, out))
        return;

    struct step step = {ENGINE_LOSS, LOSS_MULTILABEL};
    step.flops = min_i64(view_count(self), INT32_MAX) * FLOPS_PER_POSITION;
    step.in[LOSS_X] = plan_dense_as(p, self, dtype_promote(self->dtype, F32));
    step.in[LOSS_TARGET] = plan_dense_as(p, target, I64);
    step.out[0] = plan_temp(p, F64, &rows, 1);
    step.out[MULTILABEL_MARKS] = plan_temp_like(p, BOOL, target);
    plan_step(p, &step, 0);
    plan_copy(p, is_target, step.out[MULTILABEL_MARKS]);
    if (each)
        plan_copy(p, out, step.out[0]);
    else
        plan_reduce(p, reduction == REDUCTION_MEAN ? REDUCE_MEAN : REDUCE_SUM, out, step.out[0],
                    one_dim(0));
}
