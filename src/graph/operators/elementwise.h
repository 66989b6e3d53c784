#pragma once

#include "graph/operators/rules.h"
#include "ops/activation/gelu.h"
#include "ops/activation/rectifier.h"
#include "ops/elementwise/arith.h"
#include "ops/elementwise/select.h"
#include "ops/matmul/outer.h"

enum {
    COMMON_NUMBERS = ALL_FLOATS | SIGNED_INTS | SET(U8) | COMPLEX,
    ADDABLE = COMMON_NUMBERS | SET(BOOL) | SET(C32),
    SIGNED_REALS = ALL_FLOATS | INDEX_DTYPES,
};

void infer_promoted(struct plan *p, view *y, const view *x1, const view *x2);
void infer_comparison(struct plan *p, view *y, const view *x1, const view *x2);
void infer_outer(struct plan *p, view *y, const view *x1, const view *x2);

/* In the dtype of y, which may also be bool or complex32. */
void lower_arithmetic(struct plan *p, enum map_op op, const view *x1, const view *x2,
                      const view *y);
void lower_with_value(struct plan *p, enum map_op op, const view *x, float value, const view *y);
void lower_floor_mod(struct plan *p, const view *x1, const view *x2, const view *y);
void lower_addcdiv(struct plan *p, const view *input, const view *x1, const view *x2,
                   const view *value, const view *y);
void lower_tanh_grad(struct plan *p, const view *y, const view *dy, bool conjugate, const view *z);
void lower_relu6_grad(struct plan *p, const view *gradients, const view *features,
                      const view *backprops);
/* x · sigmoid(scale · x) */
void lower_swish(struct plan *p, const view *x, float scale, const view *y);
void lower_swish_grad(struct plan *p, const view *grad, const view *x, float scale,
                      const view *grad_x);
