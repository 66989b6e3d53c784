/* Sine, cosine, tangent and sinc. common.h states their accuracy. */
#pragma once

#include "kernels/math/common.h"

/* Below this, reduce_by_pi is exact enough, and the fits' margins cover the rounding of x / pi. */
#define TRIG_LIMIT 0x1p20F

/* x - turns pi, for a multiple of one half. pi is a sum of parts whose products are exact. */
INLINE vreal reduce_by_pi(vreal x, vreal turns)
{
    if (VEC_HAS_FMA && !REAL_IS_F64) {
        vreal r = vfma(turns, vconst(-0x1.921fb6p1), x);
        r = vfma(turns, vconst(0x1.777a5cp-24), r);
        return vfma(turns, vconst(0x1.ee59dap-49), r);
    }
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane++) {
        double n = turns[lane];
        x[lane] =
            (real)(x[lane] - n * 0x1.921fb544p1 - n * 0x1.0b4611a6p-33 - n * 0x1.3198a2e037073p-68);
    }
    return x;
}

/* The last bit of an integer that REAL_ROUNDER holds, as a sign. */
INLINE vreal parity_sign(vreal rounded) { return (vreal)((vbits)rounded << SIGN_BIT); }

/* (sin r - r) / r^3
 * Fit: 'np.sin(x)' 0 1.72 --base x --powers 3 5 ...; for fp64, to 1.572 */
INLINE vreal sin_rest(vreal square, bool half)
{
    if (REAL_IS_F64)
        return vpoly(square, -0.16666666666666666, 0.008333333333333207, -0.00019841269841212978,
                     2.755731921169797e-06, -2.5052106918293276e-08, 1.6058941757463765e-10,
                     -7.643039835275587e-13, 2.7216392288353963e-15);
    if (half)
        return vpoly(square, -0.166652426, 0.00830579642, -0.00018284723);
    return vpoly(square, -0.166666523, 0.00833287835, -0.000197961053, 2.57688112e-06);
}

/* Rounding must not take a sine past 1. */
INLINE vreal sin_reduced(vreal r, bool half)
{
    return vlimit(vfma(sin_rest(r * r, half) * (r * r), r, r), -1, 1);
}

__attribute__((noinline, cold, unused)) static vreal replace_huge_angles(vreal result, vreal x,
                                                                         double (*function)(double))
{
    for (int lane = 0; lane < REAL_LANES; lane++)
        if (fabs((double)x[lane]) >= TRIG_LIMIT)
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
    vreal rounded = vfma(vabs(x), vconst(M_1_PI), vconst(REAL_ROUNDER));
    vreal sine = sin_reduced(reduce_by_pi(vabs(x), rounded - REAL_ROUNDER), half);
    return with_huge_angles(vflip_sign(vflip_sign(sine, parity_sign(rounded)), x), x, sin);
}

/* cos x = (-1)^n sin(x - (n - 1/2) pi) */
INLINE vreal vcos(vreal x, bool half)
{
    vreal rounded = vfma(vabs(x), vconst(M_1_PI), vconst(0.5)) + REAL_ROUNDER;
    vreal sine = sin_reduced(reduce_by_pi(vabs(x), rounded - REAL_ROUNDER - (real)0.5), half);
    vmask rounds_to_one = vabs(x) < (real)(REAL_IS_F64 ? 0x1p-27 : 0x1p-12);
    vreal cosine = vselect(rounds_to_one, vconst(1), vflip_sign(sine, parity_sign(rounded)));
    return with_huge_angles(cosine, x, cos);
}

/* (tan r - r) / r^3
 * Fit: 'np.tan(x)' 0 0.88 --base x --powers 3 5 ...; for fp64, to 0.786 */
INLINE vreal tan_rest(vreal square, bool half)
{
    if (REAL_IS_F64)
        return vpoly(square, 0.3333333333333292, 0.13333333333397557, 0.0539682539338553,
                     0.021869489454434055, 0.008863221141886216, 0.003592272725625448,
                     0.0014548496745330403, 0.0005947064355732192, 0.00022336602477361137,
                     0.0001346204638706851, -2.3858445278708675e-05, 8.725863442922852e-05,
                     -4.3755288200942695e-05, 2.0607346795155067e-05);
    if (half)
        return vpoly(square, 0.332787991, 0.139907986, 0.0302593354, 0.0526478067);
    return vpoly(square, 0.333334446, 0.13329719, 0.054360494, 0.0198833439, 0.0141077526,
                 -0.00365997152, 0.00605187379);
}

INLINE vreal vtan(vreal x, bool half)
{
    vreal rounded = vfma(vabs(x), vconst(M_2_PI), vconst(REAL_ROUNDER));
    vreal r = reduce_by_pi(vabs(x), (rounded - REAL_ROUNDER) * (real)0.5);
    vreal tangent = vfma(tan_rest(r * r, half) * (r * r), r, r);
    tangent = vselect((vmask)parity_sign(rounded) < 0, -1 / tangent, tangent);
    return with_huge_angles(vflip_sign(tangent, x), x, tan);
}

/* sin(pi x) / (pi x). In fp32 the period is taken out before multiplying by pi, which is exact. */
INLINE vreal vsinc(vreal x, bool half)
{
    vreal angle = x * (real)M_PI;
    if (REAL_IS_F64)
        return vselect(x == 0, vconst(1), vsin(angle, half) / angle);
    vreal r = vfma(vrint(x * (real)0.5), vconst(-2), x);
    vreal folded = vflip_sign(vmin(1 - vabs(r), vabs(r)), r);
    return vselect(x == 0, vconst(1), sin_reduced(folded * (real)M_PI, half) / angle);
}
