#pragma once

#include "ops/ops.h"

void plan_unscale(struct plan *p, const view_list *gradients, const view *found,
                  const view *factor);
void plan_update_scale(struct plan *p, const view *scale, const view *tracker, const view *found,
                       double growth, double backoff, int64_t interval, const view *new_scale,
                       const view *new_tracker);
