#pragma once

#include "ops/ops.h"

void plan_round(struct plan *p, enum map_op op, const view *self, const view *out);
void plan_round_decimals(struct plan *p, const view *self, int64_t decimals, const view *out);
