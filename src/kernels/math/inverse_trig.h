/* The inverses of sine, cosine and tangent. common.h states their accuracy. */
#pragma once

#include "kernels/math/common.h"

/* asin a for a <= 1/2, and otherwise asin sqrt((1 - a) / 2), which is half of acos a.
 * Fit: 'np.arcsin(x)' 0 0.5 --base x --powers 3 5 ... */
INLINE vreal asin_folded(vreal a, bool half)
{
    vreal square = vmin(vfma(a, vconst(-0.5), vconst(0.5)), a * a);
    vreal s = vselect(a > (real)0.5, vsqrt(square), a);
    vreal rest =
        half ? vpoly(square, 0.166801259, 0.0718998015, 0.0641072989)
             : vpoly(square, 0.166667521, 0.0749530941, 0.0454691499, 0.0241847783, 0.0421583056);
    return vfma(rest * square, s, s);
}

INLINE vreal vasin(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(asin, x);
    vreal folded = asin_folded(vabs(x), half);
    vreal steep = vfma(folded, vconst(-2), vconst(M_PI_2));
    return vflip_sign(vselect(vabs(x) > (real)0.5, steep, folded), x);
}

INLINE vreal vacos(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(acos, x);
    vreal folded = vflip_sign(asin_folded(vabs(x), half), x);
    vreal steep = vfma(folded, vconst(2), (vreal)((x < 0) & (vmask)vconst(M_PI)));
    return vselect(vabs(x) > (real)0.5, steep, (real)M_PI_2 - folded);
}

/* atan t for 0 <= t <= 1; where `inverted`, atan(1 / t).
 * Fit: 'np.arctan(x)' 0 1 --base x --powers 3 5 ... */
INLINE vreal atan_folded(vreal t, vmask inverted, bool half)
{
    vreal square = t * t;
    vreal rest =
        half ? vpoly(square, -0.333088994, 0.196183041, -0.122514866, 0.0587700903, -0.0139550362)
             : vpoly(square, -0.333331525, 0.199937686, -0.142110243, 0.106658928, -0.0755199343,
                     0.0432094261, -0.0163665209, 0.00292035984);
    vreal angle = vfma(rest * square, t, t);
    return vselect(inverted, (real)M_PI_2 - angle, angle);
}

INLINE vreal vatan(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(atan, x);
    vreal a = vabs(x);
    return vflip_sign(atan_folded(vmin(1 / a, a), a > 1, half), x);
}

INLINE vreal vatan2(vreal y, vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm2(atan2, y, x);
    vreal rise = vabs(y);
    vreal run = vabs(x);
    /* Between them, vmin and vmax pass on a NaN in either. */
    vreal ratio = vmin(rise, run) / vmax(run, rise);
    /* Two zeros lie on the axis, and two infinities on the diagonal. */
    ratio = vselect(rise == run, (vreal)((run != 0) & (vmask)vconst(1)), ratio);
    vreal angle = atan_folded(ratio, rise > run, half);
    return vflip_sign(vselect((vmask)x < 0, (real)M_PI - angle, angle), y);
}
