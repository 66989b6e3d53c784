#pragma once

#include "ops/ops.h"

void plan_is_close(struct plan *p, const view *self, const view *other, double rtol, double atol,
                   bool equal_nan, const view *out);
void plan_is_in_scalar(struct plan *p, const view *element, const view *candidate,
                       bool assume_unique, bool invert, const view *out);
void plan_is_in_tensor(struct plan *p, const view *element, const view *candidates,
                       bool assume_unique, bool invert, const view *out);
void plan_is_infinity(struct plan *p, const view *self, int sign, const view *out);
