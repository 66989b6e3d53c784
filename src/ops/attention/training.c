#include "ops/attention/training.h"

#include "ops/attention/problem.h"
#include "ops/random/dropout.h"
#include "steps/dropout_mask.h"

enum { STATISTIC_COPIES = 8 };

/* The problem, and the extents of the arguments from which it was made. */
struct described {
    struct attention attention;
    struct extents query, key, value, out;
    int64_t rope_width;
};

static void expect_implemented(struct plan *p, const struct training *t)
{
    const view *refused[] = {t->padding_mask, t->query_scale,    t->key_scale,
                             t->value_scale,  t->gradient_scale, t->out_scale};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        if (unless_empty(refused[i]))
            plan_refuse(p, "%s is %s, but is not implemented and must be empty", refused[i]->name,
                        shape_text(refused[i]).chars);
    expect_range(p, "outDtype", t->out_dtype, 0, 0);
    expect_range(p, "innerPrecise", t->inner_precise, 0, 3);
}

static void describe_tensors(struct plan *p, const struct training *t, struct described *d)
{
    const view *query_rope = unless_empty(t->query_rope);
    const view *key_rope = unless_empty(t->key_rope);
    if (query_rope || key_rope) {
        expect_present(p, query_rope, "queryRope");
        expect_present(p, key_rope, "keyRope");
    }
    expect_dtype_in(p, t->query, FLOATS);
    const view *alike[] = {t->key, t->value, query_rope, key_rope, t->out, t->out_gradient};
    for (size_t i = 0; i < COUNT_OF(alike); i++)
        expect_same_dtype(p, alike[i], t->query);

    d->query = expect_extents(p, t->query, t->layout, t->heads);
    int64_t width = d->query.of[ELEMENT];
    int64_t key_heads = heads_in(t->key, t->layout, width);
    if (t->heads % key_heads != 0)
        plan_refuse(p, "key has %ld heads, which do not divide headNum, %ld", key_heads, t->heads);
    d->key = with_width(expect_extents(p, t->key, t->layout, key_heads), width);
    d->key.of[BATCH] = d->query.of[BATCH];
    d->value = with_width(d->key, expect_extents(p, t->value, t->layout, key_heads).of[ELEMENT]);
    d->out = with_width(d->query, d->value.of[ELEMENT]);
    d->rope_width = query_rope ? expect_extents(p, query_rope, t->layout, t->heads).of[ELEMENT] : 0;

    const view *query = plan_canonical(p, t->query, t->layout, d->query);
    const view *key = plan_canonical(p, t->key, t->layout, d->key);
    query_rope = plan_canonical(p, query_rope, t->layout, with_width(d->query, d->rope_width));
    key_rope = plan_canonical(p, key_rope, t->layout, with_width(d->key, d->rope_width));
    d->attention.in[ATTENTION_VALUE] = plan_canonical(p, t->value, t->layout, d->value);
    if (!plan_ok(p))
        return;
    d->attention.in[ATTENTION_QUERY] = plan_joined(p, query, query_rope, ELEMENT);
    d->attention.in[ATTENTION_KEY] = plan_joined(p, key, key_rope, ELEMENT);
}

static bool describe_sequences(struct plan *p, const struct training *t, struct described *d)
{
    struct attention *a = &d->attention;
    const int_list *query_ends = unless_empty_list(t->query_ends);
    const int_list *key_ends = unless_empty_list(t->key_ends);
    int64_t queries = d->query.of[POSITION];
    int64_t keys = d->key.of[POSITION];
    if (!is_packed(t->layout)) {
        if (query_ends || key_ends)
            plan_refuse(p, "actualSeqQLen and actualSeqKvLen need inputLayout TND, not %s",
                        t->layout);
        return plan_sequences(p, a, d->query.of[BATCH], queries, keys);
    }
    if (!expect_present(p, query_ends, "actualSeqQLen") ||
        !expect_present(p, key_ends, "actualSeqKvLen") ||
        !plan_sequences(p, a, query_ends->count, queries, keys))
        return false;
    set_ends(p, a, QUERIES, query_ends);
    set_ends(p, a, KEYS, key_ends);
    a->roomy = a->attributes->packed = true;
    a->attributes->statistics_by_sequence = !t->softmax_layout || !*t->softmax_layout;
    return plan_ok(p);
}

