#pragma once

#include "ops/ops.h"

void plan_softmax_cross_entropy(struct plan *p, const view *features, const view *labels,
                                const view *loss, const view *backprop);
