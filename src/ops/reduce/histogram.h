#pragma once

#include "ops/ops.h"

void plan_bincount(struct plan *p, const view *self, const view *weights, int64_t min_length,
                   const view *out);
void plan_histc(struct plan *p, const view *self, int64_t bins, const view *min, const view *max,
                const view *out);