static int64_t start_index(struct plan *p, const int_list *start)
{
    bool given = unless_empty_list(start) && expect_count(p, start, 1) &&
                 expect_range(p, start->name, start->items[0], INT32_MIN, INT32_MAX);
    return given ? start->items[0] : 0;
}

static void describe_bias(struct plan *p, const struct training *t, struct attention *a)
{
    int64_t shift = start_index(p, t->query_start);
    shift -= start_index(p, t->key_start);
    if ((t->pse_type == PSE_SLOPES || t->pse_type == PSE_ROOTED_SLOPES) && unless_empty(t->pse))
        set_slopes(p, a, t->pse, t->pse_type, shift);
    else
        set_bias(p, a, t->pse, t->pse_type);
}

static const view *plan_drawn_mask(struct plan *p, const struct training *t, int64_t scores)
{
    const view *bits = plan_temp(p, U8, (int64_t[]){dropout_mask_bytes(scores)}, 1);
    plan_dropout_mask(p, seeded((uint64_t)t->seed, (uint64_t)t->offset),
                      &(int_list){"the scores", 1, &scores}, 1 - t->keep_probability, F32, bits);
    return bits;
}

static void describe_dropout(struct plan *p, const struct training *t, struct attention *a)
{
    const view *bits = unless_empty(t->drop_mask);
    int64_t scores = count_scores(a);
    if (!(t->keep_probability > 0 && t->keep_probability <= 1))
        plan_refuse(p, "keepProb is %g, but must be above 0 and at most 1", t->keep_probability);
    if (t->keep_probability < 1 && t->seeded && !bits)
        bits = plan_drawn_mask(p, t, scores);
    if (t->keep_probability < 1 && scores > 0)
        expect_present(p, bits, "dropMask");
    if (!bits || !expect_dtype(p, bits, U8))
        return;
    int64_t bytes = view_count(bits);
    if (bytes < dropout_mask_bytes(scores))
        plan_refuse(p, "dropMask is %s, but needs a bit for each of %ld scores",
                    shape_text(bits).chars, scores);
    a->in[ATTENTION_KEPT] = plan_reshape(p, plan_dense(p, bits), &bytes, 1);
    a->attributes->kept_scale = (float)(1 / t->keep_probability);
}

static bool describe(struct plan *p, const struct training *t, struct described *d)
{
    expect_choice(p, "inputLayout", t->layout, CHOICES("BSH", "SBH", "BSND", "BNSD", "TND"));
    if (t->softmax_layout)
        expect_choice(p, "softmaxLayout", t->softmax_layout, CHOICES("", "same_as_input", "TND"));
    expect_range(p, "headNum", t->heads, 1, INT32_MAX);
    expect_range(p, "sparseMode", t->sparse_mode, 0,
                 is_packed(t->layout) ? SPARSE_BAND_FIRST : SPARSE_PREFIX);
    expect_implemented(p, t);
    if (plan_ok(p))
        describe_tensors(p, t, d);
    if (!plan_ok(p) || !describe_sequences(p, t, d))
        return false;

    struct attention *a = &d->attention;
    a->attributes->scale = (float)t->scale;
    set_sparsity(p, a,
                 &(struct sparsity){t->sparse_mode, t->mask, t->before, t->after,
                                    unless_empty_list(t->prefix)});
    describe_bias(p, t, a);
    set_sink(p, a, t->sink);
    describe_dropout(p, t, a);
    return plan_ok(p);
}

static const view *as_statistic(struct plan *p, const struct training *t, const struct described *d,
                                const view *statistic)
{
    expect_dtype(p, statistic, F32);
    return plan_canonical(p, statistic, is_packed(t->layout) ? "TND" : "BNSD",
                          with_width(d->query, STATISTIC_COPIES));
}

void plan_training(struct plan *p, const struct training *t)
{
    struct described d = {0};
    if (!describe(p, t, &d))
        return;
    /* Packed statistics may be in an order that their shape does not show, and so must be dense. */
    const view *maximum = plan_dense_for(p, t->maximum);
    const view *total = plan_dense_for(p, t->total);
    const view *outputs[MAX_STEP_OUTPUTS] = {
        [ATTENTION_OUT] = plan_canonical(p, t->out, t->layout, d.out),
        [ATTENTION_MAXIMUM] = as_statistic(p, t, &d, maximum),
        [ATTENTION_TOTAL] = as_statistic(p, t, &d, total),
    };
    plan_attention(p, &d.attention, outputs);
    plan_copy(p, t->maximum, maximum);
    plan_copy(p, t->total, total);
}

/* ---- Backward ---- */

