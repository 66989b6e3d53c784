#include "ops/elementwise/select.h"

#include <math.h>

/* Whether an integer scalar lies below (-1), within (0) or above (1) an integer dtype's range. */
static int side_of_range(const view *scalar, enum dtype dtype)
{
    int value_bits = dtype_bits(dtype) - dtype_in(dtype, SIGNED_INTS);
    uint64_t highest = UINT64_MAX >> (64 - value_bits);
    if (scalar->dtype == I64 && scalar->value.integer < 0)
        return dtype_in(dtype, SIGNED_INTS) && ~(uint64_t)scalar->value.integer <= highest ? 0 : -1;
    return (uint64_t)scalar->value.integer > highest;
}

/* A bound beyond the dtype's range would wrap around. On its own side it binds nothing. */
static const view *effective_bound(struct plan *p, const view *bound, enum dtype dtype,
                                   int own_side)
{
    if (!view_is_constant(bound) || !dtype_in(bound->dtype, INTS) || !dtype_in(dtype, INTS))
        return bound;
    int side = side_of_range(bound, dtype);
    if (side == -own_side)
        plan_refuse(p, "%s is %.0f, which %s cannot hold", bound->name, scalar_real(bound),
                    dtype_name(dtype));
    return side == own_side ? NULL : bound;
}

static bool is_absent_or_number(const view *bound)
{
    return !bound || (view_is_constant(bound) && !isnan(scalar_real(bound)));
}

static void plan_clamp_to_numbers(struct plan *p, enum dtype dtype, const view *self,
                                  const view *min, const view *max, const view *out)
{
    expect_castable(p, dtype, out);
    expect_same_shape(p, out, self);
    if (min)
        plan_map_step(p, max ? MAP_BETWEEN : MAP_AT_LEAST, dtype, out, VIEWS(self, min, max));
    else if (max)
        plan_map_step(p, MAP_AT_MOST, dtype, out, VIEWS(self, max));
    else
        plan_copy(p, out, self);
}

void plan_clamp(struct plan *p, const view *self, const view *min, const view *max, const view *out)
{
    if (!expect_present(p, min ? min : max, "max, as well as min,"))
        return;
    expect_dtype_in(p, self, REALS);
    expect_dtype_in(p, min, REALS);
    expect_dtype_in(p, max, REALS);
    enum dtype dtype = plan_promote(p, VIEWS(self, min ? min : max, max ? max : min), 3);
    /* As in PyTorch, bools may have one bound, and it must be a tensor. */
    if (dtype == BOOL && (!min || !max) && !view_is_constant(min ? min : max)) {
        plan_binary(p, min ? MAP_MAXIMUM : MAP_MINIMUM, self, min ? min : max, out);
        return;
    }
    if (dtype == BOOL)
        expect_dtype_in(p, self, REAL_NUMBERS);
    min = effective_bound(p, min, dtype, -1);
    max = effective_bound(p, max, dtype, 1);

    if (is_absent_or_number(min) && is_absent_or_number(max))
        plan_clamp_to_numbers(p, dtype, self, min, max, out);
    else if (min && max)
        plan_map(p, MAP_CLAMP, out, VIEWS(self, min, max));
    else
        plan_binary(p, min ? MAP_MAXIMUM : MAP_MINIMUM, self, min ? min : max, out);
}

void plan_where(struct plan *p, const view *condition, const view *self, const view *other,
                const view *out)
{
    expect_dtype_in(p, condition, SET(BOOL) | SET(U8));
    plan_map(p, MAP_WHERE, out, VIEWS(condition, self, other));
}

void plan_nan_to_num(struct plan *p, const view *self, double nan, double posinf, double neginf,
                     const view *out)
{
    expect_dtype_in(p, self, STANDARD);
    expect_like(p, out, self);
    if (dtype_in(self->dtype, INTS_AND_BOOL)) {
        plan_copy(p, out, self);
        return;
    }
    int parts = dtype_in(self->dtype, COMPLEX) ? 2 : 1;
    for (int part = 0; part < parts; part++) {
        const view *from = parts == 2 ? plan_complex_part(p, self, part) : self;
        const view *to = parts == 2 ? plan_complex_part(p, out, part) : out;
        plan_map(p, MAP_NAN_TO_NUM, to,
                 VIEWS(from, plan_real(p, nan), plan_real(p, posinf), plan_real(p, neginf)));
    }
}
