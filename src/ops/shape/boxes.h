/* Results that are put together from boxes of their input, as rolls and pads are. */
#pragma once

#include "ops/ops.h"

/* Positions of the result from `to` on come from those of the input from `from` on, `step` apart.
 */
struct stretch {
    int64_t to, length;
    int64_t from, step;
};

enum { MAX_STRETCHES = 3 };

/* A dimension with no stretches is taken whole. */
struct cuts {
    int counts[MAX_RANK];
    struct stretch stretches[MAX_RANK][MAX_STRETCHES];
};

typedef void box_function(struct plan *p, const view *result_part, const view *input_part);

/* Calls a function for each combination of stretches that is not empty. */
void for_each_box(struct plan *p, const struct cuts *cuts, const view *result, const view *input,
                  box_function *function);
