#include "ops/rnn/network.h"

#include "ops/other/sequence.h"

enum { MAX_LAYERS = 4096 };

struct sizes {
    int64_t time, batch, width;
    int directions, passes;
    const view *batch_sizes; /* null if the sequences have one length */
};

/* ---- Checks ---- */

static bool expect_length(struct plan *p, const view_list *list, int count)
{
    if (plan_ok(p) && list->count != count)
        return plan_refuse(p, "%s has %d tensors, but needs %d", list->name, list->count, count);
    return plan_ok(p) && expect_members(p, list);
}

static void expect_tensor(struct plan *p, const struct network *n, const view *v,
                          const int64_t *shape, int rank)
{
    expect_same_dtype(p, v, n->input);
    expect_shape(p, v, shape, rank);
}

struct cell_state plan_lstm_state(struct plan *p, const view_list *hx)
{
    if (!expect_length(p, hx, 2))
        return (struct cell_state){0};
    return (struct cell_state){hx->items[0], hx->items[1]};
}

static int params_per_pass(const struct network *n) { return n->has_biases ? 4 : 2; }

static struct cell_weights weights_of(const struct network *n, const view_list *params, int pass)
{
    const view **first = params->items + (ptrdiff_t)pass * params_per_pass(n);
    return (struct cell_weights){first[0], first[1], n->has_biases ? first[2] : NULL,
                                 n->has_biases ? first[3] : NULL};
}

static void expect_params(struct plan *p, const struct network *n, const struct sizes *s,
                          const view_list *params)
{
    if (!expect_length(p, params, s->passes * params_per_pass(n)))
        return;
    int64_t rows = gate_count(n->kind) * s->width;
    for (int pass = 0; pass < s->passes; pass++) {
        struct cell_weights w = weights_of(n, params, pass);
        int64_t features =
            pass < s->directions ? n->input->shape[n->input->rank - 1] : s->directions * s->width;
        expect_tensor(p, n, w.input, (int64_t[]){rows, features}, 2);
        expect_tensor(p, n, w.hidden, (int64_t[]){rows, s->width}, 2);
        expect_tensor(p, n, w.input_bias, &rows, 1);
        expect_tensor(p, n, w.hidden_bias, &rows, 1);
    }
}

static void expect_state(struct plan *p, const struct network *n, const struct sizes *s,
                         struct cell_state state)
{
    const int64_t shape[] = {s->passes, s->batch, s->width};
    expect_tensor(p, n, state.h, shape, 3);
    expect_tensor(p, n, state.c, shape, 3);
}

static void expect_output(struct plan *p, const struct network *n, const struct sizes *s,
                          const view *output)
{
    int64_t shape[] = {s->time, s->batch, s->directions * s->width};
    if (n->batch_first) {
        shape[0] = s->batch;
        shape[1] = s->time;
    }
    expect_tensor(p, n, output, shape, 3);
}

static void expect_history(struct plan *p, const struct network *n, const struct sizes *s)
{
    const view_list *lists[] = {n->gates[0], n->gates[1], n->gates[2], n->gates[3],
                                n->kept,     n->h,        n->c};
    /* Only the forward calls take null lists, so these are their names. */
    static const char *const names[][COUNT_OF(lists)] = {
        [LSTM] = {"iOut", "fOut", "jOut", "oOut", "tanhCOut", "hOut", "cOut"},
        [GRU] = {"rOut", "zOut", "nOut", NULL, "hnOut", "hOut", NULL},
    };
    for (size_t i = 0; i < COUNT_OF(lists); i++) {
        const char *name = names[n->kind][i];
        if (!name || !expect_present(p, lists[i], name) || !expect_length(p, lists[i], s->passes))
            continue;
        for (int pass = 0; pass < s->passes; pass++)
            expect_tensor(p, n, lists[i]->items[pass], (int64_t[]){s->time, s->batch, s->width}, 3);
    }
}

