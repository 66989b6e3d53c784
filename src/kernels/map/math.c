/* Elementary and special functions. */
/* Lanes: f32 f64 */
#include "kernels/map/float_loop.h"
#include "kernels/map/pow.h"
#include "kernels/math/erf.h"
#include "kernels/math/erfinv.h"
#include "kernels/math/hyperbolic.h"
#include "kernels/math/inverse_trig.h"
#include "kernels/math/pow.h"
#include "kernels/math/trig.h"

/* ---- The functions of kernels/math ---- */

INLINE vreal exp_of(struct lanes x) { return vexp(x.a, x.half); }
INLINE vreal exp2_of(struct lanes x) { return vexp2(x.a, x.half); }
INLINE vreal expm1_of(struct lanes x) { return vexpm1(x.a, x.half); }
INLINE vreal log_of(struct lanes x) { return vlog(x.a, x.half); }
INLINE vreal log2_of(struct lanes x) { return vlog2(x.a, x.half); }
INLINE vreal log10_of(struct lanes x) { return vlog10(x.a, x.half); }
INLINE vreal log1p_of(struct lanes x) { return vlog1p(x.a, x.half); }
INLINE vreal sin_of(struct lanes x) { return vsin(x.a, x.half); }
INLINE vreal cos_of(struct lanes x) { return vcos(x.a, x.half); }
INLINE vreal tan_of(struct lanes x) { return vtan(x.a, x.half); }
INLINE vreal sinc_of(struct lanes x) { return vsinc(x.a, x.half); }
INLINE vreal asin_of(struct lanes x) { return vasin(x.a, x.half); }
INLINE vreal acos_of(struct lanes x) { return vacos(x.a, x.half); }
INLINE vreal atan_of(struct lanes x) { return vatan(x.a, x.half); }
INLINE vreal sinh_of(struct lanes x) { return vsinh(x.a, x.half); }
INLINE vreal cosh_of(struct lanes x) { return vcosh(x.a, x.half); }
INLINE vreal tanh_of(struct lanes x) { return vtanh(x.a, x.half); }
INLINE vreal asinh_of(struct lanes x) { return vasinh(x.a, x.half); }
INLINE vreal acosh_of(struct lanes x) { return vacosh(x.a, x.half); }
INLINE vreal atanh_of(struct lanes x) { return vatanh(x.a, x.half); }
INLINE vreal erf_of(struct lanes x) { return verf(x.a, x.half); }
INLINE vreal erfc_of(struct lanes x) { return verfc(x.a, x.half); }
INLINE vreal erfinv_of(struct lanes x) { return verfinv(x.a, x.half); }
INLINE vreal atan2_of(struct lanes x) { return vatan2(x.a, x.b, x.half); }

/* ---- Roots and powers ---- */

/* For fp64; pow.c has the narrower dtypes. */
INLINE vreal pow_of(struct lanes x) { return vpow_f64(x.a, x.b); }

INLINE vreal sqrt_of(struct lanes x) { return vsqrt(x.a); }
INLINE vreal rsqrt_of(struct lanes x) { return 1 / vsqrt(x.a); }
INLINE vreal reciprocal(struct lanes x) { return 1 / x.a; }
INLINE vreal cube(struct lanes x) { return x.a * x.a * x.a; }
/* Squaring first would overflow where the result is subnormal. */
INLINE vreal inverse_square(struct lanes x) { return reciprocal(x) * reciprocal(x); }

/* ---- Rounding ---- */

INLINE vreal floor_of(struct lanes x) { return vfloor(x.a); }
INLINE vreal ceil_of(struct lanes x) { return vceil(x.a); }
INLINE vreal trunc_of(struct lanes x) { return vtrunc(x.a); }
INLINE vreal round_of(struct lanes x) { return vrint(x.a); }
INLINE vreal round_to_fraction(struct lanes x) { return vrint(x.a * x.p[0]) / x.p[0]; }
INLINE vreal round_to_multiple(struct lanes x) { return vrint(x.a / x.p[0]) * x.p[0]; }
INLINE vreal frac(struct lanes x) { return x.a - vtrunc(x.a); }

/* ---- Compositions ---- */

