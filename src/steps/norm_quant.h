/* Where the quantising norms have their operands, beside those of steps/norm.h.
 *
 * A norm has up to two branches, each of which quantises n * multiplier + addend, where n is the
 * normalised row. Those are inputs by columns that QUANT_FOLD has made, and replace gamma and beta.
 * The gradient has the first branch alone, with dx for n. */
#pragma once

#include "steps/norm.h"
#include "steps/quant.h"

enum { BRANCHES = 2 };

/* Each is followed by the slot of the second branch. */
enum { BRANCH_MULTIPLIERS = NORM_INPUTS, BRANCH_ADDENDS = BRANCH_MULTIPLIERS + BRANCHES };
enum { BRANCH_SCALES = NORM_OUTPUTS };

static inline int branch_codes(int branch) { return branch == 0 ? NORM_Y : NORM_WIDE_Y; }

_Static_assert(BRANCH_ADDENDS + BRANCHES <= ROWS_INPUTS && BRANCH_SCALES + BRANCHES <= ROWS_OUTPUTS,
               "a step has room for both branches");
_Static_assert((int)GRAD_DX == NORM_Y && (int)GRAD_INPUTS <= BRANCH_MULTIPLIERS,
               "the gradient's branch has the same slots");

struct norm_quant_options {
    struct dynamic_rule rules[BRANCHES]; /* static quantisation uses only the format */
    struct mx_rule mx;
};
