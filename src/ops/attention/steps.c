/* From the description of a problem to steps. */
#include "ops/attention/problem.h"
#include "plan/reduce.h"

/* The backward pass is cut into about this many chunks, if the heads alone are fewer. */
enum { WANTED_CHUNKS = 8, LEAST_PART_ROWS = 256 };

static bool covers(const struct attention *a, enum side side, const view *v)
{
    int64_t covered = 0;
    for (int64_t i = 0; i < a->attributes->count; i++) {
        const struct attention_sequence *s = &a->attributes->sequences[i];
        covered += side == QUERIES ? s->query_length : s->key_length;
    }
    return covered == v->shape[BATCH] * v->shape[POSITION];
}

/* A temporary if the output's rows are not dense, and filled if sequences leave any out. */
static const view *prepare_output(struct plan *p, const struct attention *a, enum side side,
                                  const view *out, double filler)
{
    const view *result = plan_dense_rows_for(p, out);
    if (result && !covers(a, side, result))
        plan_fill(p, result, filler);
    return result;
}

static void add_step(struct plan *p, const struct attention *a, struct step *step, int products)
{
    static const enum attention_input rows[] = {ATTENTION_QUERY, ATTENTION_KEY, ATTENTION_VALUE};
    for (int i = 0; i < MAX_STEP_INPUTS; i++)
        step->in[i] = a->in[i];
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        step->in[rows[i]] = plan_dense_rows(p, a->in[rows[i]]);

    const view *query = a->in[ATTENTION_QUERY];
    int64_t value_width =
        step->out[step->op == ATTENTION_FORWARD ? ATTENTION_OUT : ATTENTION_VALUE_GRADIENT]
            ->shape[ELEMENT];
    expect_range(p, "the size of a query's head", query->shape[ELEMENT], 0, ATTENTION_MAX_WIDTH);
    expect_range(p, "the size of a value's head", value_width, 0, ATTENTION_MAX_WIDTH);

    double flops = 0;
    for (int64_t i = 0; i < a->attributes->count; i++) {
        const struct attention_sequence *s = &a->attributes->sequences[i];
        flops += (double)(s->query_length * s->key_length);
        step->partial |= s->lowest > -s->query_length || s->highest < s->key_length;
    }
    flops *= (double)query->shape[HEAD] * (double)(query->shape[ELEMENT] + value_width) * products;
    step->flops = flops < 0x1p60 ? (int64_t)flops : INT64_MAX / 8;
    step->partial |=
        a->roomy || a->in[ATTENTION_MASK] || a->in[ATTENTION_BIAS] || a->in[ATTENTION_KEPT];
    step->engine = ENGINE_ATTENTION;
    step->attributes = a->attributes;
    plan_step(p, step,
              sizeof *a->attributes +
                  (size_t)a->attributes->count * sizeof(struct attention_sequence));
}

void plan_attention(struct plan *p, const struct attention *a,
                    const view *const outputs[MAX_STEP_OUTPUTS])
{
    if (!plan_ok(p))
        return;
    struct step step = {.op = ATTENTION_FORWARD};
    for (int i = ATTENTION_OUT; i <= ATTENTION_LOG_TOTAL; i++) {
        bool is_logarithm = i == ATTENTION_MAXIMUM || i == ATTENTION_LOG_TOTAL;
        step.out[i] =
            prepare_output(p, a, QUERIES, outputs[i], is_logarithm ? -__builtin_inf() : 0);
    }
    add_step(p, a, &step, 2);
    for (int i = ATTENTION_OUT; i <= ATTENTION_LOG_TOTAL; i++)
        plan_copy(p, outputs[i], step.out[i]);
}

/* ---- Backward ---- */

static const view *plan_zeros(struct plan *p, enum dtype dtype, const int64_t *shape, int rank)
{
    const view *zeros = plan_temp(p, dtype, shape, rank);
    plan_fill(p, zeros, 0);
    return zeros;
}

