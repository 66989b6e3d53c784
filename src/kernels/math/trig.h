/* Sine, cosine, tangent and sinc. common.h states their accuracy. */
#pragma once

#include "kernels/math/common.h"
#include "kernels/math/wide.h"

/* Below this, reduce_by_pi is exact enough, and the fits' margins cover the rounding of x / pi. */
#define TRIG_LIMIT 0x1p20F

/* x - turns pi, for a multiple of one half, in fp32 lanes. */
INLINE vreal reduce_by_pi(vreal x, vreal turns)
{
    if (VEC_HAS_FMA) {
        vreal r = vfma(turns, vconst(-0x1.921fb6p1), x);
        r = vfma(turns, vconst(0x1.777a5cp-24), r);
        return vfma(turns, vconst(0x1.ee59dap-49), r);
    }
    const double pi_high = 0x1.921fb544p1;
    const double pi_low = 0x1.0b4611a626331p-33;
    struct wide angle = vwiden((vf32)x);
    struct wide n = vwiden((vf32)turns);
    return (vreal)vnarrow(angle.low - n.low * pi_high - n.low * pi_low,
                          angle.high - n.high * pi_high - n.high * pi_low);
}

/* The last bit of an integer that REAL_ROUNDER holds, as a sign. */
INLINE vreal parity_sign(vreal rounded) { return (vreal)((vbits)rounded << SIGN_BIT); }

/* Fit: 'np.sin(x)' 0 1.72 --base x --powers 3 5 ... */
INLINE vreal sin_reduced(vreal r, bool half)
{
    vreal square = r * r;
    vreal rest = half ? vpoly(square, -0.166652426, 0.00830579642, -0.00018284723)
                      : vpoly(square, -0.166666523, 0.00833287835, -0.000197961053, 2.57688112e-06);
    return vfma(rest * square, r, r);
}

__attribute__((noinline, cold, unused)) static vreal replace_huge_angles(vreal result, vreal x,
                                                                         double (*function)(double))
{
    for (int lane = 0; lane < REAL_LANES; lane++)
        if (fabs(x[lane]) >= TRIG_LIMIT)
            result[lane] = (real)function(x[lane]);
    return result;
}

/* Leaves angles from TRIG_LIMIT on, which need hundreds of bits of pi, to libm. */
INLINE vreal with_huge_angles(vreal result, vreal x, double (*function)(double))
{
    return vany(vabs(x) >= TRIG_LIMIT) ? replace_huge_angles(result, x, function) : result;
}

INLINE vreal vsin(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(sin, x);
    vreal rounded = vfma(vabs(x), vconst(M_1_PI), vconst(REAL_ROUNDER));
    vreal sine = sin_reduced(reduce_by_pi(vabs(x), rounded - REAL_ROUNDER), half);
    return with_huge_angles(vflip_sign(vflip_sign(sine, parity_sign(rounded)), x), x, sin);
}

/* cos x = (-1)^n sin(x - (n - 1/2) pi) */
INLINE vreal vcos(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(cos, x);
    vreal rounded = vfma(vabs(x), vconst(M_1_PI), vconst(0.5)) + REAL_ROUNDER;
    vreal sine = sin_reduced(reduce_by_pi(vabs(x), rounded - REAL_ROUNDER - (real)0.5), half);
    return with_huge_angles(vflip_sign(sine, parity_sign(rounded)), x, cos);
}

/* Fit: 'np.tan(x)' 0 0.88 --base x --powers 3 5 ... */
INLINE vreal vtan(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(tan, x);
    vreal rounded = vfma(vabs(x), vconst(M_2_PI), vconst(REAL_ROUNDER));
    vreal r = reduce_by_pi(vabs(x), (rounded - REAL_ROUNDER) * (real)0.5);
    vreal square = r * r;
    vreal rest = half ? vpoly(square, 0.332787991, 0.139907986, 0.0302593354, 0.0526478067)
                      : vpoly(square, 0.333334446, 0.13329719, 0.054360494, 0.0198833439,
                              0.0141077526, -0.00365997152, 0.00605187379);
    vreal tangent = vfma(rest * square, r, r);
    tangent = vselect((vmask)parity_sign(rounded) < 0, -1 / tangent, tangent);
    return with_huge_angles(vflip_sign(tangent, x), x, tan);
}

/* sin(pi x) / (pi x). In fp32 the period is taken out before multiplying by pi, which is exact. */
INLINE vreal vsinc(vreal x, bool half)
{
    vreal angle = x * (real)M_PI;
    if (REAL_IS_F64)
        return vselect(x == 0, vconst(1), vlibm(sin, angle) / angle);
    vreal r = vfma(vrint(x * (real)0.5), vconst(-2), x);
    vreal folded = vflip_sign(vmin(1 - vabs(r), vabs(r)), r);
    return vselect(x == 0, vconst(1), sin_reduced(folded * (real)M_PI, half) / angle);
}
