/* The chain engine's steps: several maps over one shape, computed tile by tile in one pass.
 *
 * Each link gives the very bits that it would as a map step. The outputs are dense and have that
 * shape, and the inputs broadcast to it. An input that is also an output is the same view. */
#pragma once

#include "steps/map.h"

enum { CHAIN_MAX_LINKS = 32, CHAIN_MAX_OPERANDS = MAP_MAX_INPUTS + MAP_MAX_PARAMETERS };
/* Operands are numbered: first the step's inputs, then the links' results. */
enum { CHAIN_FIRST_RESULT = MAX_STEP_INPUTS, CHAIN_NO_OUTPUT = -1 };

struct chain_link {
    enum map_op op;
    enum dtype dtype; /* in which it computes */
    enum dtype result_dtype;
    int operand_count;
    int8_t operands[CHAIN_MAX_OPERANDS];
    int8_t last_reader; /* a later link, or itself if none reads its result */
    int8_t output;      /* that keeps the result */
};

struct chain_attributes {
    int count;
    struct chain_link links[CHAIN_MAX_LINKS]; /* a step keeps only those that it has */
};
