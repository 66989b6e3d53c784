/* Steps: the plain data that plans write and engines run. */
#pragma once

#include "base/error.h"
#include "steps/view.h"

enum engine {
    ENGINE_MAP,
    ENGINE_QUANT,
    ENGINE_ROWS,
    ENGINE_CHANNELS,
    ENGINE_REDUCE,
    ENGINE_SCAN,
    ENGINE_MEDIAN,
    ENGINE_HISTOGRAM,
    ENGINE_RANDOM,
    ENGINE_GEMM,
    ENGINE_ATTENTION,
    ENGINE_ROTARY,
    ENGINE_CONVOLUTION,
    ENGINE_WINDOW,
    ENGINE_RESAMPLE,
    ENGINE_INDEX,
    ENGINE_SORT,
    ENGINE_SEQUENCE,
    ENGINE_LOSS,
    ENGINE_OPTIMIZER,
    ENGINE_LINALG,
    ENGINE_RECURRENT,
    ENGINE_CHAIN,
    ENGINE_COUNT,
};

enum { MAX_STEP_OUTPUTS = 8, MAX_STEP_INPUTS = 16 };

/* An absent operand is null. No output overlaps an input from another argument, unless in_place
 * allows the two to be the very same elements. An operand that is updated is among both. */
struct step {
    enum engine engine;
    int op; /* in the engine's own enum */
    bool in_place;
    bool partial;  /* data or a mask decides which elements it reads or writes */
    int64_t flops; /* where arithmetic, and not memory, sets its time */
    const view *out[MAX_STEP_OUTPUTS];
    const view *in[MAX_STEP_INPUTS];
    const void *attributes; /* the engine's own struct */
};

/* A step with the address of each view's first element. */
struct bound_step {
    const struct step *step;
    char *out[MAX_STEP_OUTPUTS];
    const char *in[MAX_STEP_INPUTS];
    struct fault *fault; /* for failures that depend on data; set it outside parallel loops */
};
