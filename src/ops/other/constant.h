#pragma once

#include "ops/ops.h"

void plan_fill_from(struct plan *p, const view *self, const view *value);
void plan_eye(struct plan *p, int64_t rows, int64_t columns, const view *out);
