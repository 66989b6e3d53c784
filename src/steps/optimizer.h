/* The optimiser engine's steps: updates in place, in one pass over memory.
 *
 * A step's tensors are dense and have one shape and floating dtype. Each has the same slot as an
 * input and as an output. Its numbers are constants, or tensors of one element of any real dtype.
 */
#pragma once

#include "steps/map.h"

enum optimizer_op {
    OPTIMIZER_ADAMW,
    OPTIMIZER_SGD,
    OPTIMIZER_UNSCALE,
    OPTIMIZER_UPDATE_SCALE,
    /* out[0] is in[0], in any layout, rounded in the mode that in[1] holds. */
    OPTIMIZER_ROUND,
};

enum {
    ADAM_PARAMETER,
    ADAM_MEAN,
    ADAM_SQUARES,
    ADAM_PEAK, /* of the squares, for AMSGrad; it may be an input alone */
    ADAM_GRADIENT,
    ADAM_TENSORS,
    ADAM_RATE = ADAM_TENSORS,
    ADAM_DECAY,
    ADAM_BETA1,
    ADAM_BETA2,
    ADAM_EPSILON,
    /* Either the number of steps done, or the betas to the power of that. */
    ADAM_STEPS,
    ADAM_BETA1_POWER,
    ADAM_BETA2_POWER,
};

struct adam_attributes {
    bool maximize;
};

enum {
    SGD_PARAMETER,
    SGD_GRADIENT, /* an output too if there is a scale */
    SGD_VELOCITY, /* absent without momentum, and an output alone in the first step */
    SGD_TENSORS,
    SGD_SCALE = SGD_TENSORS,
};

struct sgd_attributes {
    double rate, decay, momentum, dampening;
    bool nesterov, maximize;
};

enum { UNSCALE_GRADIENT, UNSCALE_FOUND, UNSCALE_FACTOR };

/* All three are numbers. */
enum { SCALER_SCALE, SCALER_TRACKER, SCALER_FOUND };

struct scaler_attributes {
    double growth, backoff;
    int64_t interval;
};

#define BAD_ROUNDING_MODE "roundMode is %ld, but must be 1, 2, 3, 5 or 7"

/* MAP_OP_COUNT for an unknown mode. */
static inline enum map_op rounding_of_mode(int64_t mode)
{
    switch (mode) {
    case 1: return MAP_ROUND;
    case 2: return MAP_FLOOR;
    case 3: return MAP_CEIL;
    case 5: return MAP_TRUNC;
    case 7: return MAP_FRAC;
    default: return MAP_OP_COUNT;
    }
}
