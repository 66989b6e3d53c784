/* Products with quantised factors. Grouped products are planned through the same functions. */
#pragma once

#include "ops/matmul/matmul.h"

/* How a product is cut into groups at run time; null for an ordinary one. Then b and its
 * parameters have a leading dimension with one index for each of the step's groups. */
struct grouping {
    const view *list;
    struct gemm_groups groups;
};

/* y = x @ ((weight + offset)·scale) + bias. Without a scale the weight is plain floats. */
struct weighted {
    const view *y, *x, *weight, *scale, *offset, *bias;
    int64_t scale_depth;
    const struct grouping *grouping;
};

/* out = (x1 @ x2 + an integer bias)·scale·row_scale + a floating bias or the offset. An int32
 * output gets only the sum. With groups along K, the offset is subtracted from x2 instead. For int8
 * times int4, out = ((x1 - 8) @ (x2·scale) + bias)·row_scale. */
struct integer_product {
    const view *out, *x1, *x2, *scale, *row_scale, *bias, *offset;
    int64_t scale_depth;
    const struct grouping *grouping;
};

void plan_weighted(struct plan *p, struct weighted w);
void plan_integer_product(struct plan *p, struct integer_product q);
/* Rounds to nearest even, and saturates. Overwrites the values. */
void plan_round_to_int8(struct plan *p, const view *out, const view *values);

void plan_weight_quant_matmul(struct plan *p, const view *x, const view *weight, const view *scale,
                              const view *offset, const view *quant_scale, const view *quant_offset,
                              const view *bias, int group_size, int64_t inner_precise,
                              const view *y);
void plan_quant_matmul(struct plan *p, const view *x1, const view *x2, const view *x1_scale,
                       const view *x2_scale, const view *y_scale, const view *x1_offset,
                       const view *x2_offset, const view *y_offset, const view *bias,
                       bool transpose_x1, bool transpose_x2, int64_t group_size, const view *out);
/* A scale of 64-bit integers as the float32 in each one's low half; any other as it is. */
const view *plan_float_scale(struct plan *p, const view *scale);
