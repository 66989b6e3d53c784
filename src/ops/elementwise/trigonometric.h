#pragma once

#include "ops/ops.h"

void plan_angle(struct plan *p, const view *self, const view *out);
void plan_polar(struct plan *p, const view *magnitude, const view *angle, const view *out);
