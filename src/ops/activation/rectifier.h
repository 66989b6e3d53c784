#pragma once

#include "ops/elementwise/arith.h"

void plan_relu(struct plan *p, const view *self, const view *out);
void plan_hardtanh(struct plan *p, const view *self, const view *min, const view *max,
                   const view *out);
