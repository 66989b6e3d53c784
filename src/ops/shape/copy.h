#pragma once

#include "ops/ops.h"

void plan_assign(struct plan *p, const view *self, const view *source);
