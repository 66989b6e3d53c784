/* Smooth activations and their gradients. map_activation.def says what the operands are.
 *
 * A gradient that changes sign is a difference, so it is computed in full precision for halves too.
 */
/* Lanes: f32 f64 */
#include "kernels/map/float_loop.h"
#include "kernels/map/sigmoid_loop.h"
#include "kernels/math/log.h"

/* ---- Sigmoid and tanh ---- */

INLINE vreal sigmoid(struct lanes x) { return times_sigmoid(vconst(1), plain_logit(x.a), x.half); }
INLINE vreal sigmoid_backward(struct lanes x) { return x.a * (1 - x.b) * x.b; }
INLINE vreal tanh_backward(struct lanes x) { return x.a * vfma(-x.b, x.b, vconst(1)); }

INLINE vreal glu(struct lanes x) { return times_sigmoid(x.a, plain_logit(x.b), x.half); }

INLINE vreal glu_backward(struct lanes x)
{
    return x.a * sigmoid_and_derivative(plain_logit(x.b)).derivative * x.c;
}

/* ---- SiLU and the GELUs ---- */

#define FAST_GELU_SCALE 1.702

INLINE vreal silu_derivative(vreal x)
{
    struct sigmoid s = sigmoid_and_derivative(plain_logit(x));
    return vfma(x, s.derivative, s.value);
}

INLINE vreal gelu_tanh_derivative(vreal x)
{
    struct logit t = gelu_tanh_logit(x);
    struct sigmoid s = sigmoid_and_derivative(t);
    vreal inner_derivative = vpoly(t.x * t.x, GELU_LINEAR, 3 * GELU_CUBIC);
    return vfma(x, s.derivative * inner_derivative, s.value);
}

/* For fp32: the derivative at -t, for t >= 0. Its root is a factor, so that nothing cancels there.
 * Fit: 'erfc(x/2**.5)/2*np.exp(x*x/2)-x/(2*np.pi)**.5' 0 13.3 --factor 'ROOT-x'
 *      --variable '1/(x+3)' --unit '(ROOT-x)/2*(1+x*x)' --powers 0 1 ... */
INLINE vreal gelu_erf_derivative_left(vreal t)
{
    const double root = 0.7517915246935645;
    t = vmin(vconst(13.27), t); /* where the power below is 0 */
    vreal to_root = ((real)root - t) + (real)(root - (real)root);
    vreal rest = vpoly(1 / (t + 3), 0.399260432, 0.286946356, 0.937178135, -0.238518655, 10.5836983,
                       -15.7076244, 6.45117521);
    struct split_power gaussian = split_power(t * t, vconst(-M_LOG2E / 2), 0);
    return to_root * rest * (exp2_fraction(F32, gaussian.fraction) * gaussian.power);
}

INLINE vreal gelu_erf_derivative(vreal x)
{
    if (REAL_IS_F64) {
        vreal density = vexp(x * x * (real)-0.5, false) * (real)(M_2_SQRTPI * M_SQRT1_2 / 2);
        return vfma(x, density, times_normal_cdf(vconst(1), x, false));
    }
    /* An infinity gives NaN, as in the formula. */
    vreal left = vfma(x, vconst(0), gelu_erf_derivative_left(vabs(x)));
    return vselect(x < 0, left, 1 - left);
}

INLINE struct logit fast_gelu_logit(vreal x) { return plain_logit(x * (real)FAST_GELU_SCALE); }

INLINE vreal silu(struct lanes x) { return vsilu(x.a, x.half); }
INLINE vreal gelu_tanh(struct lanes x) { return vgelu_tanh(x.a, x.half); }
INLINE vreal gelu_erf(struct lanes x) { return vgelu_erf(x.a, x.half); }
INLINE vreal fast_gelu(struct lanes x) { return times_sigmoid(x.a, fast_gelu_logit(x.a), x.half); }

INLINE vreal silu_backward(struct lanes x) { return x.a * silu_derivative(x.b); }
INLINE vreal gelu_tanh_backward(struct lanes x) { return x.a * gelu_tanh_derivative(x.b); }
INLINE vreal gelu_erf_backward(struct lanes x) { return x.a * gelu_erf_derivative(x.b); }

INLINE vreal fast_gelu_backward(struct lanes x)
{
    struct sigmoid s = sigmoid_and_derivative(fast_gelu_logit(x.b));
    return x.a * vfma(x.b, s.derivative * (real)FAST_GELU_SCALE, s.value);
}

