/* One layer of a recurrent network in one direction: steps, without checks. */
#pragma once

#include "ops/ops.h"
#include "steps/recurrent.h"

enum cell_kind { LSTM, GRU };

static inline int gate_count(enum cell_kind kind) { return kind == LSTM ? LSTM_GATES : GRU_GATES; }

/* With G gates: [G·H, I] and [G·H, H], and two optional [G·H]. Also their gradients. */
struct cell_weights {
    const view *input, *hidden, *input_bias, *hidden_bias;
};

/* [B, H] each. A GRU has no c. */
struct cell_state {
    const view *h, *c;
};

/* What the gradient needs of every time step, [T, B, H] each. See steps/recurrent.h. */
struct cell_history {
    const view *gates[LSTM_GATES];
    const view *kept;
    struct cell_state states;
};

/* Views may have any strides and any of FLOATS. All sums and states are fp32. */
struct pass {
    enum cell_kind kind;
    bool reverse;
    const view *x;      /* [T, B, I] */
    const view *active; /* null, or bool [T, B]: whether a sequence advances at that time */
    struct cell_weights weights;
    struct cell_state initial;
    struct cell_history history; /* forward, the members that are not null are written */
};

/* y is [T, B, H], and fp32 with a dense last dimension. Members of `last` may be null. */
void plan_pass(struct plan *p, const struct pass *pass, const view *y, struct cell_state last);

struct pass_gradients {
    /* Given. Null means zero. */
    const view *y;
    struct cell_state last;
    /* Written. */
    const view *x;
    bool add_to_x;
    struct cell_state initial;
    struct cell_weights weights;
};

void plan_pass_gradient(struct plan *p, const struct pass *pass, const struct pass_gradients *d);

/* Any step of the engine, of which the operation and the operands are given. */
void plan_cell_step(struct plan *p, struct step step);
/* One gate's part of the last dimension. */
const view *plan_gate(struct plan *p, const view *gates, enum cell_kind kind, int gate);
/* An fp32 copy of a gradient for a step to update; zeros like the model if there is none. */
const view *plan_carried(struct plan *p, const view *gradient, const view *model);
/* Either may be null. */
const view *plan_bias_sum(struct plan *p, const view *a, const view *b);
