#include "ops/rnn/pass.h"

#include "plan/matmul.h"
#include "plan/reduce.h"

void plan_cell_step(struct plan *p, struct step step)
{
    step.engine = ENGINE_RECURRENT;
    step.in_place = true;
    plan_step(p, &step, 0);
}

const view *plan_gate(struct plan *p, const view *gates, enum cell_kind kind, int gate)
{
    int64_t width = gates->shape[gates->rank - 1] / gate_count(kind);
    return plan_slice(p, gates, gates->rank - 1, gate * width, width, 1);
}

const view *plan_carried(struct plan *p, const view *gradient, const view *model)
{
    const view *carried = plan_temp_like(p, F32, model);
    plan_copy(p, carried, gradient ? gradient : plan_real(p, 0));
    return carried;
}

const view *plan_bias_sum(struct plan *p, const view *a, const view *b)
{
    if (!a || !b)
        return a ? a : b;
    const view *sum = plan_temp_like(p, F32, a);
    plan_map_step(p, MAP_ADD, F32, sum, VIEWS(a, b));
    return sum;
}

static int64_t length_of(const struct pass *pass) { return pass->x->shape[0]; }

/* The time of the pass's step with that index. */
static int64_t time_of(const struct pass *pass, int64_t index)
{
    return pass->reverse ? length_of(pass) - 1 - index : index;
}

static const view *at(struct plan *p, const view *sequence, int64_t time)
{
    return sequence ? plan_select(p, sequence, 0, time) : NULL;
}

/* [T, B, parts · H] */
static const view *sequence_temp(struct plan *p, const struct pass *pass, int parts)
{
    const int64_t *state = pass->initial.h->shape;
    return plan_temp(p, F32, (int64_t[]){length_of(pass), state[0], parts * state[1]}, 3);
}

/* [T · B, N] */
static const view *as_matrix(struct plan *p, const view *v)
{
    return plan_reshape(p, v, (int64_t[]){v->shape[0] * v->shape[1], v->shape[2]}, 2);
}

static void plan_product(struct plan *p, const view *out, const view *a, const view *b,
                         const view *addend)
{
    plan_gemm(p, &(struct matmul){.out = out, .a = a, .b = b, .addend = addend});
}

/* The share of the input in the gates of all times, which is one large product. */
static const view *plan_input_gates(struct plan *p, const struct pass *pass)
{
    const struct cell_weights *w = &pass->weights;
    const view *bias = plan_bias_sum(p, w->input_bias, pass->kind == LSTM ? w->hidden_bias : NULL);
    const view *gates = sequence_temp(p, pass, gate_count(pass->kind));
    plan_product(p, as_matrix(p, gates), as_matrix(p, pass->x), plan_transpose(p, w->input), bias);
    return gates;
}

/* Where a state goes at each time: without a history, always to the same place. */
static const view *state_sequence(struct plan *p, const struct pass *pass, const view *history)
{
    if (history)
        return plan_dense_for_as(p, history, F32);
    const view *state = plan_temp_like(p, F32, pass->initial.h);
    return plan_expand(p, state, (int64_t[]){length_of(pass), state->shape[0], state->shape[1]}, 3);
}

void plan_pass(struct plan *p, const struct pass *pass, const view *y, struct cell_state last)
{
    const struct cell_history *history = &pass->history;
    bool is_lstm = pass->kind == LSTM;
    expect_range(p, "the number of time steps", length_of(pass), 0, MAX_UNROLLED);
    const view *gates = plan_input_gates(p, pass);
    const view *weight = plan_transpose(p, pass->weights.hidden);
    const view *hidden_gates = is_lstm ? NULL : plan_temp(p, F32, gates->shape + 1, 2);
    const view *hs = state_sequence(p, pass, history->states.h);
    const view *cs = is_lstm ? state_sequence(p, pass, history->states.c) : NULL;
    const view *kept = history->kept ? state_sequence(p, pass, history->kept) : NULL;
    const view *h = plan_dense_as(p, pass->initial.h, F32);
    const view *c = plan_dense_as(p, pass->initial.c, F32);

    for (int64_t i = 0; i < length_of(pass) && plan_ok(p); i++) {
        int64_t time = time_of(pass, i);
        const view *now = at(p, gates, time);
        if (is_lstm)
            plan_product(p, now, h, weight, now);
        else
            plan_product(p, hidden_gates, h, weight, pass->weights.hidden_bias);
        struct step step = {
            .op = is_lstm ? CELL_LSTM : CELL_GRU,
            .in = {now, hidden_gates, h, c, [CELL_ACTIVE] = at(p, pass->active, time)},
            .out = {now, NULL, at(p, hs, time), at(p, cs, time), at(p, y, time), at(p, kept, time)},
        };
        plan_cell_step(p, step);
        h = step.out[CELL_H];
        c = step.out[CELL_C];
    }

    plan_copy(p, last.h, h);
    plan_copy(p, last.c, c);
    for (int gate = 0; gate < gate_count(pass->kind); gate++)
        plan_copy(p, history->gates[gate], plan_gate(p, gates, pass->kind, gate));
    plan_copy(p, history->kept, kept);
    plan_copy(p, history->states.h, hs);
    plan_copy(p, history->states.c, cs);
}

