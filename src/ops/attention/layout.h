/* Layouts of attention's tensors. A layout has a letter for each dimension: B for the batch, N for
 * heads, S for positions, T for those of packed sequences, D along a head, and H for N and D. */
#pragma once

#include "ops/ops.h"

enum { BATCH, HEAD, POSITION, ELEMENT, CANONICAL_RANK };

struct extents {
    int64_t of[CANONICAL_RANK];
};

bool is_packed(const char *layout);
/* Reads a tensor's extents, and checks that it has that many heads. */
struct extents expect_extents(struct plan *p, const view *v, const char *layout, int64_t heads);
/* The number of heads if the layout tells it, and otherwise as many as fit at that width. */
int64_t heads_in(const view *v, const char *layout, int64_t width);
struct extents extents_of(const view *canonical);
struct extents with_width(struct extents extents, int64_t width);
/* Checks the shape, and returns the view as [B, N, S, D]. Null gives null, and so does a refusal.
 */
const view *plan_canonical(struct plan *p, const view *v, const char *layout,
                           struct extents extents);

/* Two views end to end in the workspace, or the first itself if the second is null. */
const view *plan_joined(struct plan *p, const view *first, const view *second, int dim);
