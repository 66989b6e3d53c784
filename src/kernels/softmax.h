/* What softmax is made of, along any dimension. */
#pragma once

#include "kernels/block.h"
#include "kernels/math/exp.h"

/* A maximum starts here and not at -inf, so that a stretch of -inf sums to 0 and not to NaN. A
 * whole row of -inf still ends as NaN, from 0 / 0. */
#define LEAST_MAXIMUM (REAL_IS_F64 ? -DBL_MAX : -FLT_MAX)

/* e^x as a product, whose last step a sum can fuse. */
struct exponential {
    vreal mantissa, power;
};

/* e^x · 2^lift, for x <= 0 or NaN in fp32 lanes. A result below 2^-126.5 is 0. */
INLINE struct split_power split_nonpositive(vreal x, int lift)
{
    return split_power(vmax(vconst(-88 - lift * M_LN2), x), vconst(M_LOG2E), lift);
}

/* The same in any lanes. */
INLINE struct exponential exp_nonpositive(enum dtype dtype, vreal x, int lift)
{
    if (REAL_IS_F64)
        return (struct exponential){vexp(x, false), vconst(1 << lift)};
    struct split_power t = split_nonpositive(x, lift);
    return (struct exponential){exp2_fraction(dtype, t.fraction), t.power};
}

/* Exponentials that are to be results are lifted by this power of 2 until they are normalised, so
 * that a subnormal result is not lost. */
enum { RESULT_LIFT = REAL_IS_F64 ? 0 : FLT_MANT_DIG };

/* e^(x - maximum) · 2^lift, for a result of that dtype. */
INLINE struct block lifted_exp_below(enum dtype dtype, struct block x, struct block maximum,
                                     int lift)
{
    struct exponential a = exp_nonpositive(dtype, x.first - maximum.first, lift);
    struct exponential b = exp_nonpositive(dtype, x.second - maximum.second, lift);
    return (struct block){a.mantissa * a.power, b.mantissa * b.power};
}

INLINE struct block exp_below(enum dtype dtype, struct block x, struct block maximum)
{
    return lifted_exp_below(dtype, x, maximum, 0);
}

INLINE struct block add_exp_below(enum dtype dtype, struct block sum, struct block x,
                                  struct block maximum)
{
    struct exponential a = exp_nonpositive(dtype, x.first - maximum.first, 0);
    struct exponential b = exp_nonpositive(dtype, x.second - maximum.second, 0);
    return (struct block){vfma(a.mantissa, a.power, sum.first),
                          vfma(b.mantissa, b.power, sum.second)};
}

/* Passes over NaN, which reaches the results through the sum instead. */
INLINE struct block raise_maximum(struct block maximum, struct block x)
{
    return (struct block){vmax(x.first, maximum.first), vmax(x.second, maximum.second)};
}

/* `sum` is that of dy · y. */
INLINE struct block softmax_gradient(struct block y, struct block dy, struct block sum)
{
    return block_mul(y, block_sub(dy, sum));
}

/* `sum` is that of dy. The difference may cancel, so halves too need the full polynomial. */
INLINE struct block log_softmax_gradient(struct block y, struct block dy, struct block sum)
{
    struct block minus_exp = {-vexp(y.first, false), -vexp(y.second, false)};
    return block_fma(minus_exp, sum, dy);
}
