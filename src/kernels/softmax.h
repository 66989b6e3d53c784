/* What softmax is made of, along any dimension. */
#pragma once

#include "kernels/block.h"
#include "kernels/exp.h"
#include "kernels/math/exp.h"

/* A maximum starts here and not at -inf, so that a stretch of -inf sums to 0 and not to NaN. A
 * whole row of -inf still ends as NaN, from 0 / 0. */
#define LEAST_MAXIMUM (REAL_IS_F64 ? -DBL_MAX : -FLT_MAX)

/* e^x for x <= 0 or NaN. In fp32, a result below 2^-126.5 is 0. */
INLINE vreal exp_nonpositive(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vexp(x, false);
    vf32 limited = vmax(splat(-88), (vf32)x);
    vf32 log2e = splat((float)M_LOG2E);
    vf32 rounded = vfma(limited, log2e, splat(EXPONENT_ROUNDER));
    vf32 fraction = vfma(limited, log2e, EXPONENT_ROUNDER - rounded);
    return (vreal)(exp2_fraction(fraction, half) * (vf32)((vu32)rounded << 23));
}

INLINE struct block exp_below(struct block x, struct block maximum, bool half)
{
    return (struct block){exp_nonpositive(x.first - maximum.first, half),
                          exp_nonpositive(x.second - maximum.second, half)};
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
