/* x^y in fp64 lanes. y log x reaches 700, so the logarithm is carried as a sum of two numbers, of
 * about 64 bits together. The result is within 1 ULP, and exact where it can be. */
#pragma once

#include "kernels/math/exp.h"
#include "kernels/math/log.h"

struct two_part {
    vreal high, low;
};

/* Exact if |a| >= |b|, or a is 0. */
INLINE struct two_part ordered_sum(vreal a, vreal b)
{
    vreal sum = a + b;
    return (struct two_part){sum, b - (sum - a)};
}

/* Exact with FMA, but for b.low's share. */
INLINE struct two_part product_of(vreal a, struct two_part b)
{
    vreal high = a * b.high;
    return (struct two_part){high, vfma(a, b.low, vfma(a, b.high, -high))};
}

/* By the series of 2 atanh s, whose first two terms need both parts. */
INLINE struct two_part long_log(struct log_parts x)
{
    const struct two_part two_thirds = {vconst(0x1.5555555555555p-1),
                                        vconst(0x1.5555555555555p-55)};
    struct two_part divisor = ordered_sum(vconst(2), x.fraction);
    vreal inverse = 1 / divisor.high;
    vreal s = x.fraction * inverse;
    vreal s_low = vfma(-s, divisor.low, vfma(-s, divisor.high, x.fraction)) * inverse;

    struct two_part square = product_of(s, (struct two_part){s});
    struct two_part cube = product_of(s, square);
    struct two_part second = product_of(cube.high, two_thirds);
    vreal z = square.high;
    vreal series = vpoly(z, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13, 2.0 / 15, 2.0 / 17,
                         2.0 / 19, 2.0 / 21, 2.0 / 23, 2.0 / 25);

    struct two_part lead = ordered_sum(x.exponent * (real)LN2_HIGH, s + s);
    struct two_part sum = ordered_sum(lead.high, second.high);
    vreal low = vfma(s_low, vpoly(z, 2, 2, 2), vfma(cube.low, two_thirds.high, second.low));
    low = vfma(x.exponent, vconst(LN2_LOW), low + (lead.low + sum.low));
    return ordered_sum(sum.high, vfma(cube.high * z, series, low));
}

/* For |t| < 700. */
INLINE vreal long_exp(struct two_part t)
{
    vreal rounded = vfma(t.high, vconst(M_LOG2E), vconst(REAL_ROUNDER));
    vreal n = rounded - REAL_ROUNDER;
    struct two_part r =
        ordered_sum(vfma(n, vconst(-LN2_HIGH), t.high), vfma(n, vconst(-LN2_LOW), t.low));
    struct two_part lead = ordered_sum(vconst(1), r.high);
    vreal rest =
        vfma(exp_curvature(r.high, false), r.high * r.high, vfma(r.low, lead.high, lead.low));
    return (vreal)((vbits)(lead.high + rest) + ((vbits)rounded << MANTISSA_BITS));
}

/* The C library takes the lanes that are special or near the ends of the range. */
INLINE vreal vpow_f64(vreal x, vreal y)
{
    vreal result = x;
    vmask unusual = ~(vmask){0};
    if (VEC_HAS_FMA) {
        struct two_part t = product_of(y, long_log(split_normal(vabs(x))));
        vmask odd = vrint(y * (real)0.5) * 2 != y;
        result = vflip_sign(long_exp(t), (vreal)(odd & (vmask)x));
        unusual = lacks_plain_log(vabs(x)) | ~(vabs(t.high) < 700) | ((x < 0) & (vrint(y) != y));
    }
    if (__builtin_expect(vany(unusual), 0))
        for (int lane = 0; lane < REAL_LANES; lane++)
            if (unusual[lane])
                result[lane] = (real)pow((double)x[lane], (double)y[lane]);
    return result;
}
