#pragma once

#include "graph/operators/rules.h"

void infer_cdist_grad(struct plan *p, view *y, const view *x1, const view *declared);
void lower_cdist_grad(struct plan *p, const view *grad, const view *x1, const view *x2,
                      const view *distances, float order, const view *y);
