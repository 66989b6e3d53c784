/* Losses whose targets are the numbers of classes. */
#pragma once

#include "ops/loss/pointwise.h"

struct nll {
    bool of_images;
    const view *self, *target, *weight;
    int64_t reduction, ignored;
    const view *total_weight;
};

void plan_nll(struct plan *p, const struct nll *nll, const view *out);
void plan_nll_gradient(struct plan *p, const struct nll *nll, const view *gradient,
                       const view *out);
void plan_multilabel_margin(struct plan *p, const view *self, const view *target, int64_t reduction,
                            const view *out, const view *is_target);
