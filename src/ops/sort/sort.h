#pragma once

#include "ops/ops.h"

void plan_sort(struct plan *p, const view *self, bool stable, int64_t dim, bool descending,
               const view *values, const view *indices);
void plan_topk(struct plan *p, const view *self, int64_t k, int64_t dim, bool largest, bool sorted,
               const view *values, const view *indices);
void plan_kthvalue(struct plan *p, const view *self, int64_t k, int64_t dim, bool keep,
                   const view *values, const view *indices);
void plan_search(struct plan *p, const view *sequence, const view *self, bool narrow, bool right,
                 const view *sorter, const view *out);
void plan_bucketize(struct plan *p, const view *self, const view *boundaries, bool narrow,
                    bool right, const view *out);
