#pragma once

#include "ops/ops.h"

struct bag_arguments {
    const view *weight, *indices, *offsets;
    bool scale_by_frequency; /* concerns only the gradient */
    int64_t mode;
    bool sparse; /* the same */
    const view *sample_weights;
    bool include_last_offset;
    int64_t padding;
    const view *out, *owners, *sizes, *winners;
};

void plan_embedding_backward(struct plan *p, const view *gradient, const view *indices,
                             int64_t rows, int64_t padding, bool scale_by_frequency,
                             const view *out);
void plan_embedding_bag(struct plan *p, const struct bag_arguments *it);
void plan_embedding_renorm(struct plan *p, const view *self, const view *indices, double max_norm,
                           double power);
