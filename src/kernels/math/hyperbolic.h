/* The hyperbolic functions and their inverses; tanh is in exp.h. common.h states their accuracy. */
#pragma once

#include "kernels/math/exp.h"
#include "kernels/math/log.h"

/* Beside 1, the square of the first is nothing; and 1 is nothing beside that of the second. */
#define HYPERBOLIC_TINY ((real)0x1p-30)
#define HYPERBOLIC_HUGE ((real)0x1p30)

/* g + g / (2 g + 1), where g = (e^a - 1) / 2 overflows no sooner than the result. */
INLINE vreal vsinh(vreal x, bool half)
{
    vreal a = vmin(vconst(EXP_HIGHEST), vabs(x));
    vreal g = expm1_times(split_exp(a, half), 0.5, half);
    vreal ratio = vmin(g / (g + (real)0.5), vconst(1)); /* drops the NaN of an infinite g */
    return vselect(a < HYPERBOLIC_TINY, x, vflip_sign(vfma(ratio, vconst(0.5), g), x));
}

INLINE vreal vcosh(vreal x, bool half)
{
    struct exp_parts parts = split_exp(vmin(vconst(EXP_HIGHEST), vabs(x)), half);
    vreal halved = scale_by_power(exp_reduced(parts.r, half), parts.rounded - 1);
    return halved + (real)0.25 / halved;
}

/* log(1 + excess); for a huge a, whose square may have overflowed in the excess, log 2a. */
INLINE vreal log_of_root_sum(vreal a, vreal excess, bool half)
{
    vmask huge = a > HYPERBOLIC_HUGE;
    vreal result = vlog1p_positive(vselect(huge, a - 1, excess), half);
    return vselect(a == INFINITY, a, result + (vreal)(huge & (vmask)vconst(M_LN2)));
}

INLINE vreal vasinh(vreal x, bool half)
{
    vreal a = vabs(x);
    vreal excess = a + a * a / (1 + vsqrt(vfma(a, a, vconst(1))));
    return vflip_sign(log_of_root_sum(a, excess, half), x);
}

INLINE vreal vacosh(vreal x, bool half)
{
    vreal above = x - 1;
    vreal excess = above + vsqrt(vfma(above, above, above + above));
    return vselect(x < 1, vconst(NAN), log_of_root_sum(x, excess, half));
}

INLINE vreal vatanh(vreal x, bool half)
{
    vreal a = vabs(x);
    vreal result = vlog1p_positive((a + a) / (1 - a), half) * (real)0.5;
    vreal outside = vselect(a == 1, vconst(INFINITY), vconst(NAN));
    return vflip_sign(vselect(a < 1, result, outside), x);
}
