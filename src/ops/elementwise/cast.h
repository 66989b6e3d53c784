#pragma once

#include "ops/ops.h"

void plan_cast(struct plan *p, const view *self, enum dtype dtype, const view *out);