/* For each time, the state that its step began with. */
static const view *plan_former(struct plan *p, const struct pass *pass, const view *initial,
                               const view *states)
{
    const view *former = sequence_temp(p, pass, 1);
    int64_t rest = length_of(pass) - 1;
    plan_copy(p, at(p, former, time_of(pass, 0)), initial);
    plan_copy(p, plan_slice(p, former, 0, !pass->reverse, rest, 1),
              plan_slice(p, states, 0, pass->reverse, rest, 1));
    return former;
}

static void plan_weight_gradients(struct plan *p, const view *d_weight, const view *d_bias,
                                  const view *d_gates, const view *input)
{
    d_gates = as_matrix(p, d_gates);
    plan_product(p, d_weight, plan_transpose(p, d_gates), as_matrix(p, input), NULL);
    if (d_bias)
        plan_reduce(p, REDUCE_SUM, d_bias, d_gates, one_dim(0));
}

void plan_pass_gradient(struct plan *p, const struct pass *pass, const struct pass_gradients *d)
{
    const struct cell_history *history = &pass->history;
    bool is_lstm = pass->kind == LSTM;
    int gates = gate_count(pass->kind);
    expect_range(p, "the number of time steps", length_of(pass), 0, MAX_UNROLLED);
    const view *former_h = plan_former(p, pass, pass->initial.h, history->states.h);
    const view *given[CELL_INPUT_COUNT] = {
        [CELL_Y] = plan_dense_as(p, d->y, F32),
        [CELL_KEPT] = plan_dense_as(p, history->kept, F32),
        [CELL_ACTIVE] = pass->active,
        [CELL_PREVIOUS] =
            is_lstm ? plan_former(p, pass, pass->initial.c, history->states.c) : former_h,
    };
    for (int gate = 0; gate < gates; gate++)
        given[CELL_GATE + gate] = plan_dense_as(p, history->gates[gate], F32);
    const view *d_gates = sequence_temp(p, pass, gates);
    const view *d_hidden_gates = is_lstm ? d_gates : sequence_temp(p, pass, gates);
    const view *dh = plan_carried(p, d->last.h, pass->initial.h);
    const view *dc = is_lstm ? plan_carried(p, d->last.c, pass->initial.c) : NULL;

    for (int64_t i = length_of(pass) - 1; i >= 0 && plan_ok(p); i--) {
        int64_t time = time_of(pass, i);
        const view *hidden_now = at(p, d_hidden_gates, time);
        struct step step = {
            .op = is_lstm ? CELL_LSTM_GRAD : CELL_GRU_GRAD,
            .in = {[CELL_H] = dh, [CELL_C] = dc},
            .out = {at(p, d_gates, time), is_lstm ? NULL : hidden_now, dh, dc},
        };
        for (int operand = CELL_Y; operand < CELL_INPUT_COUNT; operand++)
            step.in[operand] = at(p, given[operand], time);
        plan_cell_step(p, step);
        plan_product(p, dh, hidden_now, pass->weights.hidden, dh);
    }

    plan_weight_gradients(p, d->weights.input, d->weights.input_bias, d_gates, pass->x);
    plan_weight_gradients(p, d->weights.hidden, d->weights.hidden_bias, d_hidden_gates, former_h);
    plan_product(p, d->x, d_gates, pass->weights.input, d->add_to_x ? d->x : NULL);
    plan_copy(p, d->initial.h, dh);
    plan_copy(p, d->initial.c, dc);
}
