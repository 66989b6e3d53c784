#pragma once

#include "graph/operators/products.h"
#include "ops/optim/optimizers.h"

/* A masked score becomes -10000, so a row that is masked altogether gives equal weights. */
void lower_masked_softmax(struct plan *p, const view *x, const view *mask, float scale, bool causal,
                          const view *y);
void lower_masked_softmax_grad(struct plan *p, const view *y_grad, const view *y, const view *mask,
                               float scale, bool causal, const view *x_grad);

void infer_cross_entropy(struct plan *p, view *loss, const view *features, const view *labels);
void lower_cross_entropy(struct plan *p, const view *features, const view *labels, const view *loss,
                         const view *backprop);

/* Each output may be the input that it updates. */
void lower_adam(struct plan *p, const struct adam_arguments *a, bool nesterov,
                const view *parameter, const view *mean, const view *squares);
void lower_adamw(struct plan *p, struct adam_arguments a, const view *parameter, const view *mean,
                 const view *squares);