INLINE vreal swiglu(struct lanes x) { return x.a * vsilu(x.b, x.half); }
INLINE vreal geglu_tanh(struct lanes x) { return x.a * vgelu_tanh(x.b, x.half); }
INLINE vreal geglu_erf(struct lanes x) { return x.a * vgelu_erf(x.b, x.half); }

INLINE vreal swiglu_backward(struct lanes x) { return silu_backward(x) * x.c; }
INLINE vreal geglu_tanh_backward(struct lanes x) { return gelu_tanh_backward(x) * x.c; }
INLINE vreal geglu_erf_backward(struct lanes x) { return gelu_erf_backward(x) * x.c; }

/* ---- Softplus and its kin ---- */

INLINE vreal exp_negative_magnitude(struct lanes x) { return vexp(-vabs(x.a), x.half); }

/* log(1 + e^x), without overflow. */
INLINE vreal log1p_exp(vreal x, bool half)
{
    return vmax(vconst(0), x) + vlog1p_positive(vexp(-vabs(x), half), half);
}

INLINE vreal softplus(struct lanes x)
{
    vreal beta = x.p[0], threshold = x.p[1];
    vreal scaled = x.a * beta;
    return vselect(scaled > threshold, x.a, log1p_exp(scaled, x.half) / beta);
}

INLINE vreal softplus_backward(struct lanes x)
{
    vreal beta = x.p[0], threshold = x.p[1];
    vreal scaled = x.b * beta;
    return vselect(scaled > threshold, x.a, times_sigmoid(x.a, plain_logit(scaled), x.half));
}

INLINE vreal log_sigmoid(struct lanes x) { return -log1p_exp(-x.a, x.half); }

INLINE struct logit negated_logit(vreal x)
{
    return (struct logit){saturated(x, -88, 88.7), vconst(M_LOG2E)};
}

INLINE vreal log_sigmoid_backward(struct lanes x)
{
    return times_sigmoid(x.a, negated_logit(x.b), x.half);
}

/* With e = e^x and n = e (e + 2), tanh(log(1 + e)) is n / (n + 2). From here on, that is 1. */
#define MISH_LINEAR_FROM 20

INLINE vreal mish(struct lanes x)
{
    vreal e = vexp(vmin(vconst(MISH_LINEAR_FROM), x.a), x.half);
    vreal n = e * (e + 2);
    return x.a * (n / (n + 2));
}

INLINE vreal mish_backward(struct lanes x)
{
    vreal e = vexp(vmin(vconst(MISH_LINEAR_FROM), x.b), false);
    vreal n = e * (e + 2);
    vreal share = 1 / (n + 2);
    vreal gate_derivative = 4 * vfma(e, e, e) * share * share;
    gate_derivative = vselect(x.b > MISH_LINEAR_FROM, vconst(0), gate_derivative);
    return x.a * vfma(x.b, gate_derivative, n * share);
}

/* ---- ELU ---- */

INLINE vreal elu(struct lanes x)
{
    vreal alpha = x.p[0], scale = x.p[1], input_scale = x.p[2];
    return vselect(x.a > 0, x.a * scale, vexpm1(x.a * input_scale, x.half) * (alpha * scale));
}

INLINE vreal elu_backward(struct lanes x)
{
    vreal alpha = x.p[0], scale = x.p[1], input_scale = x.p[2];
    vreal negative = vexp(x.b * input_scale, x.half) * (alpha * scale * input_scale);
    return x.a * vselect(x.b <= 0, negative, scale);
}

INLINE vreal elu_backward_from_result(struct lanes x)
{
    vreal alpha = x.p[0], scale = x.p[1], input_scale = x.p[2];
    return vselect(x.b <= 0, x.a * input_scale * (x.b + alpha * scale), x.a * scale);
}

/* ---- Kernels ---- */

