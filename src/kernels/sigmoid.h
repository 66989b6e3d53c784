/* The sigmoid, and the activations that are a multiple of one: SiLU and the GELUs.
 *
 * These are faster than a composition of the functions under math/, and a little less exact. The
 * relative error is about 1e-6 in fp32, rising to 1e-5 far out in the negative tail, or 1e-4 with
 * the constant `half`. A sigmoid below 1e-37 may be 0. */
#pragma once

#include "kernels/math/erf.h"

/* The argument of the sigmoid 1 / (1 + 2^t), as t = x * slope, a product that FMA need not round.
 */
struct logit {
    vreal x, slope;
};

/* The limits are where t rounds to 128 and -127, the exponents of infinity and 0. Keeps NaN. */
INLINE vreal saturated(vreal x, double low, double high)
{
    return REAL_IS_F64 ? x : vlimit(x, low, high);
}

INLINE struct logit plain_logit(vreal x)
{
    return (struct logit){saturated(x, -88.7, 88), vconst(-M_LOG2E)};
}

#define GELU_LINEAR (2 * M_2_SQRTPI * M_SQRT1_2)
#define GELU_CUBIC (GELU_LINEAR * 0.044715)

/* The sigmoid of 2u is (1 + tanh u) / 2, without the cancellation in the negative tail. */
INLINE struct logit gelu_tanh_logit(vreal x)
{
    x = saturated(x, -10.06, 10.03);
    return (struct logit){x, vpoly(x * x, -M_LOG2E * GELU_LINEAR, -M_LOG2E * GELU_CUBIC)};
}

/* For fp32. The sigmoid is the normal distribution function, to an absolute 1.2e-7 / (1 + |x|).
 * Fit: 'np.log2(erfc(x/2**.5)/erfc(-x/2**.5))' 0 6.5 --powers 1 3 ...
 *      --unit '4/erfc(x/2**.5)/erfc(-x/2**.5)/(1+x)' */
INLINE struct logit normal_logit(vreal x)
{
    x = saturated(x, -7.002, 6.998);
    return (struct logit){x, vpoly(x * x, -2.3022089, -0.104835235, 9.35046992e-05, 0.000159949719,
                                   -1.15232306e-05, 3.8914493e-07, -5.29654853e-09)};
}

/* In fp64 the fraction is 0. */
INLINE struct split_power split_logit(struct logit t)
{
    if (REAL_IS_F64)
        return (struct split_power){vexp2(t.x * t.slope, false), vconst(0)};
    return split_power(t.x, t.slope, 0);
}

/* The odds against, 2^t, as power * numerator / denominator. */
struct odds {
    vreal power, numerator, denominator;
};

INLINE struct odds odds_of(struct split_power t, bool half)
{
    vreal power = t.power, f = t.fraction;
    if (REAL_IS_F64)
        return (struct odds){power, vconst(1), vconst(1)};
    if (half)
        return (struct odds){power, exp2_fraction(BF16, f), vconst(1)};

    /* A sigmoid divides anyway, so 2^f may be a ratio, p(f) / p(-f). With the best quadratic, its
     * error is 4.4e-7 after three operations, where a polynomial would take five. */
    const vreal odd = vconst(8.67777634);
    vreal even = vfma(f, f, vconst(25.0389252));
    return (struct odds){power, vfma(f, odd, even), vfma(-f, odd, even)};
}

INLINE vreal times_split_sigmoid(vreal factor, struct split_power t, bool half)
{
    struct odds odds = odds_of(t, half);
    vreal total = vfma(odds.power, odds.numerator, odds.denominator);
    return half || REAL_IS_F64 ? factor / total : factor * (odds.denominator / total);
}

INLINE vreal times_sigmoid(vreal factor, struct logit t, bool half)
{
    return times_split_sigmoid(factor, split_logit(t), half);
}

INLINE vreal times_normal_cdf(vreal factor, vreal x, bool half)
{
    if (REAL_IS_F64)
        return factor * (verfc(x * (real)-M_SQRT1_2, half) * (real)0.5);
    return times_sigmoid(factor, normal_logit(x), half);
}

/* A sigmoid s and its derivative s (1 - s), which does not cancel as s nears 1. */
struct sigmoid {
    vreal value, derivative;
};

INLINE struct sigmoid sigmoid_and_derivative(struct logit t)
{
    struct odds odds = odds_of(split_logit(t), false);
    vreal against = odds.power * odds.numerator;
    vreal share = 1 / (against + odds.denominator);
    vreal value = odds.denominator * share;
    /* vmin drops the NaN of infinite odds. */
    return (struct sigmoid){value, value * vmin(against * share, vconst(1))};
}

INLINE vreal vsilu(vreal x, bool half) { return times_sigmoid(x, plain_logit(x), half); }
INLINE vreal vgelu_tanh(vreal x, bool half) { return times_sigmoid(x, gelu_tanh_logit(x), half); }
INLINE vreal vgelu_erf(vreal x, bool half) { return times_normal_cdf(x, x, half); }
