/* Steps of the recurrent engine: all of a cell that follows its matrix products.
 *
 * Operands are fp32 with a dense last dimension: [B, H], or for gates [B, 4H] in the order input,
 * forget, candidate, output (LSTM) and [B, 3H] in the order reset, update, new (GRU). An output may
 * be the very same elements as the input of its name. */
#pragma once

#include "steps/step.h"

enum cell_op { CELL_LSTM, CELL_GRU, CELL_LSTM_GRAD, CELL_GRU_GRAD };

enum { LSTM_INPUT, LSTM_FORGET, LSTM_CANDIDATE, LSTM_OUTPUT, LSTM_GATES };
enum { GRU_RESET, GRU_UPDATE, GRU_NEW, GRU_GATES };

/* Positions among both the inputs and the outputs. In a gradient step, the first five hold the
 * gradients of what they name. */
enum cell_operand {
    CELL_GATES,        /* read before their activation, and written after it */
    CELL_HIDDEN_GATES, /* of a GRU: the share of the hidden state, which CELL_GATES then lacks */
    CELL_H,            /* its gradient is written without what flows through the weights */
    CELL_C,
    CELL_Y,    /* optional: h, or 0 in a row that is not active */
    CELL_KEPT, /* for the gradient: tanh c of an LSTM, or the hidden share of a GRU's new gate */

    CELL_ACTIVE,   /* optional, bool [B]: a row that is not active keeps its state */
    CELL_PREVIOUS, /* for the gradient: the former c of an LSTM, or the former h of a GRU */
    CELL_GATE,     /* for the gradient: each activated gate as [B, H], from here on */
    CELL_INPUT_COUNT = CELL_GATE + LSTM_GATES,
    CELL_OUTPUT_COUNT = CELL_KEPT + 1,
};
