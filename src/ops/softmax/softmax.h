#pragma once

#include "ops/ops.h"

enum softmax_kind { SOFTMAX, LOG_SOFTMAX };

void plan_softmax(struct plan *p, enum softmax_kind kind, const view *self, int64_t dim,
                  const view *out);
void plan_softmax_backward(struct plan *p, enum softmax_kind kind, const view *grad_output,
                           const view *output, int64_t dim, const view *grad_input);
void plan_scaled_masked_softmax(struct plan *p, const view *x, const view *mask, double scale,
                                bool fixed_triu_mask, const view *out);
/* True above the diagonal of x's last two dimensions. */
const view *plan_causal_mask(struct plan *p, const view *x);
