#pragma once

#include "ops/ops.h"

struct ctc {
    const view *log_probs, *targets;
    const int_list *input_lengths, *target_lengths;
    int64_t blank;
    bool zero_infinity;
    const view *losses, *alphas;
};

void plan_ctc(struct plan *p, const struct ctc *ctc);
void plan_ctc_gradient(struct plan *p, const struct ctc *ctc, const view *gradient,
                       const view *out);
