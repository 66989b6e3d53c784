#include "ops/elementwise/power.h"

/* Exponents that have a cheaper operation, in the dtypes which that computes in. */
static const struct {
    double exponent;
    enum map_op op;
} fixed_powers[] = {
    {1, MAP_COPY},
    {2, MAP_MUL},
    {3, MAP_CUBE},
    {0.5, MAP_SQRT},
    {-0.5, MAP_RSQRT},
    {-1, MAP_RECIPROCAL},
    {-2, MAP_INVERSE_SQUARE},
};

/* Converting the exponent to the result's dtype must not change it. */
static void expect_integer_exponent(struct plan *p, const view *exponent, enum dtype dtype)
{
    uint64_t largest = UINT64_MAX >> (64 - dtype_bits(dtype) + dtype_in(dtype, SIGNED_INTS));
    if (scalar_real(exponent) < 0)
        plan_refuse(p, "%s is %.0f, but %s has no negative powers", exponent->name,
                    scalar_real(exponent), dtype_name(dtype));
    else if (exponent->dtype != BOOL && (uint64_t)exponent->value.integer > largest)
        plan_refuse(p, "%s is %.0f, which %s cannot hold", exponent->name, scalar_real(exponent),
                    dtype_name(dtype));
}

void plan_pow_scalar(struct plan *p, const view *self, const view *exponent, const view *out)
{
    enum dtype dtype = plan_promote(p, VIEWS(self, exponent), 2);
    if (dtype_in(dtype, INTS))
        expect_integer_exponent(p, exponent, dtype);
    expect_castable(p, dtype, out);
    expect_same_shape(p, out, self);

    if (scalar_equals(exponent, 0)) {
        plan_fill(p, out, 1);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(fixed_powers); i++) {
        enum map_op op = fixed_powers[i].op;
        if (scalar_equals(exponent, fixed_powers[i].exponent) &&
            dtype_in(dtype, map_traits[op].dtypes)) {
            plan_map_step(p, op, dtype, out, op == MAP_MUL ? VIEWS(self, self) : VIEWS(self));
            return;
        }
    }
    plan_map_step(p, MAP_POW, dtype, out, VIEWS(self, exponent));
}
