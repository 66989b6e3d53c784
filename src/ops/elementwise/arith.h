#pragma once

#include "ops/ops.h"

void plan_add(struct plan *p, const view *self, const view *other, const view *alpha,
              const view *out);
void plan_sub(struct plan *p, const view *self, const view *other, const view *alpha,
              const view *out);
void plan_add_relu(struct plan *p, const view *self, const view *other, const view *alpha,
                   const view *out);
void plan_quotient(struct plan *p, const view *self, const view *other, const view *out);
void plan_divide(struct plan *p, const view *self, const view *other, int mode, const view *out);
void plan_real_part(struct plan *p, const view *self, const view *out);
void plan_complex(struct plan *p, const view *real, const view *imag, const view *out);
void plan_fold(struct plan *p, enum map_op op, const view_list *tensors, const view *out);