INLINE vreal angle(struct lanes x)
{
    return vselect(x.a == x.a, (vreal)((x.a < 0) & (vmask)vconst(M_PI)), x.a);
}

INLINE vreal scaled_cos(struct lanes x) { return x.a * vcos(x.b, x.half); }
INLINE vreal scaled_sin(struct lanes x) { return x.a * vsin(x.b, x.half); }

/* -|a - b|, which is 0 for equal infinities too. */
INLINE vreal shortfall(struct lanes x) { return (vreal)((x.a != x.b) & (vmask)-vabs(x.a - x.b)); }

/* The sum may cancel, so halves get the long polynomials too. */
INLINE vreal log_add_exp(struct lanes x)
{
    return vmax(x.a, x.b) + vlog1p_positive(vexp(shortfall(x), false), false);
}

INLINE vreal log_add_exp2(struct lanes x)
{
    vreal excess = vlog1p_positive(vexp2(shortfall(x), false), false);
    return vfma(excess, vconst(M_LOG2E), vmax(x.a, x.b));
}

INLINE vreal x_log_y(struct lanes x)
{
    return vselect((x.a == 0) & (x.b == x.b), vconst(0), x.a * vlog(x.b, x.half));
}

INLINE vreal logit(struct lanes x)
{
    vreal p = vselect(x.a < x.p[0], x.p[0], vmin(1 - x.p[0], x.a));
    return vlog(p / (1 - p), x.half);
}

INLINE vreal logit_backward(struct lanes x)
{
    return vselect((x.a < x.p[0]) | (x.a > 1 - x.p[0]), x.p[1], x.b / (x.a * (1 - x.a)));
}

static void exp_rows(const struct map_rows *r) { map_floats(r, 1, exp_of); }
static void exp2_rows(const struct map_rows *r) { map_floats(r, 1, exp2_of); }
static void expm1_rows(const struct map_rows *r) { map_floats(r, 1, expm1_of); }
static void log_rows(const struct map_rows *r) { map_floats(r, 1, log_of); }
static void log2_rows(const struct map_rows *r) { map_floats(r, 1, log2_of); }
static void log10_rows(const struct map_rows *r) { map_floats(r, 1, log10_of); }
static void log1p_rows(const struct map_rows *r) { map_floats(r, 1, log1p_of); }
static void sin_rows(const struct map_rows *r) { map_floats(r, 1, sin_of); }
static void cos_rows(const struct map_rows *r) { map_floats(r, 1, cos_of); }
static void tan_rows(const struct map_rows *r) { map_floats(r, 1, tan_of); }
static void sinc_rows(const struct map_rows *r) { map_floats(r, 1, sinc_of); }
static void asin_rows(const struct map_rows *r) { map_floats(r, 1, asin_of); }
static void acos_rows(const struct map_rows *r) { map_floats(r, 1, acos_of); }
static void atan_rows(const struct map_rows *r) { map_floats(r, 1, atan_of); }
static void sinh_rows(const struct map_rows *r) { map_floats(r, 1, sinh_of); }
static void cosh_rows(const struct map_rows *r) { map_floats(r, 1, cosh_of); }
static void tanh_rows(const struct map_rows *r) { map_floats(r, 1, tanh_of); }
static void asinh_rows(const struct map_rows *r) { map_floats(r, 1, asinh_of); }
static void acosh_rows(const struct map_rows *r) { map_floats(r, 1, acosh_of); }
static void atanh_rows(const struct map_rows *r) { map_floats(r, 1, atanh_of); }
static void erf_rows(const struct map_rows *r) { map_floats(r, 1, erf_of); }
static void erfc_rows(const struct map_rows *r) { map_floats(r, 1, erfc_of); }
static void erfinv_rows(const struct map_rows *r) { map_floats(r, 1, erfinv_of); }
static void atan2_rows(const struct map_rows *r) { map_floats(r, 2, atan2_of); }
static void pow_rows(const struct map_rows *r) { map_floats(r, 2, pow_of); }
static void sqrt_rows(const struct map_rows *r) { map_floats(r, 1, sqrt_of); }
static void rsqrt_rows(const struct map_rows *r) { map_floats(r, 1, rsqrt_of); }
static void reciprocal_rows(const struct map_rows *r) { map_floats(r, 1, reciprocal); }
static void cube_rows(const struct map_rows *r) { map_floats(r, 1, cube); }
static void inverse_square_rows(const struct map_rows *r) { map_floats(r, 1, inverse_square); }
static void floor_rows(const struct map_rows *r) { map_floats(r, 1, floor_of); }
static void ceil_rows(const struct map_rows *r) { map_floats(r, 1, ceil_of); }
static void trunc_rows(const struct map_rows *r) { map_floats(r, 1, trunc_of); }
static void round_rows(const struct map_rows *r) { map_floats(r, 1, round_of); }
static void round_to_fraction_rows(const struct map_rows *r)
{
    map_floats(r, 1, round_to_fraction);
}
static void round_to_multiple_rows(const struct map_rows *r)
{
    map_floats(r, 1, round_to_multiple);
}
static void frac_rows(const struct map_rows *r) { map_floats(r, 1, frac); }
static void angle_rows(const struct map_rows *r) { map_floats(r, 1, angle); }
static void scaled_cos_rows(const struct map_rows *r) { map_floats(r, 2, scaled_cos); }
static void scaled_sin_rows(const struct map_rows *r) { map_floats(r, 2, scaled_sin); }
static void log_add_exp_rows(const struct map_rows *r) { map_floats(r, 2, log_add_exp); }
static void log_add_exp2_rows(const struct map_rows *r) { map_floats(r, 2, log_add_exp2); }
static void x_log_y_rows(const struct map_rows *r) { map_floats(r, 2, x_log_y); }
static void logit_rows(const struct map_rows *r) { map_floats(r, 1, logit); }
static void logit_backward_rows(const struct map_rows *r) { map_floats(r, 2, logit_backward); }

