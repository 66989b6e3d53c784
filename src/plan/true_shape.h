/* Outputs whose shape depends on data: from a step's count to the caller's descriptor. */
#pragma once

#include "plan/plan.h"

/* A temporary of one int64, for a step to write its count to. */
const view *plan_count(struct plan *p);
/* Declares the count to be the true extent of one dimension of an output argument. The steps must
 * write the result where view_cut_to says, and fail if the count exceeds the room. */
void plan_true_extent(struct plan *p, const view *out, int dim, const view *count);

/* ---- Once all steps have run, and while the workspace still holds their counts ---- */

bool has_true_shape(const struct plan *p, int buffer);
/* A tensor argument's view, cut to its true shape if it has one. */
view true_view(const struct plan *p, int buffer, const char *workspace);
/* Updates the outputs' descriptors, except those destroyed or initialised anew since phase one. */
void report_true_shapes(const struct plan *p, const char *workspace);
