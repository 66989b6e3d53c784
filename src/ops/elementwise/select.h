#pragma once

#include "ops/ops.h"

void plan_clamp(struct plan *p, const view *self, const view *min, const view *max,
                const view *out);
void plan_where(struct plan *p, const view *condition, const view *self, const view *other,
                const view *out);
void plan_nan_to_num(struct plan *p, const view *self, double nan, double posinf, double neginf,
                     const view *out);
