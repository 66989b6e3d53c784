/* The error functions. common.h states their accuracy. */
#pragma once

#include "kernels/math/exp.h"

/* 1 - e^(log erfc x): one formula for the whole range.
 * Fit: 'np.log(erfc(x))' 0 4 --unit 'erf(x)/erfc(x)' --powers 1 2 ..., with --base=-x for fp32 */
INLINE vreal verf(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(erf, x);
    vreal a = vmin(vconst(4), vabs(x));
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

/* erfc a = e^(bend - a^2) / (1 + a), where the bend is small and smooth in u = a / (a + 2).
 * Fit: 'np.log(erfc(x)*(1+x))+x*x' 0 10.1 --unit 1 --factor 'x/(x+2)' --variable 'x/(x+2)-0.5'
 *      --powers 0 1 ... */
INLINE vreal erfc_positive(vreal a, bool half)
{
    vreal u = a / (a + 2);
    vreal centred = u - (real)0.5;
    struct exp_parts parts;
    if (half) {
        vreal bend = u * vpoly(centred, -0.532643139, -0.291893661, 0.515883207, -0.0880558863,
                               -0.190001056, -0.0419176184);
        parts = split_exp(vfma(a, -a, bend), half);
    } else {
        vreal bend =
            u * vpoly(centred, -0.532657921, -0.291923732, 0.51813972, -0.0884240866, -0.237338901,
                      -0.0368115343, 0.260343701, 0.0786585957, -0.177767754, -0.14106369);
        /* The exponent reaches -100, so it is kept in two parts. Twelve bits square exactly. */
        vreal head = (vreal)((vbits)a >> 12 << 12);
        vreal large = -head * head;
        vreal small = vfma(head - a, head + a, bend);
        parts.rounded = vfma(large + small, vconst(M_LOG2E), vconst(EXP_ROUNDER));
        vreal n = parts.rounded - EXP_ROUNDER;
        parts.r = vfma(n, vconst(-LN2_HIGH), large) + vfma(n, vconst(-LN2_LOW), small);
    }
    return scale_by_power(exp_reduced(parts.r, half) / (a + 1), parts.rounded);
}

INLINE vreal verfc(vreal x, bool half)
{
    if (REAL_IS_F64)
        return vlibm(erfc, x);
    vreal tail = erfc_positive(vmin(vconst(10.1), vabs(x)), half);
    return vselect(x < 0, 2 - tail, tail);
}
