/* What the vector functions in this directory are made of.
 *
 * They work on `vreal` and treat infinities, NaN, zeros and subnormals as C's functions do. They
 * are within 4 ULP. With the constant `half`, which fp64 ignores, the relative error may reach
 * 3e-5: enough for a result that is rounded to 16 bits. No lane depends on its neighbours.
 *
 * A comment "Fit:" gives the arguments of tools/minimax.py for the coefficients below it, to
 * which those for fp64 add --double. */
#pragma once

#include <float.h>

#include "kernels/real.h"

#if defined(LANE_IS_f64)
typedef uint64_t real_bits;
#else
typedef uint32_t real_bits;
#endif
typedef real_bits vbits __attribute__((vector_size(VBYTES)));

enum {
    MANTISSA_BITS = REAL_IS_F64 ? 52 : 23,
    EXPONENT_BIAS = REAL_IS_F64 ? 1023 : 127,
    SIGN_BIT = 8 * sizeof(real) - 1,
};

#define REAL_MIN ((real)(REAL_IS_F64 ? DBL_MIN : FLT_MIN))
/* From here on, all numbers are whole. */
#define REAL_WHOLE ((real)(REAL_IS_F64 ? 0x1p52 : 0x1p23))
/* Added to a small number, rounds it to an integer, which then sits in the low bits. */
#define REAL_ROUNDER ((real)1.5 * REAL_WHOLE)

/* ln 2 as a sum. The first part is so short that its product with an exponent is exact. */
#define LN2_HIGH (REAL_IS_F64 ? 0x1.62e42feep-1 : 0x1.62e4p-1)
#define LN2_LOW (REAL_IS_F64 ? 0x1.a39ef35793c76p-33 : 0x1.7f7d1cf79abcap-20)

INLINE vf32 horner_f32(vf32 x, const double *coefficients, int count)
{
    vf32 sum = splat((float)coefficients[count - 1]);
    UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = vfma(sum, x, splat((float)coefficients[i]));
    return sum;
}

/* One long chain would leave the core waiting, so the higher terms form four, in x^4. */
INLINE vf64 horner_f64(vf64 x, const double *coefficients, int count)
{
    enum { CHAINS = 4, LOW_TERMS = 2, LONG = 10 };
    int single = count < LONG ? count : LOW_TERMS + CHAINS;
    vf64 fourth = (x * x) * (x * x);
    vf64 terms[LONG];
    UNROLL
    for (int i = 0; i < single; i++) {
        int top = count >= LONG && i >= LOW_TERMS ? i + (count - 1 - i) / CHAINS * CHAINS : i;
        terms[i] = splat_f64(coefficients[top]);
        UNROLL
        for (int lower = top - CHAINS; lower >= i; lower -= CHAINS)
            terms[i] = vfma(terms[i], fourth, splat_f64(coefficients[lower]));
    }
    vf64 sum = terms[single - 1];
    UNROLL
    for (int i = single - 2; i >= 0; i--)
        sum = vfma(sum, x, terms[i]);
    return sum;
}

/* The polynomial with these coefficients, the constant term first. */
#define vpoly(x, ...)                                                    \
    BY_LANE(x, horner_f32, horner_f64)(x, (const double[]){__VA_ARGS__}, \
                                       (int)COUNT_OF(((const double[]){__VA_ARGS__})))

/* Keeps NaN. */
INLINE vreal vlimit(vreal x, double low, double high)
{
    return vmin(vconst(high), vmax(vconst(low), x));
}

/* x, negated in the lanes where `sign` has its sign bit set. */
INLINE vreal vflip_sign(vreal x, vreal sign)
{
    return (vreal)((vbits)x ^ ((vbits)sign & (real_bits)1 << SIGN_BIT));
}
