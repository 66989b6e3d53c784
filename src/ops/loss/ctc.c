#include "ops/loss/ctc.h"

#include "plan/reduce.h"
#include "steps/loss.h"

enum { FLOPS_PER_STATE = 64 };

static size_t attributes_size(int64_t batch)
{
    return sizeof(struct ctc_attributes) + (size_t)batch * sizeof(struct ctc_sequence);
}

static void expect_one_each(struct plan *p, const view *v, const view *log_probs)
{
    expect_same_dtype(p, v, log_probs);
    if (log_probs->rank == 2)
        expect_one_element(p, v);
    else
        expect_shape(p, v, &log_probs->shape[1], 1);
}

/* Returns the length of the longest target. */
static int64_t describe_sequences(struct plan *p, struct ctc_sequence *sequences,
                                  const struct ctc *ctc, int64_t frames)
{
    const view *targets = ctc->targets;
    bool padded = targets->rank == 2;
    int64_t most_labels =
        padded ? min_i64(targets->shape[1], CTC_LONGEST_TARGET) : CTC_LONGEST_TARGET;
    int64_t longest = 0;
    int64_t total = 0;
    for (int i = 0; i < ctc->input_lengths->count; i++) {
        struct ctc_sequence sequence = {ctc->input_lengths->items[i], ctc->target_lengths->items[i],
                                        padded ? i * targets->shape[1] : total};
        expect_range(p, "an entry of inputLengths", sequence.frames, 0, frames);
        if (!expect_range(p, "an entry of targetLengths", sequence.labels, 0, most_labels))
            return 0;
        sequences[i] = sequence;
        longest = max_i64(longest, sequence.labels);
        total += sequence.labels;
    }
    if (padded ? targets->shape[0] != ctc->input_lengths->count : targets->shape[0] < total)
        plan_refuse(p, "targets is %s, but there are %d sequences with %ld labels in all",
                    shape_text(targets).chars, ctc->input_lengths->count, total);
    return longest;
}

/* Checks what both directions take, and gives the step its attributes and first inputs. */
static bool begin_ctc_step(struct plan *p, struct step *step, const struct ctc *ctc)
{
    const view *x = ctc->log_probs;
    expect_dtype_in(p, x, SET(F32) | SET(F64));
    expect_rank(p, x, 2, 3);
    expect_dtype_in(p, ctc->targets, INDEX_DTYPES);
    if (!expect_rank(p, ctc->targets, 1, 2))
        return false;
    x = x->rank == 2 ? plan_unsqueeze(p, x, 1) : x;
    int64_t batch = x->shape[1];
    /* Some callers pass an int, and leave the rest of the register undefined. */
    int64_t blank = (int32_t)ctc->blank;
    expect_range(p, "blank", blank, 0, x->shape[2] - 1);
    expect_count(p, ctc->input_lengths, batch);
    expect_count(p, ctc->target_lengths, batch);
    expect_one_each(p, ctc->losses, ctc->log_probs);
    expect_same_dtype(p, ctc->alphas, x);
    struct ctc_attributes *attributes = plan_ok(p) ? plan_alloc(p, attributes_size(batch)) : NULL;
    if (!attributes)
        return false;

    attributes->blank = blank;
    attributes->zero_infinity = ctc->zero_infinity;
    int64_t states = 2 * describe_sequences(p, attributes->sequences, ctc, x->shape[0]) + 1;
    int64_t width = ctc->alphas->rank == 3 ? max_i64(states, ctc->alphas->shape[2]) : states;
    if (!expect_shape(p, ctc->alphas, (int64_t[]){batch, x->shape[0], width}, 3))
        return false;

    step->attributes = attributes;
    step->partial = true;
    step->flops = min_i64(view_count(ctc->alphas), INT32_MAX) * FLOPS_PER_STATE;
    step->in[LOSS_X] = plan_dense(p, x);
    step->in[LOSS_TARGET] = plan_dense_as(p, ctc->targets, I64);
    return true;
}

void plan_ctc(struct plan *p, const struct ctc *ctc)
{
    struct step step = {ENGINE_LOSS, LOSS_CTC};
    if (!begin_ctc_step(p, &step, ctc))
        return;
    step.out[0] = plan_dense_for(p, ctc->losses);
    step.out[CTC_ALPHAS_OUT] = plan_dense_for(p, ctc->alphas);
    plan_step(p, &step, attributes_size(ctc->input_lengths->count));
    plan_copy(p, ctc->losses, step.out[0]);
    plan_copy(p, ctc->alphas, step.out[CTC_ALPHAS_OUT]);
}

void plan_ctc_gradient(struct plan *p, const struct ctc *ctc, const view *gradient, const view *out)
{
    struct step step = {ENGINE_LOSS, LOSS_CTC_GRAD};
    if (!begin_ctc_step(p, &step, ctc))
        return;
    expect_one_each(p, gradient, ctc->log_probs);
    expect_like(p, out, ctc->log_probs);
    step.in[LOSS_GRADIENT] = plan_dense(p, gradient);
    step.in[CTC_LOSSES] = plan_dense(p, ctc->losses);
    step.in[CTC_ALPHAS] = plan_dense(p, ctc->alphas);
    step.out[0] = plan_dense_for(p, out);
    plan_step(p, &step, attributes_size(ctc->input_lengths->count));
    plan_copy(p, out, step.out[0]);
}
