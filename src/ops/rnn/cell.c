#include "ops/rnn/cell.h"

#include "plan/reduce.h"

static void expect_gates(struct plan *p, const view *gates, const view *c)
{
    expect_dtype_in(p, c, FLOATS);
    expect_same_dtype(p, gates, c);
    if (expect_rank(p, c, 2, 2))
        expect_shape(p, gates, (int64_t[]){c->shape[0], LSTM_GATES * c->shape[1]}, 2);
}

static void expect_bias(struct plan *p, const view *bias, const view *gates)
{
    expect_same_dtype(p, bias, gates);
    expect_shape(p, bias, gates->shape + 1, 1);
}

void plan_fused_cell(struct plan *p, const struct fused_cell *cell, struct cell_state next,
                     const view *gates)
{
    expect_gates(p, cell->input_gates, cell->c);
    expect_like(p, cell->hidden_gates, cell->input_gates);
    expect_like(p, gates, cell->input_gates);
    expect_bias(p, cell->input_bias, gates);
    expect_bias(p, cell->hidden_bias, gates);
    expect_like(p, next.h, cell->c);
    expect_like(p, next.c, cell->c);
    if (!plan_ok(p))
        return;

    const view *sums = plan_dense_for_as(p, gates, F32);
    const view *h = plan_dense_for_as(p, next.h, F32);
    const view *c = plan_dense_for_as(p, next.c, F32);
    plan_map_step(p, MAP_ADD, F32, sums, VIEWS(cell->input_gates, cell->hidden_gates));
    const view *bias = plan_bias_sum(p, cell->input_bias, cell->hidden_bias);
    if (bias)
        plan_map_step(p, MAP_ADD, F32, sums, VIEWS(sums, bias));
    plan_cell_step(p, (struct step){.op = CELL_LSTM,
                                    .in = {sums, [CELL_C] = plan_dense_as(p, cell->c, F32)},
                                    .out = {sums, [CELL_H] = h, [CELL_C] = c}});
    plan_copy(p, gates, sums);
    plan_copy(p, next.h, h);
    plan_copy(p, next.c, c);
}

void plan_fused_cell_gradient(struct plan *p, const view *c, const view *next_c, const view *gates,
                              const struct fused_cell_gradients *d)
{
    expect_gates(p, gates, c);
    expect_like(p, next_c, c);
    expect_like(p, d->next.h, c);
    expect_like(p, d->next.c, c);
    expect_like(p, d->gates, gates);
    expect_like(p, d->c, c);
    expect_bias(p, d->bias, gates);
    if (!plan_ok(p))
        return;

    const view *tanh_c = plan_temp_like(p, F32, c);
    plan_map_step(p, MAP_TANH, F32, tanh_c, VIEWS(next_c));
    const view *dh = plan_carried(p, d->next.h, c);
    const view *dc = plan_carried(p, d->next.c, c);
    const view *d_gates = plan_dense_for_as(p, d->gates, F32);
    struct step step = {
        .op = CELL_LSTM_GRAD,
        .in = {[CELL_H] = dh,
               [CELL_C] = dc,
               [CELL_KEPT] = tanh_c,
               [CELL_PREVIOUS] = plan_dense_as(p, c, F32)},
        .out = {d_gates, [CELL_H] = dh, [CELL_C] = dc},
    };
    gates = plan_dense_as(p, gates, F32);
    for (int gate = 0; gate < LSTM_GATES; gate++)
        step.in[CELL_GATE + gate] = plan_gate(p, gates, LSTM, gate);
    plan_cell_step(p, step);
    if (d->bias)
        plan_reduce(p, REDUCE_SUM, d->bias, d_gates, one_dim(0));
    plan_copy(p, d->gates, d_gates);
    plan_copy(p, d->c, dc);
}
