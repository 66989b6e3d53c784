#pragma once

#include "ops/ops.h"

void plan_masked_fill(struct plan *p, const view *self, const view *mask, const view *value);
void plan_masked_scatter(struct plan *p, const view *self, const view *mask, const view *source);
void plan_masked_select(struct plan *p, const view *self, const view *mask, const view *out);
void plan_nonzero(struct plan *p, const view *self, int counted_dim, const view *out);
