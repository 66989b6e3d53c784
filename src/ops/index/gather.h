#pragma once

#include "ops/ops.h"
#include "plan/index.h"

void plan_take_slices(struct plan *p, const view *self, int64_t dim, const view *index,
                      const view *out);
void plan_index_select(struct plan *p, const view *self, int64_t dim, const view *index,
                       const view *out);
void plan_take(struct plan *p, const view *self, const view *index, const view *out);
void plan_embedding(struct plan *p, const view *weight, const view *indices, const view *out);
void plan_gather(struct plan *p, const view *self, int64_t dim, const view *index, const view *out);
