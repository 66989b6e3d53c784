/* The error functions. common.h states their accuracy. */
#pragma once

#include "kernels/math/exp.h"

/* From here on, erfc is 0. */
#define ERFC_HIGHEST (REAL_IS_F64 ? 27.3 : 10.1)

/* erfc a = e^(bend - a^2) / (1 + a), where the bend is small and smooth in u = a / (a + 2).
 * Fit: 'np.log(erfc(x)*(1+x))+x*x' 0 ERFC_HIGHEST --unit 1 --factor 'x/(x+2)'
 *      --variable 'x/(x+2)-0.5' --powers 0 1 ... */
INLINE vreal erfc_bend(vreal a, bool half)
{
    vreal u = a / (a + 2);
    vreal centred = u - (real)0.5;
    if (REAL_IS_F64)
        return u * vpoly(centred, -0.5326579518970558, -0.29192365878318216, 0.5181493278571405,
                         -0.08843802781789024, -0.23781543618330853, -0.03649029817450321,
                         0.26886025955574067, 0.07952967114855708, -0.24369232059912282,
                         -0.19668195474096795, 0.1979253586899569, 0.3201964689684739,
                         -0.05674055191407145, -0.4058421794461188, -0.17829495634056125,
                         0.34780448596940317, 0.4294982396471723, -0.08478022050192505,
                         -0.5183741747394467, -0.2869948440510944, 0.3189828159177097,
                         0.48702795481134636, 0.011217053800708959, -0.33030600761972617,
                         -0.1158391065947802, 0.05932662112940135);
    if (half)
        return u * vpoly(centred, -0.532643139, -0.291893661, 0.515883207, -0.0880558863,
                         -0.190001056, -0.0419176184);
    return u * vpoly(centred, -0.532657921, -0.291923732, 0.51813972, -0.0884240866, -0.237338901,
                     -0.0368115343, 0.260343701, 0.0786585957, -0.177767754, -0.14106369);
}

/* Splits e^(bend - a^2) without rounding the square: half of a's bits square exactly. */
INLINE struct exp_parts split_gaussian(vreal a, vreal bend)
{
    const int dropped = MANTISSA_BITS / 2 + 1;
    vreal head = (vreal)((vbits)a >> dropped << dropped);
    vreal large = -head * head;
    vreal small = vfma(head - a, head + a, bend);
    vreal rounded = vfma(large + small, vconst(M_LOG2E), vconst(EXP_ROUNDER));
    vreal n = rounded - EXP_ROUNDER;
    vreal r = vfma(n, vconst(-LN2_HIGH), large) + vfma(n, vconst(-LN2_LOW), small);
    return (struct exp_parts){rounded, r};
}

/* For a from 0 to ERFC_HIGHEST. */
INLINE vreal erfc_positive(vreal a, bool half)
{
    vreal bend = erfc_bend(a, half);
    struct exp_parts parts =
        half && !REAL_IS_F64 ? split_exp(vfma(a, -a, bend), half) : split_gaussian(a, bend);
    return scale_by_power(exp_reduced(parts.r, half) / (a + 1), parts.rounded);
}

INLINE vreal verfc(vreal x, bool half)
{
    vreal tail = erfc_positive(vmin(vconst(ERFC_HIGHEST), vabs(x)), half);
    return vselect(x < 0, 2 - tail, tail);
}

/* For |x| <= 1, with the accuracy of fp64.
 * Fit: 'erf(x)' 0 1 --base x --powers 1 3 ... */
INLINE vreal erf_central(vreal x)
{
    return vfma(vpoly(x * x, 0.12837916709551256, -0.37612638903183593, 0.11283791670946516,
                      -0.026866170643424187, 0.005223977608359273, -0.0008548326025302988,
                      0.00012055296182552283, -1.4924758260307543e-05, 1.6447656865154593e-06,
                      -1.6210067169629653e-07, 1.3726218004447581e-08, -7.806297622140089e-10),
                x, x);
}

/* For a from 1 to 6, to the accuracy of fp64.
 * Fit: 'np.log(erfc(x))' 1 6 --unit '1/erfc(x)' --variable=x-2 --powers 0 1 ... */
INLINE vreal erf_tail(vreal a)
{
    vreal log_erfc = vpoly(a - 2, -5.364941264616636, -4.418160805994411, -0.9237508418239381,
                           -0.01646511813745695, 0.0035707563476171157, -0.0007323993775936622,
                           0.0001353093323374192, -2.0706471050943394e-05, 1.9521823277025788e-06,
                           2.0372651863594933e-07, -1.7316526303135208e-07, 5.769779400607454e-08,
                           -1.3994928016697192e-08, 2.608736756989698e-09, -2.548015501049823e-10,
                           -7.15563802847271e-11, 3.623255294243442e-11, -4.7841387941070134e-12);
    return 1 - vexp(log_erfc, false);
}

/* In fp32, one formula serves the whole range: 1 - e^(log erfc x).
 * Fit: 'np.log(erfc(x))' 0 4 --unit 'erf(x)/erfc(x)' --powers 1 2 ..., with --base=-x for fp32 */
INLINE vreal verf(vreal x, bool half)
{
    vreal a = vmin(vconst(REAL_IS_F64 ? 6 : 4), vabs(x));
    if (REAL_IS_F64)
        return vflip_sign(vselect(a < 1, erf_central(a), erf_tail(a)), x);
    vreal log_erfc;
    if (half)
        log_erfc =
            a * vpoly(a, -1.12837994, -0.636570632, -0.103233442, 0.0206519403, -0.00207607634);
    else
        log_erfc = vfma(vpoly(a, -0.128379211, -0.63661623, -0.102817386, 0.0193335395,
                              -0.000227033859, -0.00123286282, 0.000373030634, -3.94338822e-05),
                        a, -a);
    return vcopysign(expm1_moderate(log_erfc, half), x);
}
