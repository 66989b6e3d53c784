/* The exponential functions, and tanh. common.h states their accuracy. */
#pragma once

#include "kernels/math/common.h"

/* Beyond these, e^x is 0 and infinity, with a margin; and below the last, e^x - 1 is -1. */
#define EXP_LOWEST (REAL_IS_F64 ? -750.0 : -110.0)
#define EXP_HIGHEST (REAL_IS_F64 ? 715.0 : 95.0)
#define EXPM1_LOWEST (REAL_IS_F64 ? -40.0 : -20.0)

/* Rounds to an integer n, and leaves n plus twice the exponent's bias in the low bits. */
#define EXP_ROUNDER (REAL_ROUNDER + 2 * EXPONENT_BIAS)

/* The number 2^n e^r, with |r| <= ln 2 / 2. */
struct exp_parts {
    vreal rounded; /* n + EXP_ROUNDER */
    vreal r;
};

INLINE struct exp_parts split_exp(vreal x, bool half)
{
    vreal rounded = vfma(x, vconst(M_LOG2E), vconst(EXP_ROUNDER));
    vreal n = rounded - EXP_ROUNDER;
    if (half && !REAL_IS_F64)
        return (struct exp_parts){rounded, vfma(n, vconst(-M_LN2), x)};
    return (struct exp_parts){rounded, vfma(n, vconst(-LN2_LOW), vfma(n, vconst(-LN2_HIGH), x))};
}

/* (e^r - 1 - r) / r^2; in fp64, by its Taylor series.
 * Fit: 'np.expm1(x)' -0.3467 0.3467 --base x --powers 2 3 ... */
INLINE vreal exp_curvature(vreal r, bool half)
{
    if (REAL_IS_F64)
        return vpoly(r, 1.0 / 2, 1.0 / 6, 1.0 / 24, 1.0 / 120, 1.0 / 720, 1.0 / 5040, 1.0 / 40320,
                     1.0 / 362880, 1.0 / 3628800, 1.0 / 39916800, 1.0 / 479001600,
                     1.0 / 6227020800);
    if (half)
        return vpoly(r, 0.50001657, 0.16749689, 0.0416097902);
    return vpoly(r, 0.49999997, 0.166665465, 0.0416674353, 0.00836625881, 0.00138706458);
}

INLINE vreal exp_reduced(vreal r, bool half)
{
    return vfma(vfma(exp_curvature(r, half), r, vconst(1)), r, vconst(1));
}

/* 2^f for |f| <= 1/2 in fp32 lanes, as accurate as a result of that dtype needs. The relative error
 * is 1.0e-4 for BF16, 2.8e-6 for F16, and otherwise 9.3e-8.
 * Fit: 'np.exp2(x)' -0.5 0.5 --base 1 --powers 1 2 3 ... */
INLINE vreal exp2_fraction(enum dtype dtype, vreal f)
{
    if (dtype == BF16)
        return vpoly(f, 1, 0.693282902, 0.242210954, 0.0550090447);
    if (dtype == F16)
        return vpoly(f, 1, 0.693124175, 0.240240946, 0.0559065118, 0.00958303735);
    return vpoly(f, 1, 0.693147004, 0.240222469, 0.0555071123, 0.00967129413, 0.00132694072);
}

INLINE vreal expm1_reduced(vreal r, bool half) { return vfma(exp_curvature(r, half), r * r, r); }

/* 2^n as a product, since n may lie outside the range of exponents. */
struct exp_factors {
    vreal first, second;
};

INLINE struct exp_factors factor_power(vreal rounded)
{
    vbits first = (vbits)rounded >> 1 << MANTISSA_BITS;
    return (struct exp_factors){(vreal)first, (vreal)(((vbits)rounded << MANTISSA_BITS) - first)};
}

/* x 2^n, rounded once. */
INLINE vreal scale_by_power(vreal x, vreal rounded)
{
    struct exp_factors power = factor_power(rounded);
    return x * power.first * power.second;
}

INLINE vreal vexp(vreal x, bool half)
{
    struct exp_parts parts = split_exp(vlimit(x, EXP_LOWEST, EXP_HIGHEST), half);
    return scale_by_power(exp_reduced(parts.r, half), parts.rounded);
}

/* 2^t = power * 2^fraction, with a fraction of at most a half. */
struct split_power {
    vreal power, fraction;
};

/* For t = a * b + lift, which FMA need not round. A t that rounds to -127 gives the power 0, and
 * 128 gives infinity; nothing beyond them is allowed. For fp32 lanes. */
INLINE struct split_power split_power(vreal a, vreal b, int lift)
{
    const vreal rounder = vconst(REAL_ROUNDER + EXPONENT_BIAS + lift);
    vreal rounded = vfma(a, b, rounder);
    return (struct split_power){(vreal)((vbits)rounded << MANTISSA_BITS),
                                vfma(a, b, rounder - rounded)};
}

INLINE vreal vexp2(vreal x, bool half)
{
    x = vlimit(x, EXP_LOWEST * M_LOG2E, EXP_HIGHEST * M_LOG2E);
    vreal rounded = x + EXP_ROUNDER;
    vreal r = (x - (rounded - EXP_ROUNDER)) * (real)M_LN2;
    return scale_by_power(exp_reduced(r, half), rounded);
}

/* e^x - 1 for |x| < 80. Loses the sign of a zero. */
INLINE vreal expm1_moderate(vreal x, bool half)
{
    struct exp_parts parts = split_exp(x, half);
    vreal power = (vreal)(((vbits)parts.rounded - EXPONENT_BIAS) << MANTISSA_BITS);
    return vfma(expm1_reduced(parts.r, half), power, power - 1);
}

/* (2^n e^r - 1) times a power of two, without overflow on the way. */
INLINE vreal expm1_times(struct exp_parts parts, real factor, bool half)
{
    struct exp_factors power = factor_power(parts.rounded);
    vreal inverse_second = (vreal)(2 * (vbits)vconst(1) - (vbits)power.second);
    vreal scaled = vfma(expm1_reduced(parts.r, half), power.first, power.first - inverse_second);
    return scaled * (power.second * factor);
}

INLINE vreal vexpm1(vreal x, bool half)
{
    return vcopysign(expm1_times(split_exp(vlimit(x, EXPM1_LOWEST, EXP_HIGHEST), half), 1, half),
                     x);
}

INLINE vreal vtanh(vreal x, bool half)
{
    vreal magnitude = vmin(vconst(-EXPM1_LOWEST / 2), vabs(x));
    vreal grown = expm1_moderate(magnitude + magnitude, half);
    return vflip_sign(grown / (grown + 2), x);
}
