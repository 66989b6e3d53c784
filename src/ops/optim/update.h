/* What the operators that update tensors in place share. */
#pragma once

#include "ops/ops.h"
#include "steps/optimizer.h"

/* Adds a step whose first `tensors` slots have the shape of the first, in any layouts. An input
 * alone may have another dtype. Those that do not lie as the first does go through the workspace.
 */
void plan_update(struct plan *p, const struct step *step, int tensors, size_t attributes_size);

bool expect_number(struct plan *p, const view *v, dtype_set dtypes);