static void sigmoid_rows(const struct map_rows *r) { map_approximation(r, sigmoid); }
static void sigmoid_backward_rows(const struct map_rows *r) { map_floats(r, 2, sigmoid_backward); }
static void tanh_backward_rows(const struct map_rows *r) { map_floats(r, 2, tanh_backward); }
static void glu_rows(const struct map_rows *r) { map_gated(r, 2, plain_logit, glu); }
static void glu_backward_rows(const struct map_rows *r) { map_floats(r, 3, glu_backward); }
static void silu_rows(const struct map_rows *r) { map_gated(r, 1, plain_logit, silu); }
static void gelu_tanh_rows(const struct map_rows *r)
{
    map_gated(r, 1, gelu_tanh_logit, gelu_tanh);
}
static void gelu_erf_rows(const struct map_rows *r) { map_gated(r, 1, normal_logit, gelu_erf); }
static void fast_gelu_rows(const struct map_rows *r)
{
    map_gated(r, 1, fast_gelu_logit, fast_gelu);
}
static void silu_backward_rows(const struct map_rows *r) { map_floats(r, 2, silu_backward); }
static void gelu_tanh_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, gelu_tanh_backward);
}
static void gelu_erf_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, gelu_erf_backward);
}
static void fast_gelu_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, fast_gelu_backward);
}
static void swiglu_rows(const struct map_rows *r) { map_floats(r, 2, swiglu); }
static void geglu_tanh_rows(const struct map_rows *r) { map_floats(r, 2, geglu_tanh); }
static void geglu_erf_rows(const struct map_rows *r) { map_floats(r, 2, geglu_erf); }
static void swiglu_backward_rows(const struct map_rows *r) { map_floats(r, 3, swiglu_backward); }
static void geglu_tanh_backward_rows(const struct map_rows *r)
{
    map_floats(r, 3, geglu_tanh_backward);
}
static void geglu_erf_backward_rows(const struct map_rows *r)
{
    map_floats(r, 3, geglu_erf_backward);
}
static void exp_negative_magnitude_rows(const struct map_rows *r)
{
    map_approximation(r, exp_negative_magnitude);
}
static void softplus_rows(const struct map_rows *r) { map_floats(r, 1, softplus); }
static void softplus_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, softplus_backward);
}
static void log_sigmoid_rows(const struct map_rows *r) { map_approximation(r, log_sigmoid); }
static void log_sigmoid_backward_rows(const struct map_rows *r)
{
    map_gated(r, 2, negated_logit, log_sigmoid_backward);
}
static void mish_rows(const struct map_rows *r) { map_approximation(r, mish); }
static void mish_backward_rows(const struct map_rows *r) { map_floats(r, 2, mish_backward); }
static void elu_rows(const struct map_rows *r) { map_floats(r, 1, elu); }
static void elu_backward_rows(const struct map_rows *r) { map_floats(r, 2, elu_backward); }
static void elu_backward_from_result_rows(const struct map_rows *r)
{
    map_floats(r, 2, elu_backward_from_result);
}

map_table map_activation PER_LANE(map_activation) = {
    [MAP_SIGMOID] = sigmoid_rows,
    [MAP_SIGMOID_BACKWARD] = sigmoid_backward_rows,
    [MAP_TANH_BACKWARD] = tanh_backward_rows,
    [MAP_GLU] = glu_rows,
    [MAP_GLU_BACKWARD] = glu_backward_rows,
    [MAP_SILU] = silu_rows,
    [MAP_GELU_TANH] = gelu_tanh_rows,
    [MAP_GELU_ERF] = gelu_erf_rows,
    [MAP_FAST_GELU] = fast_gelu_rows,
    [MAP_SILU_BACKWARD] = silu_backward_rows,
    [MAP_GELU_TANH_BACKWARD] = gelu_tanh_backward_rows,
    [MAP_GELU_ERF_BACKWARD] = gelu_erf_backward_rows,
    [MAP_FAST_GELU_BACKWARD] = fast_gelu_backward_rows,
    [MAP_SWIGLU] = swiglu_rows,
    [MAP_GEGLU_TANH] = geglu_tanh_rows,
    [MAP_GEGLU_ERF] = geglu_erf_rows,
    [MAP_SWIGLU_BACKWARD] = swiglu_backward_rows,
    [MAP_GEGLU_TANH_BACKWARD] = geglu_tanh_backward_rows,
    [MAP_GEGLU_ERF_BACKWARD] = geglu_erf_backward_rows,
    [MAP_EXP_NEGATIVE_MAGNITUDE] = exp_negative_magnitude_rows,
    [MAP_SOFTPLUS] = softplus_rows,
    [MAP_SOFTPLUS_BACKWARD] = softplus_backward_rows,
    [MAP_LOG_SIGMOID] = log_sigmoid_rows,
    [MAP_LOG_SIGMOID_BACKWARD] = log_sigmoid_backward_rows,
    [MAP_MISH] = mish_rows,
    [MAP_MISH_BACKWARD] = mish_backward_rows,
    [MAP_ELU] = elu_rows,
    [MAP_ELU_BACKWARD] = elu_backward_rows,
    [MAP_ELU_BACKWARD_FROM_RESULT] = elu_backward_from_result_rows,
};
