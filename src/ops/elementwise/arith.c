#include "ops/elementwise/arith.h"

#include <math.h>

static enum dtype expect_alpha(struct plan *p, const view *a, const view *b, const view *alpha)
{
    enum dtype dtype = plan_promote(p, VIEWS(a, b), 2);
    double value = scalar_real(alpha);
    if (dtype_in(dtype, INTS_AND_BOOL) && (value != trunc(value) || isinf(value)))
        plan_refuse(p, "alpha is %g, but must be whole, as the result is %s", value,
                    dtype_name(dtype));
    return dtype;
}

void plan_add(struct plan *p, const view *self, const view *other, const view *alpha,
              const view *out)
{
    bool may_be_bool = self->dtype == BOOL && other->dtype == BOOL;
    if (scalar_equals(alpha, 1) && !may_be_bool)
        plan_binary(p, MAP_ADD, self, other, out);
    else if (expect_alpha(p, self, other, alpha) == BOOL && !scalar_equals(alpha, 0))
        plan_binary(p, MAP_OR, self, other, out);
    else
        plan_map(p, MAP_ADD_SCALED, out, VIEWS(self, other, alpha));
}

static const view *negated(struct plan *p, const view *scalar)
{
    union constant value = scalar->value;
    if (scalar->dtype == BOOL)
        return plan_integer(p, -(int64_t)value.truth);
    if (dtype_in(scalar->dtype, INTS))
        return plan_integer(p, (int64_t)-(uint64_t)value.integer);
    value = (union constant){.parts = {-value.parts[0], -value.parts[1]}};
    return plan_constant(p, scalar->name, scalar->dtype, value);
}

void plan_sub(struct plan *p, const view *self, const view *other, const view *alpha,
              const view *out)
{
    expect_dtype_in(p, self, NUMBERS);
    expect_dtype_in(p, other, NUMBERS);
    if (scalar_equals(alpha, 1)) {
        plan_binary(p, MAP_SUB, self, other, out);
        return;
    }
    expect_alpha(p, self, other, alpha);
    plan_map(p, MAP_ADD_SCALED, out, VIEWS(self, other, negated(p, alpha)));
}

void plan_add_relu(struct plan *p, const view *self, const view *other, const view *alpha,
                   const view *out)
{
    expect_alpha(p, self, other, alpha);
    plan_map(p, MAP_ADD_RELU, out, VIEWS(self, other, alpha));
}

/* PyTorch has no integer result here, but chips do: asnumpy's lcm relies on it. */
void plan_quotient(struct plan *p, const view *self, const view *other, const view *out)
{
    bool integral =
        dtype_in(self->dtype, INTS) && dtype_in(other->dtype, INTS) && dtype_in(out->dtype, INTS);
    plan_binary(p, integral ? MAP_DIV_TRUNC : MAP_DIV, self, other, out);
}

void plan_divide(struct plan *p, const view *self, const view *other, int mode, const view *out)
{
    static const enum map_op by_mode[] = {MAP_DIV, MAP_DIV_TRUNC, MAP_DIV_FLOOR};
    if (expect_range(p, "mode", mode, 0, 2))
        plan_binary(p, by_mode[mode], self, other, out);
}

void plan_real_part(struct plan *p, const view *self, const view *out)
{
    plan_unary(p, MAP_COPY, dtype_in(self->dtype, COMPLEX) ? plan_complex_part(p, self, 0) : self,
               out);
}

void plan_complex(struct plan *p, const view *real, const view *imag, const view *out)
{
    expect_dtype_in(p, real, SET(F16) | SET(F32) | SET(F64));
    expect_same_dtype(p, imag, real);
    expect_dtype(p, out, real->dtype == F16 ? C32 : real->dtype == F32 ? C64 : C128);
    if (!expect_broadcast(p, out, VIEWS(real, imag), 2))
        return;
    if (out->dtype == C32) {
        plan_copy(p, plan_complex_part(p, out, 0), real);
        plan_copy(p, plan_complex_part(p, out, 1), imag);
    } else {
        plan_map_step(p, MAP_COMPLEX, real->dtype, out, VIEWS(real, imag));
    }
}

void plan_fold(struct plan *p, enum map_op op, const view_list *tensors, const view *out)
{
    if (!expect_members(p, tensors))
        return;
    const view *const *items = tensors->items;
    enum dtype dtype = plan_promote(p, items, tensors->count);
    op = op == MAP_ADD && dtype == BOOL ? MAP_OR : op;
    for (int i = 0; i < tensors->count; i++)
        expect_dtype_in(p, items[i], map_traits[op].dtypes | SET(BOOL));
    expect_castable(p, dtype, out);
    expect_broadcast(p, out, items, tensors->count);
    if (tensors->count == 1)
        plan_copy(p, out, items[0]);

    /* A long sum of halves is rounded once, at the end. */
    bool has_partials = tensors->count > 2;
    if (has_partials && op == MAP_ADD && dtype_in(dtype, HALVES))
        dtype = F32;
    const view *partial = has_partials && out->dtype != dtype ? plan_temp_like(p, dtype, out) : out;
    for (int i = 1; i < tensors->count; i++)
        plan_map_step(p, op, dtype, i + 1 < tensors->count ? partial : out,
                      VIEWS(i == 1 ? items[0] : partial, items[i]));
}
