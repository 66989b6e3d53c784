/* The inverses of sine, cosine and tangent. common.h states their accuracy. */
#pragma once

#include "kernels/math/common.h"

/* (asin s - s) / s^3
 * Fit: 'np.arcsin(x)' 0 0.5 --base x --powers 3 5 ... */
INLINE vreal asin_rest(vreal square, bool half)
{
    if (REAL_IS_F64)
        return vpoly(square, 0.16666666666665722, 0.07500000000270432, 0.04464285687897491,
                     0.030381957187322273, 0.02237180206902286, 0.017359075759089092,
                     0.013891151493543245, 0.012132076981764972, 0.006682029022494374,
                     0.01912270775184761, -0.015610531322088365, 0.03150570451123306);
    if (half)
        return vpoly(square, 0.166801259, 0.0718998015, 0.0641072989);
    return vpoly(square, 0.166667521, 0.0749530941, 0.0454691499, 0.0241847783, 0.0421583056);
}

/* asin a for a <= 1/2, and otherwise asin sqrt((1 - a) / 2), which is half of acos a. */
INLINE vreal asin_folded(vreal a, bool half)
{
    vreal square = vmin(vfma(a, vconst(-0.5), vconst(0.5)), a * a);
    vreal s = vselect(a > (real)0.5, vsqrt(square), a);
    return vfma(asin_rest(square, half) * square, s, s);
}

INLINE vreal vasin(vreal x, bool half)
{
    vreal folded = asin_folded(vabs(x), half);
    vreal steep = vfma(folded, vconst(-2), vconst(M_PI_2));
    return vflip_sign(vselect(vabs(x) > (real)0.5, steep, folded), x);
}

INLINE vreal vacos(vreal x, bool half)
{
    vreal folded = vflip_sign(asin_folded(vabs(x), half), x);
    vreal steep = vfma(folded, vconst(2), (vreal)((x < 0) & (vmask)vconst(M_PI)));
    return vselect(vabs(x) > (real)0.5, steep, (real)M_PI_2 - folded);
}

/* (atan t - t) / t^3
 * Fit: 'np.arctan(x)' 0 1 --base x --powers 3 5 ... */
INLINE vreal atan_rest(vreal square, bool half)
{
    if (REAL_IS_F64)
        return vpoly(square, -0.33333333333333104, 0.19999999999956172, -0.14285714282791767,
                     0.11111111012235365, -0.09090907079558506, 0.0769228059061936,
                     -0.06666409260953046, 0.05880554211108678, -0.05253619153545562,
                     0.04722615168005121, -0.04219837585574288, 0.03665339807314244,
                     -0.029919390870184855, 0.022001030772823584, -0.013913363287355995,
                     0.00720402439970852, -0.0028880734670577364, 0.0008322064953711913,
                     -0.00015230714749660642, 1.3235566813524638e-05);
    if (half)
        return vpoly(square, -0.333088994, 0.196183041, -0.122514866, 0.0587700903, -0.0139550362);
    return vpoly(square, -0.333331525, 0.199937686, -0.142110243, 0.106658928, -0.0755199343,
                 0.0432094261, -0.0163665209, 0.00292035984);
}

/* atan t for 0 <= t <= 1; where `inverted`, atan(1 / t). */
INLINE vreal atan_folded(vreal t, vmask inverted, bool half)
{
    vreal angle = vfma(atan_rest(t * t, half) * (t * t), t, t);
    return vselect(inverted, (real)M_PI_2 - angle, angle);
}

INLINE vreal vatan(vreal x, bool half)
{
    vreal a = vabs(x);
    return vflip_sign(atan_folded(vmin(1 / a, a), a > 1, half), x);
}

INLINE vreal vatan2(vreal y, vreal x, bool half)
{
    vreal rise = vabs(y);
    vreal run = vabs(x);
    /* Between them, vmin and vmax pass on a NaN in either. */
    vreal ratio = vmin(rise, run) / vmax(run, rise);
    /* Two zeros lie on the axis, and two infinities on the diagonal. */
    ratio = vselect(rise == run, (vreal)((run != 0) & (vmask)vconst(1)), ratio);
    vreal angle = atan_folded(ratio, rise > run, half);
    return vflip_sign(vselect((vmask)x < 0, (real)M_PI - angle, angle), y);
}
