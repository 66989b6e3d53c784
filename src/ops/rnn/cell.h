/* One step of an LSTM, after its matrix products. */
#pragma once

#include "ops/rnn/pass.h"

struct fused_cell {
    const view *input_gates, *hidden_gates, *c, *input_bias, *hidden_bias;
};

void plan_fused_cell(struct plan *p, const struct fused_cell *cell, struct cell_state next,
                     const view *gates);

struct fused_cell_gradients {
    struct cell_state next; /* given; null means zero */
    const view *gates, *c, *bias;
};

void plan_fused_cell_gradient(struct plan *p, const view *c, const view *next_c, const view *gates,
                              const struct fused_cell_gradients *d);
