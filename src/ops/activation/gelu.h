#pragma once

#include "ops/ops.h"

/* The values of `approximate`. */
enum { GELU_ERF, GELU_TANH };

void plan_gelu(struct plan *p, const view *self, const view *out);
void plan_gelu_v2(struct plan *p, const view *self, int64_t approximate, const view *out);
void plan_gelu_backward(struct plan *p, const view *gradient, const view *self,
                        const char *approximate, const view *out);
