#pragma once

#include "ops/ops.h"

void plan_cat(struct plan *p, const view_list *tensors, int64_t dim, const view *out);
void plan_stack(struct plan *p, const view_list *tensors, int64_t dim, const view *out);
void plan_split(struct plan *p, const view *self, const int_list *sizes, int64_t dim,
                const view_list *outs);
void plan_chunk_cat(struct plan *p, const view_list *tensors, int64_t dim, int64_t chunks,
                    const view *out);
