#pragma once

#include "ops/optim/update.h"

struct adam_arguments {
    const view *parameter, *mean, *squares, *peak, *gradient;
    bool amsgrad, maximize;
    const view *rate, *decay, *beta1, *beta2, *epsilon;
    /* With the number of steps the peak is updated, and with the powers it is only read. */
    const view *steps;
    const view *beta1_power, *beta2_power;
};

void plan_adamw(struct plan *p, const struct adam_arguments *a);
void plan_sgd(struct plan *p, const view_list *parameters, const view_list *gradients,
              const view_list *velocities, const view *scale, bool is_first_step,
              const struct sgd_attributes *attributes);
