/* Losses that are a function of each element and its target. */
#pragma once

#include "ops/ops.h"
#include "steps/loss.h"

struct loss {
    enum loss_op op;
    const view *self, *target;
    int64_t reduction;
    const view *weight, *positive_weight;
    double beta;
};

void plan_loss(struct plan *p, const struct loss *loss, const view *out);
void plan_loss_gradient(struct plan *p, const struct loss *loss, const view *gradient,
                        const view *out);

bool expect_reduction(struct plan *p, int64_t reduction);
