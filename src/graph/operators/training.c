/* Layers, losses and optimisers that torch_npu sends by name. */
#include "graph/operators/training.h"

#include "ops/softmax/softmax.h"

/* ---- Softmax ---- */

enum { MASKED_SCORE = -10000 };

/* x · scale in float32, with the filler where the mask hides it. */
static void scale_and_mask(struct plan *p, const view *out, const view *x, const view *mask,
                           float scale, bool causal, double filler)
{
    if (!expect_broadcasts_to(p, mask, x))
        return;
    const view *hidden = causal ? plan_causal_mask(p, x) : mask;
    const view *scaled = lower_map(p, MAP_MUL, F32, x, VIEWS(x, plan_real(p, scale)));
    plan_map_step(p, MAP_WHERE, F32, out, VIEWS(hidden, plan_real(p, filler), scaled));
}

void lower_masked_softmax(struct plan *p, const view *x, const view *mask, float scale, bool causal,
                          const view *y)
{
    const view *scores = plan_temp_like(p, F32, x);
    const view *weights = y->dtype == F32 ? y : plan_temp_like(p, F32, x);
    scale_and_mask(p, scores, x, mask, scale, causal, MASKED_SCORE);
    plan_softmax(p, SOFTMAX, scores, -1, weights);
    plan_copy(p, y, weights);
}

void lower_masked_softmax_grad(struct plan *p, const view *y_grad, const view *y, const view *mask,
                               float scale, bool causal, const view *x_grad)
{
    const view *slopes = plan_temp_like(p, F32, y);
    plan_softmax_backward(p, SOFTMAX, plan_dense_as(p, y_grad, F32), plan_dense_as(p, y, F32), -1,
                          slopes);
    scale_and_mask(p, x_grad, slopes, mask, scale, causal, 0);
}

void infer_cross_entropy(struct plan *p, view *loss, const view *features, const view *labels)
{
    if (expect_agreeing(p, labels, features) && expect_known_rank(p, features, 2, 2))
        infer_reduced(p, loss, features, one_dim(1), false);
}

void lower_cross_entropy(struct plan *p, const view *features, const view *labels, const view *loss,
                         const view *backprop)
{
    const view *logs = plan_temp_like(p, F32, features);
    plan_softmax(p, LOG_SOFTMAX, plan_dense_as(p, features, F32), 1, logs);
    const view *terms = lower_map(p, MAP_MUL, F32, logs, VIEWS(logs, labels));
    plan_reduce(p, REDUCE_SUM, loss, lower_map(p, MAP_NEG, F32, terms, VIEWS(terms)), one_dim(1));
    const view *weights = lower_map(p, MAP_EXP, F32, logs, VIEWS(logs));
    plan_map_step(p, MAP_SUB, F32, backprop, VIEWS(weights, labels));
}

/* ---- Adam ---- */

static const view *number_of(struct plan *p, const view *v)
{
    return expect_single(p, v) ? lower_single(p, v) : v;
}

static const view *complement(struct plan *p, const view *number)
{
    return lower_map(p, MAP_SUB, F32, number, VIEWS(plan_real(p, 1), number));
}

/* rate · sqrt(1 - beta2_power) / (1 - beta1_power) */
static const view *corrected_rate(struct plan *p, const struct adam_arguments *a)
{
    const view *rate = number_of(p, a->rate);
    const view *first = complement(p, number_of(p, a->beta1_power));
    const view *second = complement(p, number_of(p, a->beta2_power));
    second = lower_map(p, MAP_SQRT, F32, rate, VIEWS(second));
    rate = lower_map(p, MAP_MUL, F32, rate, VIEWS(rate, second));
    return lower_map(p, MAP_DIV, F32, rate, VIEWS(rate, first));
}

/* Unlike AdamW's, its epsilon is added before the bias is corrected. */
void lower_adam(struct plan *p, const struct adam_arguments *a, bool nesterov,
                const view *parameter, const view *mean, const view *squares)
{
    const view *rate = corrected_rate(p, a);
    const view *share1 = complement(p, number_of(p, a->beta1));
    const view *share2 = complement(p, number_of(p, a->beta2));
    const view *epsilon = number_of(p, a->epsilon);

    const view *like = parameter;
    const view *square = lower_map(p, MAP_MUL, F32, like, VIEWS(a->gradient, a->gradient));
    const view *m = lower_map(p, MAP_LERP, F32, like, VIEWS(a->mean, a->gradient, share1));
    const view *v = lower_map(p, MAP_LERP, F32, like, VIEWS(a->squares, square, share2));
    const view *step =
        nesterov ? lower_map(p, MAP_LERP, F32, like, VIEWS(m, a->gradient, share1)) : m;
    const view *divisor = lower_map(p, MAP_SQRT, F32, like, VIEWS(v));
    divisor = lower_map(p, MAP_ADD, F32, like, VIEWS(divisor, epsilon));
    step = lower_map(p, MAP_DIV, F32, like, VIEWS(step, divisor));
    step = lower_map(p, MAP_MUL, F32, like, VIEWS(step, rate));
    plan_map_step(p, MAP_SUB, F32, parameter, VIEWS(a->parameter, step));
    plan_copy(p, mean, m);
    plan_copy(p, squares, v);
}

void lower_adamw(struct plan *p, struct adam_arguments a, const view *parameter, const view *mean,
                 const view *squares)
{
    plan_copy(p, parameter, a.parameter);
    plan_copy(p, mean, a.mean);
    plan_copy(p, squares, a.squares);
    a.parameter = parameter;
    a.mean = mean;
    a.squares = squares;
    plan_adamw(p, &a);
}
