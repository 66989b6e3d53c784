#pragma once

#include "ops/ops.h"

enum pad_mode { PAD_CONSTANT, PAD_REFLECT, PAD_REPLICATE };

void plan_constant_pad(struct plan *p, const view *self, const int_list *pad, const view *value,
                       const view *out);
void plan_pad(struct plan *p, enum pad_mode mode, int dims, const view *self,
              const int_list *padding, const view *out);
void plan_pad_backward(struct plan *p, enum pad_mode mode, int dims, const view *gradient,
                       const view *self, const int_list *padding, const view *out);
