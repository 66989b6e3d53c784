#pragma once

#include "graph/operators/rules.h"
#include "ops/activation/rectifier.h"

void infer_mask(struct plan *p, view *mask, const view *x, enum dtype declared);
void lower_mask(struct plan *p, const view *x, const view *mask);
void lower_masked(struct plan *p, const view *gradients, const view *mask, const view *backprops);
