/* The inverse of erf. */
#pragma once

#include "kernels/math/erf.h"
#include "kernels/math/log.h"

/* One step of Halley's method, which takes an estimate from fp32's accuracy to fp64's. */
INLINE vreal refine_erfinv(vreal y, vreal a)
{
    vreal residual = vselect(y < 1, erf_central(y) - a, (1 - a) - erfc_positive(y, false));
    vreal slope = (real)M_2_SQRTPI * vexp(-y * y, false);
    return y - residual / vfma(y, residual, slope);
}

/* erfinv(a) / a is smooth in w = -log(1 - a^2), and in the tail, in the root of w.
 * With W for '-np.log(erfc(x)*(1+erf(x)))':
 * Fit: 'x/erf(x)' 0 2.08 --variable=W-2.5 --powers 0 1 ...
 * Fit: 'x/erf(x)' 2.07 5.87 --variable='np.sqrt(W)-3' --powers 0 1 ... */
INLINE vreal verfinv(vreal x, bool half)
{
    vreal a = vabs(x);
    vreal w = -log_of_parts(split_normal((1 - a) * (1 + a)), half);
    vreal centred = w - (real)2.5;
    vreal ratio = half ? vpoly(centred, 1.50138676, 0.246675894, -0.00410786225, -0.0012815817,
                               0.000187597441, 1.35377627e-06)
                       : vpoly(centred, 1.50140941, 0.246640742, -0.0041776686, -0.00125374331,
                               0.000218564237, -4.38134248e-06, -3.5168855e-06, 3.41987374e-07,
                               2.73850791e-08);
    vmask tail = a > (real)0.9966; /* w > 4.99 */
    if (vany(tail)) {
        vreal far = vpoly(vsqrt(w) - 3, 2.83297706, 1.00167739, 0.00943669397, -0.00766540412,
                          0.00574575085, -0.0035225146, 0.00133192679, -9.60907055e-05,
                          -0.000167836144, 8.25095194e-05, -1.64682842e-05, 1.26027896e-06);
        ratio = vselect(tail, far, ratio);
    }
    vreal result = REAL_IS_F64 ? refine_erfinv(ratio * a, a) : ratio * a;
    vreal outside = vselect(a == 1, vconst(INFINITY), vconst(NAN));
    return vflip_sign(vselect(a < 1, result, outside), x);
}