/* If any result of the forward call is not given, all are computed again. */
static void describe_saved(struct plan *p, const struct training *t, struct described *d)
{
    const view *out = unless_empty(t->out);
    const view *maximum = unless_empty(t->maximum);
    const view *total = unless_empty(t->total);
    const view *saved[MAX_STEP_OUTPUTS] = {
        [ATTENTION_OUT] = plan_canonical(p, out, t->layout, d->out),
        [ATTENTION_MAXIMUM] = as_statistic(p, t, d, plan_dense(p, maximum)),
        [ATTENTION_TOTAL] = as_statistic(p, t, d, plan_dense(p, total)),
    };
    if (!out || !maximum || !total) {
        saved[ATTENTION_OUT] = plan_temp(p, F32, d->out.of, CANONICAL_RANK);
        saved[ATTENTION_MAXIMUM] = plan_temp(p, F32, with_width(d->out, 1).of, CANONICAL_RANK);
        saved[ATTENTION_TOTAL] = plan_temp_like(p, F32, saved[ATTENTION_MAXIMUM]);
        d->attention.attributes->statistics_by_sequence = false;
        plan_attention(p, &d->attention, saved);
    }
    const view **in = d->attention.in;
    in[ATTENTION_SAVED_OUT] = plan_dense_rows(p, saved[ATTENTION_OUT]);
    in[ATTENTION_SAVED_MAXIMUM] = saved[ATTENTION_MAXIMUM];
    in[ATTENTION_SAVED_TOTAL] = saved[ATTENTION_TOTAL];
    in[ATTENTION_OUT_GRADIENT] =
        plan_dense_rows(p, plan_canonical(p, t->out_gradient, t->layout, d->out));
}

/* The gradient of an optional input. A placeholder will do, and without the input nothing else. */
static const view *optional_gradient(struct plan *p, const view *gradient, const view *input)
{
    gradient = unless_empty(gradient);
    if (gradient && !unless_empty(input))
        plan_refuse(p, "%s is %s, but must be empty, since its input is absent", gradient->name,
                    shape_text(gradient).chars);
    else if (gradient && expect_same_shape(p, gradient, input))
        expect_dtype_in(p, gradient, FLOATS);
    return gradient;
}

/* With a rope part, one temporary holds the gradients of both. */
static const view *joint_gradient(struct plan *p, const view *own, const view *joined_input)
{
    return same_shape(own, joined_input) ? own : plan_temp_like(p, own->dtype, joined_input);
}

static void split_gradient(struct plan *p, const view *joint, const view *own, const view *rope)
{
    int64_t width = own->shape[ELEMENT];
    if (joint == own)
        return;
    plan_copy(p, own, plan_slice(p, joint, ELEMENT, 0, width, 1));
    plan_copy(p, rope, plan_slice(p, joint, ELEMENT, width, joint->shape[ELEMENT] - width, 1));
}

void plan_training_backward(struct plan *p, const struct training *t)
{
    struct described d = {0};
    if (!describe(p, t, &d))
        return;
    describe_saved(p, t, &d);
    expect_same_dtype(p, t->query_gradient, t->query);
    expect_same_dtype(p, t->key_gradient, t->query);
    expect_same_dtype(p, t->value_gradient, t->query);
    const view *query = plan_canonical(p, t->query_gradient, t->layout, d.query);
    const view *key = plan_canonical(p, t->key_gradient, t->layout, d.key);
    const view *query_rope =
        plan_canonical(p, optional_gradient(p, t->query_rope_gradient, t->query_rope), t->layout,
                       with_width(d.query, d.rope_width));
    const view *key_rope =
        plan_canonical(p, optional_gradient(p, t->key_rope_gradient, t->key_rope), t->layout,
                       with_width(d.key, d.rope_width));
    struct gradients gradients = {.value = plan_canonical(p, t->value_gradient, t->layout, d.value),
                                  .bias = optional_gradient(p, t->pse_gradient, t->pse),
                                  .sink = optional_gradient(p, t->sink_gradient, t->sink)};
    if (!plan_ok(p))
        return;

    gradients.query = joint_gradient(p, query, d.attention.in[ATTENTION_QUERY]);
    gradients.key = joint_gradient(p, key, d.attention.in[ATTENTION_KEY]);
    plan_attention_backward(p, &d.attention, gradients);
    split_gradient(p, gradients.query, query, query_rope);
    split_gradient(p, gradients.key, key, key_rope);
}
