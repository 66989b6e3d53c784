/* Whole LSTMs and GRUs: any number of layers, in one direction or both. */
#pragma once

#include "ops/rnn/pass.h"

struct network {
    enum cell_kind kind;
    const view *input;
    const view_list *params;
    const view *batch_sizes;
    bool has_biases;
    int64_t layers;
    bool bidirectional, batch_first;
    struct cell_state initial; /* [passes, B, H] */
    /* A member for each pass, in the order of struct cell_history. Unused outside training. */
    const view_list *gates[LSTM_GATES], *kept, *h, *c;
};

/* The h and c of an LSTM's list of two. */
struct cell_state plan_lstm_state(struct plan *p, const view_list *hx);

void plan_network(struct plan *p, const struct network *network, double dropout, bool train,
                  const view *output, struct cell_state last);

struct network_gradients {
    const view *output;
    struct cell_state last;
    const view *input;
    struct cell_state initial;
    const view_list *params;
    const int_list *mask;
};

void plan_network_gradient(struct plan *p, const struct network *network, double dropout,
                           bool train, const struct network_gradients *d);
