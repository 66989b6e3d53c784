/* The inverse of erf. */
#pragma once

#include "kernels/math/erf.h"
#include "kernels/math/log.h"

/* One step of Halley's method, which takes an estimate from fp32's accuracy to fp64's. */
INLINE vreal refine_erfinv_tail(vreal y, vreal a)
{
    vreal residual = (1 - a) - erfc_positive(y, false);
    vreal slope = (real)M_2_SQRTPI * vexp(-y * y, false);
    return y - residual / vfma(y, residual, slope);
}

/* erfinv(a) / a is smooth in w = -log(1 - a^2), and in the tail, in the root of w.
 * With W for '-np.log(erfc(x)*(1+erf(x)))':
 * Fit: 'x/erf(x)' 0 2.08 --variable=W-2.5 --powers 0 1 ... */
INLINE vreal erfinv_central_ratio(vreal w, bool half)
{
    vreal centred = w - (real)2.5;
    if (REAL_IS_F64)
        return vpoly(centred, 1.501409351110792, 0.24664027674416708, -0.00417731772438278,
                     -0.0012527079078119199, 0.00021825026433873256, -4.996079595900055e-06,
                     -3.4166195834494645e-06, 4.787252140300909e-07, 1.3416787212211606e-08,
                     -1.0861165177232517e-08, 9.073158149379175e-10, 1.1960509689830067e-10,
                     -3.110836132998242e-11, 9.121618216171785e-13, 5.372742364019336e-13,
                     -7.624513232951917e-14, -3.1909301432717288e-15, 1.911156776754446e-15,
                     -1.0028161179575693e-16, -2.7811587805228496e-17, 2.501280105427501e-18,
                     1.9877158072116133e-19);
    if (half)
        return vpoly(centred, 1.50138676, 0.246675894, -0.00410786225, -0.0012815817,
                     0.000187597441, 1.35377627e-06);
    return vpoly(centred, 1.50140941, 0.246640742, -0.0041776686, -0.00125374331, 0.000218564237,
                 -4.38134248e-06, -3.5168855e-06, 3.41987374e-07, 2.73850791e-08);
}

/* Fit: 'x/erf(x)' 2.07 5.87 --variable='np.sqrt(W)-3' --powers 0 1 ... */
INLINE vreal erfinv_tail(vreal a, vreal w)
{
    vreal y = a * vpoly(vsqrt(w) - 3, 2.83297706, 1.00167739, 0.00943669397, -0.00766540412,
                        0.00574575085, -0.0035225146, 0.00133192679, -9.60907055e-05,
                        -0.000167836144, 8.25095194e-05, -1.64682842e-05, 1.26027896e-06);
    return REAL_IS_F64 ? refine_erfinv_tail(y, a) : y;
}

INLINE vreal verfinv(vreal x, bool half)
{
    vreal a = vabs(x);
    vreal w = -log_of_parts(split_normal((1 - a) * (1 + a)), half);
    vreal result = erfinv_central_ratio(w, half) * a;
    vmask tail = a > (real)0.9966; /* w > 4.99 */
    if (vany(tail))
        result = vselect(tail, erfinv_tail(a, w), result);
    vreal outside = vselect(a == 1, vconst(INFINITY), vconst(NAN));
    return vflip_sign(vselect(a < 1, result, outside), x);
}