static void measure_input(struct plan *p, const struct network *n, struct sizes *s)
{
    if (!s->batch_sizes) {
        if (!expect_rank(p, n->input, 3, 3))
            return;
        s->time = n->input->shape[n->batch_first];
        s->batch = n->input->shape[!n->batch_first];
        if (s->time == 0)
            plan_refuse(p, "input is %s, which has no time step", shape_text(n->input).chars);
        return;
    }
    expect_dtype(p, s->batch_sizes, I64);
    if (!expect_rank(p, s->batch_sizes, 1, 1) || !expect_rank(p, n->input, 2, 2))
        return;
    s->time = s->batch_sizes->shape[0];
    s->batch = n->input->shape[0] / s->time;
    if (n->batch_first)
        plan_refuse(p, "batchFirst must be false with batchSizes");
    if (n->input->shape[0] % s->time != 0)
        plan_refuse(p, "input is %s, but needs equally many rows for each of batchSizes %s",
                    shape_text(n->input).chars, shape_text(s->batch_sizes).chars);
}

static struct sizes expect_network(struct plan *p, const struct network *n, double dropout,
                                   bool train)
{
    struct sizes s = {.directions = n->bidirectional ? 2 : 1};
    if (n->batch_sizes && view_count(n->batch_sizes) > 0)
        s.batch_sizes = n->batch_sizes;
    expect_dtype_in(p, n->input, FLOATS);
    expect_range(p, "numLayers", n->layers, 1, MAX_LAYERS);
    if (!(dropout >= 0 && dropout <= 1))
        plan_refuse(p, "dropout is %g, but must be from 0 to 1", dropout);
    if (train && dropout > 0 && n->layers > 1)
        plan_refuse(p, "dropout is %g, but dropout between layers is not implemented", dropout);
    measure_input(p, n, &s);
    if (!expect_rank(p, n->initial.h, 3, 3))
        return s;
    s.passes = (int)n->layers * s.directions;
    s.width = n->initial.h->shape[2];
    expect_state(p, n, &s, n->initial);
    expect_params(p, n, &s, n->params);
    return s;
}

/* ---- Steps ---- */

static const view *time_first(struct plan *p, const struct network *n, const view *v)
{
    return v && n->batch_first ? plan_move_dim(p, v, 1, 0) : v;
}

static const view *input_sequence(struct plan *p, const struct network *n, const struct sizes *s,
                                  const view *v)
{
    if (s->batch_sizes)
        return plan_reshape(p, v, (int64_t[]){s->time, s->batch, v->shape[1]}, 3);
    return time_first(p, n, v);
}

static const view *layer_temp(struct plan *p, const struct sizes *s)
{
    return plan_temp(p, F32, (int64_t[]){s->time, s->batch, s->directions * s->width}, 3);
}

/* A pass's half of a layer's output, if there are two directions. */
static const view *share_of(struct plan *p, const struct sizes *s, const view *y, int pass)
{
    return y ? plan_slice(p, y, 2, pass % s->directions * s->width, s->width, 1) : NULL;
}

static struct cell_state state_of(struct plan *p, struct cell_state all, int pass)
{
    return (struct cell_state){all.h ? plan_select(p, all.h, 0, pass) : NULL,
                               all.c ? plan_select(p, all.c, 0, pass) : NULL};
}

static const view *member(const view_list *list, int pass)
{
    return list ? list->items[pass] : NULL;
}

static struct cell_history history_of(const struct network *n, int pass)
{
    struct cell_history history = {.kept = member(n->kept, pass),
                                   .states = {member(n->h, pass), member(n->c, pass)}};
    for (int gate = 0; gate < gate_count(n->kind); gate++)
        history.gates[gate] = member(n->gates[gate], pass);
    return history;
}

