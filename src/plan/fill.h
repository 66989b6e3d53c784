/* Fills of a tensor that may overlap itself, which PyTorch accepts. All writes store one value, so
 * their order does not matter; still, no step writes an element twice. */
#pragma once

#include "plan/plan.h"

/* `value` has rank 0. */
void plan_fill_with(struct plan *p, const view *self, const view *value);
/* An element is filled if the mask, which broadcasts to self, is true at any of its indices. */
void plan_fill_where(struct plan *p, const view *self, const view *mask, const view *value);
