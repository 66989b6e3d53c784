#pragma once

#include "ops/ops.h"

/* One quantised output. Dynamic quantisation multiplies by `scale` first, and has no offset. */
struct branch {
    const view *codes;
    const view *scale, *offset;
    const view *scales_out;
};

#define BRANCH(codes, scale, offset, scales_out) ((struct branch){codes, scale, offset, scales_out})

void plan_rms_norm_quant(struct plan *p, const view *x, const view *gamma, const view *beta,
                         double epsilon, bool divides, struct branch y, const view *rstd);
void plan_add_rms_norm_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                             int64_t axis, double epsilon, bool divides, struct branch y1,
                             struct branch y2, const view *sum);
void plan_add_rms_norm_dynamic_quant(struct plan *p, const view *x1, const view *x2,
                                     const view *gamma, const view *beta, double epsilon,
                                     const int_list *mask, struct branch y1, struct branch y2,
                                     const view *sum);
/* Without x2 there is no sum. */
void plan_rms_norm_mx_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                            const view *beta, double epsilon, int64_t algorithm,
                            const char *round_mode, enum dtype dtype, const view *y,
                            const view *sum, const view *scales, const view *rstd);
void plan_add_layer_norm_quant(struct plan *p, const view *x1, const view *x2, const view *gamma,
                               const view *beta, const view *bias, const char *mode, double epsilon,
                               bool divides, struct branch y1, struct branch y2, const view *sum);
void plan_rms_norm_grad_quant(struct plan *p, const view *dy, const view *x, const view *rstd,
                              const view *gamma, const char *mode, bool divides, struct branch dx,
                              const view *dgamma);
