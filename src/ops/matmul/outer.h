#pragma once

#include "ops/ops.h"

void plan_outer(struct plan *p, const view *self, const view *other, const view *out);
