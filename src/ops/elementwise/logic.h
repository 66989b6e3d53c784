#pragma once

#include "ops/ops.h"

void plan_logical_not(struct plan *p, const view *self, const view *out);
void plan_bitwise_not(struct plan *p, const view *self, const view *out);
