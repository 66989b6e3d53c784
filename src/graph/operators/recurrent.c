/* Single layers of LSTMs and GRUs, from which torch_npu builds those that it has no call for. */
#include "graph/operators/recurrent.h"

#include <string.h>

static bool has_default(const struct setting_spec *spec, union setting value)
{
    switch (spec->kind) {
    case FOOTHILL_STRING: return strcmp(value.text, spec->fallback.text) == 0;
    case FOOTHILL_FLOAT: return value.real == spec->fallback.real;
    default: return value.integer == spec->fallback.integer;
    }
}

void expect_plain_cell(struct plan *p, const struct call *call)
{
    for (int i = 0; i < call->type->setting_count; i++) {
        const struct setting_spec *spec = &call->type->settings[i];
        bool is_free = spec->required || strcmp(spec->name, "direction") == 0 ||
                       strcmp(spec->name, "is_training") == 0;
        if (!is_free && !has_default(spec, call->settings[i]))
            plan_refuse(p, "attribute %s is implemented only with its default", spec->name);
    }
}

void infer_sequences(struct plan *p, struct call *call, const view *x, const view *state)
{
    if (!expect_known_rank(p, x, 3, 3) || !expect_known_rank(p, state, 2, 3))
        return;
    const int64_t shape[] = {x->shape[0], x->shape[1], state->shape[state->rank - 1]};
    for (int i = 0; i < call->type->result_count; i++)
        set_shape(&call->results[i].type, shape, 3);
}

void infer_bias(struct plan *p, view *bias, const view *weight)
{
    if (expect_known_rank(p, weight, 2, 2))
        set_shape(bias, weight->shape + 1, 1);
}

/* ---- From a node's forms to those of a pass ---- */

static const view *as_sequence(struct plan *p, const view *x)
{
    return x->rank == 2 ? plan_unsqueeze(p, x, 0) : x;
}

static const view *as_state(struct plan *p, const view *v, const int64_t *shape)
{
    if (v && v->rank == 3 && v->shape[0] == 1)
        v = plan_select(p, v, 0, 0);
    expect_shape(p, v, shape, 2);
    return v;
}

static struct cell_state as_states(struct plan *p, struct cell_state state, const int64_t *shape)
{
    return (struct cell_state){as_state(p, state.h, shape), as_state(p, state.c, shape)};
}

static struct cell_weights as_weights(struct plan *p, const struct pass *pass,
                                      struct cell_weights w)
{
    int64_t features = pass->x->shape[2];
    int64_t width = pass->initial.h->shape[1];
    int64_t columns = gate_count(pass->kind) * width;
    expect_shape(p, w.input, (int64_t[]){w.hidden ? features : features + width, columns}, 2);
    expect_shape(p, w.hidden, (int64_t[]){width, columns}, 2);
    expect_shape(p, w.input_bias, &columns, 1);
    expect_shape(p, w.hidden_bias, &columns, 1);
    if (!plan_ok(p))
        return w;
    w.hidden =
        plan_transpose(p, w.hidden ? w.hidden : plan_slice(p, w.input, 0, features, width, 1));
    w.input = plan_transpose(p, plan_slice(p, w.input, 0, 0, features, 1));
    return w;
}

static struct pass as_pass(struct plan *p, const struct layer *layer, const view *y)
{
    struct pass pass = {
        .kind = layer->kind, .x = as_sequence(p, layer->x), .history = layer->history};
    pass.reverse = expect_choice(p, "attribute direction", layer->direction,
                                 CHOICES("UNIDIRECTIONAL", "REDIRECTIONAL"));
    expect_choice(p, "attribute gate_order", layer->gate_order,
                  layer->kind == LSTM ? CHOICES("ifjo", "ifco") : CHOICES("rzh"));
    if (!expect_rank(p, pass.x, 3, 3) || !expect_rank(p, y, 3, 3))
        return pass;
    const int64_t shape[] = {pass.x->shape[0], pass.x->shape[1], y->shape[2]};
    expect_range(p, "the number of time steps", shape[0], 1, INT32_MAX);
    expect_range(p, "the number of hidden units", shape[2], 1, INT32_MAX);

    struct cell_history *history = &pass.history;
    history->states.h = as_sequence(p, history->states.h);
    if (history->states.c)
        history->states.c = as_sequence(p, history->states.c);
    const view *mask = layer->mask && layer->mask->rank > 0 ? layer->mask : NULL;
    const view *sequences[] = {y, mask, history->kept, history->states.h, history->states.c};
    for (size_t i = 0; i < COUNT_OF(sequences); i++)
        expect_shape(p, sequences[i], shape, 3);
    for (int gate = 0; gate < LSTM_GATES; gate++)
        expect_shape(p, history->gates[gate], shape, 3);
    pass.initial = as_states(p, layer->initial, shape + 1);
    if (!plan_ok(p))
        return pass;
    pass.weights = as_weights(p, &pass, layer->weights);
    pass.active = mask ? plan_dense_as(p, plan_select(p, mask, 2, 0), BOOL) : NULL;
    return pass;
}

void lower_layer(struct plan *p, const struct layer *layer, const view *y)
{
    struct pass pass = as_pass(p, layer, y);
    if (!plan_ok(p))
        return;
    const view *result = plan_dense_for_as(p, y, F32);
    plan_pass(p, &pass, result, (struct cell_state){0});
    plan_copy(p, y, result);
}

void lower_layer_gradient(struct plan *p, const struct layer *layer,
                          const struct pass_gradients *given)
{
    struct pass pass = as_pass(p, layer, given->y);
    if (!plan_ok(p) || !pass.initial.h)
        return;
    struct pass_gradients d = {.y = given->y,
                               .last = as_states(p, given->last, pass.initial.h->shape),
                               .x = as_sequence(p, given->x),
                               .initial = as_states(p, given->initial, pass.initial.h->shape),
                               .weights = as_weights(p, &pass, given->weights)};
    if (plan_ok(p))
        plan_pass_gradient(p, &pass, &d);
}
