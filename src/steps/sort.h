/* The sort engine's steps. Operands are dense, values of any real dtype, and positions int64.
 *
 * Sorting is stable. A NaN ranks above everything else, and zeros of both signs are equal. */
#pragma once

#include "steps/step.h"

enum sort_op {
    /* For each row of in[0], the elements whose ranks begin at `first`, as many as a row of the
     * outputs has: their values to out[0] and their positions to out[1]. Either may be absent. */
    SORT_ROWS,
    /* out[1] gets the order of the rows of the matrix in[0], compared as words are. */
    SORT_WHOLE_ROWS,
    /* Finds the runs of equal rows in the matrix in[0], taken in the order in[1] if that is
     * present. NaNs differ. Outputs are as run_outputs says. */
    SORT_RUNS,
    /* out[0] gets the position at which each element of a row of in[1] would go in that row of
     * in[0], before any equal ones or after them. Both are matrices of F32, F64 or I64. */
    SORT_SEARCH_LEFT,
    SORT_SEARCH_RIGHT,
};

/* A longer row needs out[SORT_SPACE], a temporary of two int64 for each of its elements. */
enum { SORT_SPACE = 2, SORT_LONGEST_WITHOUT_SPACE = 256 * KIB };
#define SORT_LONGEST_ROW ((int64_t)1 << 32)

struct sort_attributes {
    bool descending;
    int64_t first;
};

enum run_outputs {
    RUN_FIRSTS,  /* the row that begins each; more runs than it has room for are a fault */
    RUN_COUNT,   /* their number */
    RUN_MARKS,   /* a temporary with a bool for each row */
    RUN_OF_ROW,  /* optional */
    RUN_LENGTHS, /* optional; with any stride, and the room of RUN_FIRSTS */
};
