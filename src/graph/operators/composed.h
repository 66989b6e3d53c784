#pragma once

#include "graph/operators/rules.h"

struct sgd {
    const view *parameters, *gradient, *learning_rate, *accum, *momentum, *stat;
    float dampening, weight_decay;
    bool nesterov;
};

void expect_sgd(struct plan *p, const struct sgd *sgd);
/* Each output may be the input that it updates. */
void lower_sgd(struct plan *p, const struct sgd *sgd, const view *parameters, const view *accum,
               const view *stat);

void expect_boxes(struct plan *p, const view *boxes, const view *sizes, bool reversed);
void lower_normalize_boxes(struct plan *p, const view *boxes, const view *sizes, bool reversed,
                           const view *y);
