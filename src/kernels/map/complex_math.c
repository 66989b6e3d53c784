/* Elementary functions of complex numbers: one number at a time, in double precision. */
/* Lanes: f32 f64 */
#include <complex.h>

#include "kernels/map/kernel.h"
#include "kernels/real.h"

typedef double complex number;

/* Unlike re + im * I, keeps infinities and the signs of zeros. */
static number number_of(double re, double im)
{
    number z;
    memcpy(&z, (double[]){re, im}, sizeof z);
    return z;
}

static number load(const struct map_input *in, int64_t row, int64_t column)
{
    real parts[2];
    memcpy(parts, in->data + row * in->row_stride + (in->single ? 0 : column * sizeof parts),
           sizeof parts);
    return number_of(parts[0], parts[1]);
}

static void store(const struct map_rows *r, int64_t row, int64_t column, number z)
{
    real parts[2] = {(real)creal(z), (real)cimag(z)};
    memcpy(r->out + row * r->out_row_stride + column * sizeof parts, parts, sizeof parts);
}

static void map_unary(const struct map_rows *r, number (*function)(number))
{
    for (int64_t row = 0; row < r->rows; row++)
        for (int64_t column = 0; column < r->columns; column++)
            store(r, row, column, function(load(&r->in[0], row, column)));
}

static void map_binary(const struct map_rows *r, number (*function)(number, number))
{
    for (int64_t row = 0; row < r->rows; row++)
        for (int64_t column = 0; column < r->columns; column++)
            store(r, row, column,
                  function(load(&r->in[0], row, column), load(&r->in[1], row, column)));
}

/* ---- Shortcuts where |z|^2 neither overflows nor underflows ---- */

static double norm_of(number z) { return creal(z) * creal(z) + cimag(z) * cimag(z); }

static number reciprocal(number z)
{
    double norm = norm_of(z);
    return isnormal(norm) ? number_of(creal(z) / norm, -cimag(z) / norm) : 1 / z;
}

/* Close to the unit circle, the rounding of the norm would show, and clog takes its time. */
static number log_of(number z)
{
    double norm = norm_of(z);
    if (!isnormal(norm) || fabs(norm - 1) < (REAL_IS_F64 ? 0.25 : 0x1p-24))
        return clog(z);
    return number_of(log(norm) / 2, carg(z));
}

/* Doubles hold the squares of floats exactly, so that 1 - |z|^2 does not cancel. */
static number atan_of(number z)
{
    double x = creal(z);
    double y = fabs(cimag(z));
    if (REAL_IS_F64 || !isfinite(norm_of(z)))
        return catan(z);
    return number_of(atan2(2 * x, (1 - y) * (1 + y) - x * x) / 2,
                     copysign(log1p(4 * y / (x * x + (1 - y) * (1 - y))) / 4, cimag(z)));
}

/* ---- Compositions ---- */

static number exp2_of(number z) { return cexp(z * M_LN2); }
static number log2_of(number z) { return log_of(z) * M_LOG2E; }
static number log10_of(number z) { return log_of(z) * M_LOG10E; }
static number rsqrt_of(number z) { return reciprocal(csqrt(z)); }
static number pow_of(number base, number exponent) { return cexp(exponent * log_of(base)); }
static number sinc_of(number z) { return z == 0 ? 1 : csin(z * M_PI) / (z * M_PI); }

/* Near 0, where subtracting 1 would cancel, e^z - 1 = 2 e^(z/2) sinh(z/2). */
static number expm1_of(number z)
{
    return fabs(creal(z)) < 1 ? 2 * cexp(z / 2) * csinh(z / 2) : cexp(z) - 1;
}

/* Near 0, where adding 1 would lose digits, |1 + z|^2 - 1 = x (2 + x) + y^2. */
static number log1p_of(number z)
{
    double x = creal(z);
    double y = cimag(z);
    if (fabs(x) < 0.5 && fabs(y) < 0.5)
        return number_of(log1p(x * (2 + x) + y * y) / 2, atan2(y, 1 + x));
    return log_of(number_of(1 + x, y));
}

static number log_add_exp(number a, number b)
{
    number larger = creal(a) < creal(b) ? b : a;
    number smaller = creal(a) < creal(b) ? a : b;
    if (isinf(creal(smaller)) && creal(a) == creal(b))
        return creal(a) < 0 ? larger : clog(cexp(a) + cexp(b));
    return larger + log1p_of(cexp(smaller - larger));
}

static number sigmoid(number z) { return 1 / (1 + cexp(-z)); }
static number silu(number z) { return z / (1 + cexp(-z)); }

static number silu_backward(number gradient, number z)
{
    number s = sigmoid(z);
    return gradient * s * (1 + z * (1 - s));
}

static void exp_rows(const struct map_rows *r) { map_unary(r, cexp); }
static void exp2_rows(const struct map_rows *r) { map_unary(r, exp2_of); }
static void expm1_rows(const struct map_rows *r) { map_unary(r, expm1_of); }
static void log_rows(const struct map_rows *r) { map_unary(r, log_of); }
static void log2_rows(const struct map_rows *r) { map_unary(r, log2_of); }
static void log10_rows(const struct map_rows *r) { map_unary(r, log10_of); }
static void log1p_rows(const struct map_rows *r) { map_unary(r, log1p_of); }
static void sin_rows(const struct map_rows *r) { map_unary(r, csin); }
static void cos_rows(const struct map_rows *r) { map_unary(r, ccos); }
static void tan_rows(const struct map_rows *r) { map_unary(r, ctan); }
static void sinc_rows(const struct map_rows *r) { map_unary(r, sinc_of); }
static void asin_rows(const struct map_rows *r) { map_unary(r, casin); }
static void acos_rows(const struct map_rows *r) { map_unary(r, cacos); }
static void atan_rows(const struct map_rows *r) { map_unary(r, atan_of); }
static void sinh_rows(const struct map_rows *r) { map_unary(r, csinh); }
static void cosh_rows(const struct map_rows *r) { map_unary(r, ccosh); }
static void tanh_rows(const struct map_rows *r) { map_unary(r, ctanh); }
static void asinh_rows(const struct map_rows *r) { map_unary(r, casinh); }
static void acosh_rows(const struct map_rows *r) { map_unary(r, cacosh); }
static void atanh_rows(const struct map_rows *r) { map_unary(r, catanh); }
static void sqrt_rows(const struct map_rows *r) { map_unary(r, csqrt); }
static void rsqrt_rows(const struct map_rows *r) { map_unary(r, rsqrt_of); }
static void pow_rows(const struct map_rows *r) { map_binary(r, pow_of); }
static void log_add_exp_rows(const struct map_rows *r) { map_binary(r, log_add_exp); }
static void sigmoid_rows(const struct map_rows *r) { map_unary(r, sigmoid); }
static void silu_rows(const struct map_rows *r) { map_unary(r, silu); }
static void silu_backward_rows(const struct map_rows *r) { map_binary(r, silu_backward); }

map_table map_complex_math PER_LANE(map_complex_math) = {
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
    [MAP_SQRT] = sqrt_rows,
    [MAP_RSQRT] = rsqrt_rows,
    [MAP_POW] = pow_rows,
    [MAP_LOG_ADD_EXP] = log_add_exp_rows,
    [MAP_SIGMOID] = sigmoid_rows,
    [MAP_SILU] = silu_rows,
    [MAP_SILU_BACKWARD] = silu_backward_rows,
};
