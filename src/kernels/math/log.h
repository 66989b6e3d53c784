/* Logarithms. common.h states their accuracy. */
#pragma once

#include "kernels/math/common.h"

/* The number 2^exponent (1 + fraction), with 1 + fraction between the square roots of 1/2 and 2.
 * Where the logarithm is infinite or NaN, so is the exponent; the fraction is always finite. */
struct log_parts {
    vreal exponent, fraction;
};

/* For a positive, finite and normal x. */
INLINE struct log_parts split_normal(vreal x)
{
    const vbits lowest = (vbits)vconst(M_SQRT1_2);
    vbits bits = (vbits)x + ((vbits)vconst(1) - lowest);
    vreal biased = (vreal)(bits >> MANTISSA_BITS | (vbits)vconst(REAL_WHOLE));
    vreal mantissa = (vreal)((bits & (((real_bits)1 << MANTISSA_BITS) - 1)) + lowest);
    return (struct log_parts){biased - (REAL_WHOLE + EXPONENT_BIAS), mantissa - 1};
}

/* Where x is not positive, finite and normal. Adding 1 to the exponent takes all those below 2. */
INLINE vmask lacks_plain_log(vreal x)
{
    const vbits one = (vbits)vconst(REAL_MIN);
    return (vmask)((vbits)x + one) < (vmask)(2 * one);
}

INLINE struct log_parts split_log(vreal x)
{
    if (__builtin_expect(!vany(lacks_plain_log(x)), 1))
        return split_normal(x);

    vmask tiny = x < REAL_MIN;
    struct log_parts parts = split_normal(vselect(tiny, x * REAL_WHOLE, x));
    vreal exponent = parts.exponent - (vreal)(tiny & (vmask)vconst(MANTISSA_BITS));
    exponent = vselect(x == 0, vconst(-INFINITY), vselect(x < INFINITY, exponent, x));
    parts.exponent = vselect(x < 0, vconst(NAN), exponent);
    return parts;
}

/* log(1 + f) for a fraction of log_parts; in fp64, by the series of 2 atanh(f / (2 + f)).
 * Fit: 'np.log1p(x)' -0.2929 0.4143 --base x --powers 2 3 ... */
INLINE vreal log1p_reduced(vreal f, bool half)
{
    if (REAL_IS_F64) {
        vreal s = f / (f + 2);
        vreal series = vpoly(s * s, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13,
                             2.0 / 15, 2.0 / 17, 2.0 / 19, 2.0 / 21);
        return vfma(s, vfma(s * s, series, -f), f);
    }
    vreal curvature =
        half ? vpoly(f, -0.499917328, 0.332740366, -0.253882736, 0.219279721, -0.142138526)
             : vpoly(f, -0.499999911, 0.333339483, -0.250017792, 0.199621409, -0.165702075,
                     0.149172202, -0.14308624, 0.0873737708);
    return vfma(curvature, f * f, f);
}

INLINE vreal log_of_parts(struct log_parts parts, bool half)
{
    return vfma(parts.exponent, vconst(M_LN2), log1p_reduced(parts.fraction, half));
}

INLINE vreal vlog(vreal x, bool half) { return log_of_parts(split_log(x), half); }

INLINE vreal vlog2(vreal x, bool half)
{
    struct log_parts parts = split_log(x);
    return vfma(log1p_reduced(parts.fraction, half), vconst(M_LOG2E), parts.exponent);
}

/* log10(2) comes in two parts, so that powers of ten give whole numbers. */
INLINE vreal vlog10(vreal x, bool half)
{
    struct log_parts parts = split_log(x);
    vreal rest = log1p_reduced(parts.fraction, half) * (real)M_LOG10E;
    rest = vfma(parts.exponent, vconst(4.605038981195214e-06), rest);
    return vfma(parts.exponent, vconst(0x1.344p-2), rest);
}

INLINE vreal vlog1p(vreal x, bool half)
{
    vreal sum = x + 1;
    /* What rounding took from the sum, times the slope. vmin drops the NaN at -1 and infinity. */
    vreal correction = vmin((x - (sum - 1)) / sum, vconst(1));
    return vcopysign(vlog(sum, half) + correction, x);
}

/* log(1 + x) for a finite x >= 0, without a branch. Keeps NaN. */
INLINE vreal vlog1p_positive(vreal x, bool half)
{
    vreal sum = x + 1;
    return log_of_parts(split_normal(sum), half) + (x - (sum - 1)) / sum;
}
