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
/* Copies each box of the input to the result. */
void plan_copy_boxes(struct plan *p, const struct cuts *cuts, const view *result,
                     const view *input);

/* Views that fill a result between them, each from its start on along one dimension. They have its
 * other extents. Constants are among them only once they are expanded. */
struct parts {
    int count;
    const view *views[MAX_STEP_INPUTS];
    int64_t starts[MAX_STEP_INPUTS];
};

/* An empty view is left out. */
void add_part(struct parts *parts, const view *part, int64_t start);
void plan_join(struct plan *p, const view *result, int dim, const struct parts *parts);
