#pragma once

#include "ops/ops.h"

void plan_pow_scalar(struct plan *p, const view *self, const view *exponent, const view *out);