/* With a batch and heads of its own, so that no two chunks add to one element. */
static const view *plan_bias_sums(struct plan *p, const struct attention *a)
{
    const view *bias = a->in[ATTENTION_BIAS];
    if (bias->rank == 1)
        return plan_zeros(p, F32, bias->shape, 1);
    int64_t shape[] = {a->attributes->count, a->in[ATTENTION_QUERY]->shape[HEAD],
                       bias->shape[POSITION], bias->shape[ELEMENT]};
    if (a->has_slopes)
        shape[POSITION] = shape[ELEMENT] = 1;
    else if (shape[ELEMENT] <= 1)
        shape[ELEMENT] = a->in[ATTENTION_KEY]->shape[POSITION];
    return plan_zeros(p, a->has_slopes ? F64 : F32, shape, CANONICAL_RANK);
}

static void plan_bias_gradient(struct plan *p, const struct attention *a, const view *gradient,
                               const view *sums)
{
    if (a->has_slopes) {
        gradient = plan_unsqueeze(p, gradient, gradient->rank);
        gradient = plan_unsqueeze(p, gradient, gradient->rank);
    }
    plan_sum_to(p, gradient, sums);
}

/* From shapes alone, so that a call with other lengths needs the same workspace. */
static const view *plan_parts(struct plan *p, const struct attention *a, const view *bias_sums)
{
    const view *query = a->in[ATTENTION_QUERY];
    const view *key = a->in[ATTENTION_KEY];
    int64_t rows = query->shape[POSITION] * (query->shape[HEAD] / key->shape[HEAD]);
    int64_t parts =
        min_i64(ceil_div(WANTED_CHUNKS, max_i64(1, key->shape[BATCH] * key->shape[HEAD])),
                rows / LEAST_PART_ROWS);
    if (parts < 1 || view_count(key) == 0 ||
        (bias_sums && bias_sums->rank > 1 && bias_sums->shape[POSITION] == 1))
        parts = 1;
    int64_t width =
        attention_sums_width(key->shape[ELEMENT], a->in[ATTENTION_VALUE]->shape[ELEMENT]);
    if (parts == 1 && key->shape[POSITION] * width <= ATTENTION_SCRATCH_SUMS)
        return NULL;
    int64_t shape[] = {parts, key->shape[BATCH], key->shape[HEAD], key->shape[POSITION], width};
    return plan_temp(p, F32, shape, COUNT_OF(shape));
}

void plan_attention_backward(struct plan *p, const struct attention *a, struct gradients gradients)
{
    if (!plan_ok(p))
        return;
    struct step step = {.op = ATTENTION_BACKWARD};
    const view **out = step.out;
    out[ATTENTION_QUERY_GRADIENT] = prepare_output(p, a, QUERIES, gradients.query, 0);
    out[ATTENTION_KEY_GRADIENT] = prepare_output(p, a, KEYS, gradients.key, 0);
    out[ATTENTION_VALUE_GRADIENT] = prepare_output(p, a, KEYS, gradients.value, 0);
    const view *bias_sums = gradients.bias ? plan_bias_sums(p, a) : NULL;
    out[ATTENTION_BIAS_GRADIENT] = bias_sums;
    if (gradients.sink)
        out[ATTENTION_SINK_GRADIENT] =
            plan_zeros(p, F32, with_width(extents_of(gradients.query), 1).of, CANONICAL_RANK);
    out[ATTENTION_PARTS] = plan_parts(p, a, bias_sums);
    add_step(p, a, &step, 5);

    plan_copy(p, gradients.query, out[ATTENTION_QUERY_GRADIENT]);
    plan_copy(p, gradients.key, out[ATTENTION_KEY_GRADIENT]);
    plan_copy(p, gradients.value, out[ATTENTION_VALUE_GRADIENT]);
    if (bias_sums)
        plan_bias_gradient(p, a, gradients.bias, bias_sums);
    if (gradients.sink)
        plan_reduce(p, REDUCE_SUM, gradients.sink, out[ATTENTION_SINK_GRADIENT],
                    all_dims(gradients.query) & ~one_dim(HEAD));
}
