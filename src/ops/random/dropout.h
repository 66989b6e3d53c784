#pragma once

#include "ops/ops.h"
#include "plan/random.h"

void plan_dropout_mask(struct plan *p, struct generator generator, const int_list *shape,
                       double probability, enum dtype precision, const view *out);
void plan_apply_dropout(struct plan *p, const view *self, const view *mask, double probability,
                        const view *out);
void plan_dropout(struct plan *p, struct generator generator, const view *input,
                  const view *noise_shape, double probability, const view *out, const view *mask);