static const view *plan_active(struct plan *p, const struct sizes *s)
{
    if (!s->batch_sizes)
        return NULL;
    const view *rows = plan_temp(p, I64, &s->batch, 1);
    plan_range(p, plan_integer(p, 0), plan_integer(p, s->batch), plan_integer(p, 1), false, rows);
    const view *active = plan_temp(p, BOOL, (int64_t[]){s->time, s->batch}, 2);
    plan_map_step(p, MAP_LESS, I64, active, VIEWS(rows, plan_unsqueeze(p, s->batch_sizes, 1)));
    return active;
}

static struct pass pass_of(struct plan *p, const struct network *n, const struct sizes *s,
                           const view *x, int pass)
{
    return (struct pass){.kind = n->kind,
                         .reverse = pass % s->directions == 1,
                         .x = x,
                         .active = plan_active(p, s),
                         .weights = weights_of(n, n->params, pass),
                         .initial = state_of(p, n->initial, pass)};
}

void plan_network(struct plan *p, const struct network *n, double dropout, bool train,
                  const view *output, struct cell_state last)
{
    struct sizes s = expect_network(p, n, dropout, train);
    expect_output(p, n, &s, output);
    expect_state(p, n, &s, last);
    if (train)
        expect_history(p, n, &s);
    if (!plan_ok(p))
        return;

    const view *x = input_sequence(p, n, &s, n->input);
    output = time_first(p, n, output);
    bool in_place = output->dtype == F32 && output->strides[2] == 1;
    for (int first = 0; first < s.passes; first += s.directions) {
        int end = first + s.directions;
        const view *y = end == s.passes && in_place ? output : layer_temp(p, &s);
        for (int i = first; i < end; i++) {
            struct pass pass = pass_of(p, n, &s, x, i);
            if (train)
                pass.history = history_of(n, i);
            plan_pass(p, &pass, share_of(p, &s, y, i), state_of(p, last, i));
        }
        x = y;
    }
    plan_copy(p, output, x);
}

/* The output of the layer that begins with this pass. */
static const view *plan_layer_output(struct plan *p, const struct network *n, const struct sizes *s,
                                     int first)
{
    if (s->directions == 1)
        return n->h->items[first];
    const view *y = layer_temp(p, s);
    for (int pass = first; pass < first + s->directions; pass++)
        plan_copy(p, share_of(p, s, y, pass), n->h->items[pass]);
    return y;
}

void plan_network_gradient(struct plan *p, const struct network *n, double dropout, bool train,
                           const struct network_gradients *d)
{
    struct sizes s = expect_network(p, n, dropout, train);
    if (d->mask)
        plan_refuse(p, "outputMask is not implemented, and must be null");
    expect_history(p, n, &s);
    expect_output(p, n, &s, d->output);
    expect_state(p, n, &s, d->last);
    expect_like(p, d->input, n->input);
    expect_state(p, n, &s, d->initial);
    expect_params(p, n, &s, d->params);
    if (!plan_ok(p))
        return;

    const view *dy = time_first(p, n, d->output);
    for (int first = s.passes - s.directions; first >= 0; first -= s.directions) {
        const view *x = first == 0 ? input_sequence(p, n, &s, n->input)
                                   : plan_layer_output(p, n, &s, first - s.directions);
        const view *dx = plan_temp_like(p, F32, x);
        for (int i = first; i < first + s.directions; i++) {
            struct pass pass = pass_of(p, n, &s, x, i);
            pass.history = history_of(n, i);
            plan_pass_gradient(p, &pass,
                               &(struct pass_gradients){.y = share_of(p, &s, dy, i),
                                                        .last = state_of(p, d->last, i),
                                                        .x = dx,
                                                        .add_to_x = i > first,
                                                        .initial = state_of(p, d->initial, i),
                                                        .weights = weights_of(n, d->params, i)});
        }
        dy = dx;
    }
    plan_copy(p, time_first(p, n, d->input),
              s.batch_sizes ? plan_reshape(p, dy, d->input->shape, 2) : dy);
}
