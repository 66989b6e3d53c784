/* x^y. common.h states the accuracy. */
#pragma once

#include "kernels/math/exp.h"
#include "kernels/math/log.h"
#include "kernels/math/wide.h"

/* y log2 x reaches 150, so a result of 24 bits needs a logarithm of 32. fp64 lanes give that with
 * or without FMA, and leave a single rounding: powers that fp32 can hold come out exact.
 * Fit: '2*np.arctanh(x)/np.log(2)' 0 0.1716 --base '2*x/np.log(2)' --powers 3 5 7 9
 * Fit: 'np.exp2(x)' -0.5 0.5 --base '1+np.log(2)*x' --powers 2 3 4 5 6 */
INLINE vf64 pow_in_f64(vf64 exponent, vf64 fraction, vf64 y)
{
    const double rounder = 0x1.8p52 + 1023;
    vf64 s = fraction / (fraction + 2);
    vf64 series = vpoly(s * s, 2 * M_LOG2E, 0.961796701, 0.577078819, 0.411927283, 0.336489737);
    vf64 t = vmin(splat_f64(200), vmax(splat_f64(-200), y * vfma(s, series, exponent)));
    vf64 rounded = t + rounder;
    vf64 mantissa = vpoly(t - (rounded - rounder), 1, M_LN2, 0.240226477, 0.0555036254,
                          0.00961851049, 0.00133900333, 0.000153243833);
    return mantissa * (vf64)((vi64)rounded << 52);
}

/* Fit: 'np.log2(1+x)' -0.2929 0.4143 --powers 1 2 3 4 5 6 */
INLINE vreal pow_of_parts(struct log_parts x, vreal y, bool half)
{
    if (half) {
        vreal slope = vpoly(x.fraction, 1.44270158, -0.721206248, 0.479813576, -0.366498351,
                            0.318183959, -0.206133842);
        return vexp2(y * vfma(slope, x.fraction, x.exponent), half);
    }
    struct wide exponent = vwiden((vf32)x.exponent);
    struct wide fraction = vwiden((vf32)x.fraction);
    struct wide power = vwiden((vf32)y);
    return (vreal)vnarrow(pow_in_f64(exponent.low, fraction.low, power.low),
                          pow_in_f64(exponent.high, fraction.high, power.high));
}

/* With C's rules for negative, zero, infinite and NaN operands. */
INLINE vreal pow_of_anything(vreal x, vreal y, bool half)
{
    vreal result = pow_of_parts(split_log(vabs(x)), y, half);
    vmask whole = vrint(y) == y;
    vmask odd = whole & (vrint(y * (real)0.5) * 2 != y);
    vmask one = (y == 0) | (x == 1) | ((x == -1) & whole);
    result = vflip_sign(vselect(one, vconst(1), result), (vreal)(odd & (vmask)x));
    return vselect((x < 0) & (x > -INFINITY) & ~whole, vconst(NAN), result);
}

INLINE vreal vpow(vreal x, vreal y, bool half)
{
    if (REAL_IS_F64)
        return vlibm2(pow, x, y);
    vmask usual = (x >= REAL_MIN) & (x + vabs(y) < INFINITY);
    if (__builtin_expect(vany(~usual), 0))
        return pow_of_anything(x, y, half);
    return pow_of_parts(split_normal(x), y, half);
}
