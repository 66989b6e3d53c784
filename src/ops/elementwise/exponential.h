#pragma once

#include "ops/ops.h"

void plan_logit(struct plan *p, const view *self, double eps, const view *out);
void plan_logit_backward(struct plan *p, const view *self, const view *grad_output, double eps,
                         const view *grad_input);