map_table map_math PER_LANE(map_math) = {
    [MAP_EXP] = exp_rows,
    [MAP_EXP2] = exp2_rows,
    [MAP_EXPM1] = expm1_rows,
    [MAP_LOG] = log_rows,
    [MAP_LOG2] = log2_rows,
    [MAP_LOG10] = log10_rows,
    [MAP_LOG1P] = log1p_rows,
    [MAP_SIN] = sin_rows,
    [MAP_COS] = cos_rows,
    [MAP_TAN] = tan_rows,
    [MAP_SINC] = sinc_rows,
    [MAP_ASIN] = asin_rows,
    [MAP_ACOS] = acos_rows,
    [MAP_ATAN] = atan_rows,
    [MAP_SINH] = sinh_rows,
    [MAP_COSH] = cosh_rows,
    [MAP_TANH] = tanh_rows,
    [MAP_ASINH] = asinh_rows,
    [MAP_ACOSH] = acosh_rows,
    [MAP_ATANH] = atanh_rows,
    [MAP_ERF] = erf_rows,
    [MAP_ERFC] = erfc_rows,
    [MAP_ERFINV] = erfinv_rows,
    [MAP_ATAN2] = atan2_rows,
    [MAP_POW] = REAL_IS_F64 ? pow_rows : map_pow,
    [MAP_SQRT] = sqrt_rows,
    [MAP_RSQRT] = rsqrt_rows,
    [MAP_RECIPROCAL] = reciprocal_rows,
    [MAP_CUBE] = cube_rows,
    [MAP_INVERSE_SQUARE] = inverse_square_rows,
    [MAP_FLOOR] = floor_rows,
    [MAP_CEIL] = ceil_rows,
    [MAP_TRUNC] = trunc_rows,
    [MAP_ROUND] = round_rows,
    [MAP_ROUND_TO_FRACTION] = round_to_fraction_rows,
    [MAP_ROUND_TO_MULTIPLE] = round_to_multiple_rows,
    [MAP_FRAC] = frac_rows,
    [MAP_ANGLE] = angle_rows,
    [MAP_SCALED_COS] = scaled_cos_rows,
    [MAP_SCALED_SIN] = scaled_sin_rows,
    [MAP_LOG_ADD_EXP] = log_add_exp_rows,
    [MAP_LOG_ADD_EXP2] = log_add_exp2_rows,
    [MAP_X_LOG_Y] = x_log_y_rows,
    [MAP_LOGIT] = logit_rows,
    [MAP_LOGIT_BACKWARD] = logit_backward_rows,
};
