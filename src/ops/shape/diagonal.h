#pragma once

#include "ops/ops.h"
#include "steps/index.h"

void plan_triangle(struct plan *p, enum index_op op, const view *self, int64_t diagonal,
                   const view *out);
void plan_diag(struct plan *p, const view *self, int64_t diagonal, const view *out);
void plan_fill_diagonal(struct plan *p, const view *self, const view *value, bool wrap);
