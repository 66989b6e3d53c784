#pragma once

#include "graph/operators/rules.h"
#include "ops/rnn/pass.h"

struct layer {
    enum cell_kind kind;
    const char *direction, *gate_order;
    const view *x, *mask;
    /* Transposed. Without hidden weights, those follow the input's in one matrix. */
    struct cell_weights weights;
    struct cell_state initial; /* [B, H] or [1, B, H] */
    struct cell_history history;
};

/* Refuses the attributes that ask for more than a plain cell. */
void expect_plain_cell(struct plan *p, const struct call *call);
/* Every result is [T, B, H]. */
void infer_sequences(struct plan *p, struct call *call, const view *x, const view *state);
void infer_bias(struct plan *p, view *bias, const view *weight);

void lower_layer(struct plan *p, const struct layer *layer, const view *y);
/* The gradients have the forms of what they belong to. */
void lower_layer_gradient(struct plan *p, const struct layer *layer,
                          const struct pass_gradients *given);
