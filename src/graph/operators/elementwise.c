#include "graph/operators/elementwise.h"

#include <math.h>

#include "ops/shape/copy.h"

void infer_promoted(struct plan *p, view *y, const view *x1, const view *x2)
{
    infer_broadcast(p, y, VIEWS(x1, x2));
    y->dtype = x1->dtype == x2->dtype ? x1->dtype : dtype_promote(x1->dtype, x2->dtype);
    if (y->dtype == NO_DTYPE)
        plan_refuse(p, "x1 is %s and x2 is %s, and no dtype holds both", dtype_name(x1->dtype),
                    dtype_name(x2->dtype));
}

void infer_comparison(struct plan *p, view *y, const view *x1, const view *x2)
{
    infer_broadcast(p, y, VIEWS(x1, x2));
    y->dtype = BOOL;
}

void infer_outer(struct plan *p, view *y, const view *x1, const view *x2)
{
    int64_t rows = expect_known_rank(p, x1, 1, 1) ? x1->shape[0] : UNKNOWN_EXTENT;
    int64_t columns = expect_known_rank(p, x2, 1, 1) ? x2->shape[0] : UNKNOWN_EXTENT;
    set_shape(y, (int64_t[]){rows, columns}, 2);
}

/* No engine computes in complex32. */
static const view *widened(struct plan *p, const view *v)
{
    if (v->dtype != C32)
        return v;
    const view *wide = plan_temp_like(p, C64, v);
    plan_assign(p, wide, v);
    return wide;
}

static enum map_op operation_for(enum map_op op, enum dtype dtype)
{
    if (dtype == BOOL)
        return op == MAP_ADD ? MAP_OR : op == MAP_SUB ? MAP_XOR : MAP_AND;
    return op == MAP_DIV && dtype_in(dtype, INTS) ? MAP_DIV_TRUNC : op;
}

void lower_arithmetic(struct plan *p, enum map_op op, const view *x1, const view *x2, const view *y)
{
    const view *result = y->dtype == C32 ? plan_temp_like(p, C64, y) : y;
    plan_map_step(p, operation_for(op, y->dtype), result->dtype, result,
                  VIEWS(widened(p, x1), widened(p, x2)));
    if (result != y)
        plan_assign(p, y, result);
}

void lower_with_value(struct plan *p, enum map_op op, const view *x, float value, const view *y)
{
    bool is_whole = value == truncf(value) && fabsf(value) < 0x1p63F;
    if (!dtype_in(x->dtype, INTS))
        lower_arithmetic(p, op, x, plan_real(p, value), y);
    else if (is_whole)
        plan_map_step(p, op, x->dtype, y, VIEWS(x, plan_integer(p, (int64_t)value)));
    else
        plan_map_step(p, op, F64, y, VIEWS(x, plan_real(p, value)));
}

void lower_floor_mod(struct plan *p, const view *x1, const view *x2, const view *y)
{
    if (!dtype_in(y->dtype, INTS)) {
        plan_binary(p, MAP_REMAINDER, x1, x2, y);
        return;
    }
    const view *by_zero = lower_map(p, MAP_EQUAL, y->dtype, y, VIEWS(x2, plan_integer(p, 0)));
    plan_where(p, by_zero, x1, lower_map(p, MAP_REMAINDER, y->dtype, y, VIEWS(x1, x2)), y);
}

void lower_addcdiv(struct plan *p, const view *input, const view *x1, const view *x2,
                   const view *value, const view *y)
{
    if (y->dtype != I64) {
        plan_map(p, MAP_ADDCDIV, y, VIEWS(input, x1, x2, value));
        return;
    }
    const view *scaled = lower_map(p, MAP_MUL, I64, y, VIEWS(x1, value));
    plan_binary(p, MAP_ADD, input, lower_map(p, MAP_DIV_TRUNC, I64, y, VIEWS(scaled, x2)), y);
}

void lower_tanh_grad(struct plan *p, const view *y, const view *dy, bool conjugate, const view *z)
{
    if (conjugate || !dtype_in(z->dtype, COMPLEX)) {
        plan_binary(p, MAP_TANH_BACKWARD, dy, y, z);
        return;
    }
    const view *square = lower_map(p, MAP_MUL, z->dtype, z, VIEWS(y, y));
    plan_binary(p, MAP_MUL, dy, lower_map(p, MAP_SUB, z->dtype, z, VIEWS(plan_real(p, 1), square)),
                z);
}

/* The hardtanh gradient lets a NaN feature through, so this selects by two comparisons. */
void lower_relu6_grad(struct plan *p, const view *gradients, const view *features,
                      const view *backprops)
{
    enum dtype dtype = backprops->dtype;
    const view *zero = plan_integer(p, 0);
    const view *above = lower_map(p, MAP_LESS, dtype, features, VIEWS(zero, features));
    const view *below =
        lower_map(p, MAP_LESS, dtype, features, VIEWS(features, plan_integer(p, 6)));
    const view *inside = lower_map(p, MAP_AND, BOOL, features, VIEWS(above, below));
    plan_map_step(p, MAP_WHERE, dtype, backprops, VIEWS(inside, gradients, zero));
}

static const view *scaled_wide(struct plan *p, const view *x, float scale)
{
    return lower_map(p, MAP_MUL, dtype_promote(x->dtype, F32), x, VIEWS(x, plan_real(p, scale)));
}

void lower_swish(struct plan *p, const view *x, float scale, const view *y)
{
    if (scale == 1) {
        plan_unary(p, MAP_SILU, x, y);
        return;
    }
    const view *gate = scaled_wide(p, x, scale);
    plan_map_step(p, MAP_GLU, gate->dtype, y, VIEWS(x, gate));
}

void lower_swish_grad(struct plan *p, const view *grad, const view *x, float scale,
                      const view *grad_x)
{
    const view *scaled = scale == 1 ? x : scaled_wide(p, x, scale);
    plan_map_step(p, MAP_SILU_BACKWARD, scaled->dtype, grad_x, VIEWS(grad, scaled));
}
