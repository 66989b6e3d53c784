#pragma once

#include "ops/quant/codes.h"

void plan_quantize(struct plan *p, const view *x, const view *scales, const view *zero_points,
                   enum dtype dtype, int64_t axis, const view *out);
void plan_ascend_quant(struct plan *p, const view *x, const view *scale, const view *offset,
                       bool sqrt_mode, const char *round_mode, enum dtype dtype, int64_t axis,
                       const view *y);
void plan_ascend_anti_quant(struct plan *p, const view *x, const view *scale, const view *offset,
                            enum dtype dtype, bool sqrt_mode, const view *y);
void plan_quant_scatter(struct plan *p, const view *self, const view *indices, const view *updates,
                        const view *scales, const view *zero_points, int64_t axis,
                        int64_t quant_axis, int64_t reduction);

void plan_fake_quant_per_channel(struct plan *p, const view *self, const view *scale,
                                 const view *zero_point, int64_t axis, int64_t lowest,
                                 int64_t highest, const view *out, const view *mask);
void plan_fake_quant_per_tensor(struct plan *p, const view *self, const view *scale,
                                const view *zero_point, float enabled, int64_t lowest,
                                int64_t highest, const view *out, const view *mask);

void plan_trans_quant_param(struct plan *p, const view *scale, const view *offset,
                            int64_t round_mode, const view *out);
