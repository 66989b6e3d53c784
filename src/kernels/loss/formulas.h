/* The pointwise losses and their derivatives, with PyTorch's clamps. */
#pragma once

#include "kernels/math/exp.h"
#include "kernels/math/log.h"

struct point {
    vreal x, target;
    vreal positive_weight;
    vreal beta, inverse_beta; /* beta is a normal number */
};

/* ---- Distances ---- */

INLINE vreal squared(struct point p) { return (p.x - p.target) * (p.x - p.target); }
INLINE vreal squared_grad(struct point p) { return 2 * (p.x - p.target); }

INLINE vreal absolute(struct point p) { return vabs(p.x - p.target); }

INLINE vreal absolute_grad(struct point p)
{
    vmask one = (vmask)vconst(1);
    return (vreal)((p.x > p.target) & one) - (vreal)((p.x < p.target) & one);
}

INLINE vreal smooth(struct point p)
{
    vreal distance = absolute(p);
    return vselect(distance < p.beta, distance * ((real)0.5 * p.inverse_beta) * distance,
                   distance - (real)0.5 * p.beta);
}

INLINE vreal smooth_grad(struct point p)
{
    return vlimit((p.x - p.target) * p.inverse_beta, -1, 1);
}

/* ---- Two classes ---- */

/* log(1 + e^x) less max(x, 0), which is the same for x and -x. */
INLINE vreal softplus_excess(vreal x) { return vlog1p_positive(vexp(-vabs(x), false), false); }

struct odds {
    vreal positive, negative; /* the sigmoids of x and of -x, neither by a subtraction */
};

INLINE struct odds odds_of(vreal x)
{
    vreal power = vexp(-vabs(x), false);
    vreal larger = 1 / (1 + power);
    vreal smaller = power * larger;
    return (struct odds){vselect(x > 0, larger, smaller), vselect(x > 0, smaller, larger)};
}

INLINE vreal soft_margin(struct point p)
{
    vreal margin = p.x * p.target;
    return vmax(vconst(0), -margin) + softplus_excess(margin);
}

INLINE vreal soft_margin_grad(struct point p)
{
    return -p.target * odds_of(p.x * p.target).negative;
}

INLINE vreal binary(struct point p)
{
    vreal lowest = vconst(-100);
    return (p.target - 1) * vmax(lowest, vlog1p(-p.x, false)) -
           p.target * vmax(lowest, vlog(p.x, false));
}

INLINE vreal binary_grad(struct point p)
{
    return (p.x - p.target) / vmax(vconst(1e-12F), (1 - p.x) * p.x);
}

INLINE vreal logits(struct point p)
{
    vreal excess = softplus_excess(p.x);
    return (1 - p.target) * (vmax(vconst(0), p.x) + excess) +
           p.positive_weight * p.target * (vmax(vconst(0), -p.x) + excess);
}

INLINE vreal logits_grad(struct point p)
{
    struct odds odds = odds_of(p.x);
    return (1 - p.target) * odds.positive - p.positive_weight * p.target * odds.negative;
}

/* ---- Kullback and Leibler's divergence ---- */

/* 0 for 0, without the logarithm's slow path, which sparse targets would always take. */
INLINE vreal log_unless_zero(vreal x) { return vlog(vselect(x == 0, vconst(1), x), false); }

INLINE vreal divergence(struct point p) { return p.target * (log_unless_zero(p.target) - p.x); }
INLINE vreal divergence_grad(struct point p) { return -p.target; }

INLINE vreal divergence_target_grad(struct point p)
{
    return vselect(p.target == 0, vconst(0), log_unless_zero(p.target) + 1 - p.x);
}

INLINE vreal log_divergence(struct point p) { return vexp(p.target, false) * (p.target - p.x); }
INLINE vreal log_divergence_grad(struct point p) { return -vexp(p.target, false); }

INLINE vreal log_divergence_target_grad(struct point p)
{
    return vexp(p.target, false) * (p.target - p.x + 1);
}
