#pragma once

#include "ops/ops.h"

void plan_gelu(struct plan *p, const view *self, const view *out);
