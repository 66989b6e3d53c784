/* Arithmetic and comparisons of complex numbers, whose parts alternate in a vector's lanes. */
/* Lanes: f32 f64 */
#include "kernels/map/float_loop.h"

enum result { GIVES_COMPLEX, GIVES_REAL, GIVES_TRUTH };
enum { NUMBER_BYTES = 2 * sizeof(real), NUMBERS_PER_VECTOR = REAL_LANES / 2 };

/* Lane i takes lane (i & keep) ^ flip. Compilers make one shuffle of this. */
INLINE vreal rearranged(vreal z, int keep, int flip)
{
    vreal result;
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane++)
        result[lane] = z[(lane & keep) ^ flip];
    return result;
}

INLINE vreal swapped(vreal z) { return rearranged(z, ~0, 1); }
INLINE vreal real_parts(vreal z) { return rearranged(z, ~1, 0); }
INLINE vreal imaginary_parts(vreal z) { return rearranged(z, ~1, 1); }

INLINE vreal repeated(real re, real im)
{
    vreal z = {re, im};
    return rearranged(z, 1, 0);
}

INLINE vreal load_number(const char *from)
{
    real parts[2];
    memcpy(parts, from, sizeof parts);
    return repeated(parts[0], parts[1]);
}

/* A real or a truth is in both lanes of its number. */
INLINE void store_result(enum result result, char *row, int64_t column, vreal value)
{
    if (result == GIVES_COMPLEX) {
        vstore_bytes(row + column * NUMBER_BYTES, (vi8)value);
        return;
    }
    UNROLL
    for (int i = 0; i < NUMBERS_PER_VECTOR; i++) {
        real part = value[2 * i];
        if (result == GIVES_REAL)
            memcpy(row + (column + i) * sizeof part, &part, sizeof part);
        else
            row[column + i] = (char)(((vmask)value)[2 * i] & 1);
    }
}

INLINE void loop(const struct map_rows *rows, int inputs, enum result result, float_op *op)
{
    const struct map_rows r = *rows; /* a copy that no store can alias */
    struct lanes x = {0};
    UNROLL
    for (int i = 0; i < MAP_MAX_PARAMETERS; i++)
        x.p[i] = load_number(r.parameters + i * NUMBER_BYTES);

    for (int64_t row = 0; row < r.rows; row++) {
        for (int64_t column = 0; column < r.columns; column += NUMBERS_PER_VECTOR) {
            vreal in[MAP_MAX_INPUTS] = {0};
            UNROLL
            for (int i = 0; i < inputs; i++) {
                const char *from = r.in[i].data + row * r.in[i].row_stride;
                in[i] = r.in[i].single ? load_number(from)
                                       : (vreal)vload_bytes(from + column * NUMBER_BYTES);
            }
            x.a = in[0], x.b = in[1], x.c = in[2];
            store_result(result, r.out + row * r.out_row_stride, column, op(x));
        }
    }
}

INLINE void map_numbers(const struct map_rows *r, int inputs, float_op *op)
{
    loop(r, inputs, GIVES_COMPLEX, op);
}

INLINE void test_numbers(const struct map_rows *r, int inputs, float_op *op)
{
    loop(r, inputs, GIVES_TRUTH, op);
}

/* ---- Arithmetic ---- */

INLINE vmask in_either_part(vmask mask) { return mask | (vmask)swapped((vreal)mask); }
INLINE vmask has_infinity(vreal z) { return in_either_part(vabs(z) == vconst(INFINITY)); }
INLINE vmask has_nan(vreal z) { return in_either_part(z != z); }
INLINE vmask is_nonzero(vreal z) { return in_either_part(z != 0); }

INLINE vreal product(vreal a, vreal b)
{
    return a * real_parts(b) + swapped(a) * imaginary_parts(b) * repeated(-1, 1);
}

INLINE vreal larger_part(vreal z)
{
    vreal parts = vabs(z);
    return vmax(real_parts(parts), imaginary_parts(parts));
}

/* The divisor is scaled by its larger part first, so that its square cannot overflow. */
INLINE vreal quotient(vreal a, vreal b)
{
    vreal scale = larger_part(b);
    vmask infinite = vabs(b) == vconst(INFINITY);
    vreal unit = vselect(infinite, vcopysign(vconst(1), b), b / scale);
    vreal squares = unit * unit;
    vreal result = product(a, unit * repeated(1, -1) / (squares + swapped(squares))) / scale;
    return vselect(is_nonzero(b), result, a / scale);
}

INLINE vreal modulus(vreal z)
{
    vreal scale = larger_part(z);
    vreal squares = (z / scale) * (z / scale);
    vreal length = vselect(is_nonzero(z), scale * vsqrt(squares + swapped(squares)), vconst(0));
    return vselect(has_infinity(z), vconst(INFINITY), length);
}

INLINE vreal add(struct lanes x) { return x.a + x.b; }
INLINE vreal add_scaled(struct lanes x) { return x.a + product(x.b, x.p[0]); }
INLINE vreal sub(struct lanes x) { return x.a - x.b; }
INLINE vreal mul(struct lanes x) { return product(x.a, x.b); }
INLINE vreal reciprocal(struct lanes x) { return quotient(repeated(1, 0), x.a); }
INLINE vreal divide(struct lanes x) { return quotient(x.a, x.b); }
INLINE vreal addcmul(struct lanes x) { return x.a + product(product(x.b, x.p[0]), x.c); }
INLINE vreal addcdiv(struct lanes x) { return x.a + quotient(product(x.b, x.p[0]), x.c); }
INLINE vreal neg(struct lanes x) { return -x.a; }
INLINE vreal magnitude(struct lanes x) { return modulus(x.a); }
INLINE vreal sign(struct lanes x)
{
    return vselect(is_nonzero(x.a), x.a / modulus(x.a), vconst(0));
}

INLINE vreal lerp(struct lanes x)
{
    vreal squares = x.c * x.c;
    vmask near_start = squares + swapped(squares) < vconst(0.25);
    vreal weight = vselect(near_start, x.c, x.c - repeated(1, 0));
    return vselect(near_start, x.a, x.b) + product(x.b - x.a, weight);
}

/* ---- Gradients, from a function's result ---- */

INLINE vreal times_conjugate(vreal a, vreal b) { return product(a, b * repeated(1, -1)); }

INLINE vreal sigmoid_backward(struct lanes x)
{
    return times_conjugate(x.a, product(repeated(1, 0) - x.b, x.b));
}

INLINE vreal tanh_backward(struct lanes x)
{
    return times_conjugate(x.a, repeated(1, 0) - product(x.b, x.b));
}

/* ---- Predicates ---- */

INLINE vreal equal(struct lanes x) { return (vreal)~in_either_part(x.a != x.b); }
INLINE vreal not_equal(struct lanes x) { return (vreal)in_either_part(x.a != x.b); }
INLINE vreal is_finite(struct lanes x)
{
    return (vreal)~in_either_part(~(vabs(x.a) < vconst(INFINITY)));
}
INLINE vreal is_inf(struct lanes x) { return (vreal)has_infinity(x.a); }
INLINE vreal logical_and(struct lanes x) { return (vreal)(is_nonzero(x.a) & is_nonzero(x.b)); }
INLINE vreal logical_or(struct lanes x) { return (vreal)(is_nonzero(x.a) | is_nonzero(x.b)); }
INLINE vreal logical_xor(struct lanes x) { return (vreal)(is_nonzero(x.a) ^ is_nonzero(x.b)); }

INLINE vreal is_close(struct lanes x)
{
    vreal error = modulus(x.a - x.b);
    vreal allowed = real_parts(x.p[1]) + real_parts(x.p[0]) * modulus(x.b);
    vmask both_nan = has_nan(x.a) & has_nan(x.b) & is_nonzero(x.p[2]);
    return (vreal)((vmask)equal(x) | ((error < vconst(INFINITY)) & (error <= allowed)) | both_nan);
}

static void add_rows(const struct map_rows *r) { map_numbers(r, 2, add); }
static void add_scaled_rows(const struct map_rows *r) { map_numbers(r, 2, add_scaled); }
static void sub_rows(const struct map_rows *r) { map_numbers(r, 2, sub); }
static void mul_rows(const struct map_rows *r) { map_numbers(r, 2, mul); }
static void div_rows(const struct map_rows *r) { map_numbers(r, 2, divide); }
static void lerp_rows(const struct map_rows *r) { map_numbers(r, 3, lerp); }
static void addcmul_rows(const struct map_rows *r) { map_numbers(r, 3, addcmul); }
static void addcdiv_rows(const struct map_rows *r) { map_numbers(r, 3, addcdiv); }
static void reciprocal_rows(const struct map_rows *r) { map_numbers(r, 1, reciprocal); }
static void neg_rows(const struct map_rows *r) { map_numbers(r, 1, neg); }
static void abs_rows(const struct map_rows *r) { loop(r, 1, GIVES_REAL, magnitude); }
static void sign_rows(const struct map_rows *r) { map_numbers(r, 1, sign); }
static void sigmoid_backward_rows(const struct map_rows *r) { map_numbers(r, 2, sigmoid_backward); }
static void tanh_backward_rows(const struct map_rows *r) { map_numbers(r, 2, tanh_backward); }
static void equal_rows(const struct map_rows *r) { test_numbers(r, 2, equal); }
static void not_equal_rows(const struct map_rows *r) { test_numbers(r, 2, not_equal); }
static void is_finite_rows(const struct map_rows *r) { test_numbers(r, 1, is_finite); }
static void is_inf_rows(const struct map_rows *r) { test_numbers(r, 1, is_inf); }
static void is_close_rows(const struct map_rows *r) { test_numbers(r, 2, is_close); }
static void logical_and_rows(const struct map_rows *r) { test_numbers(r, 2, logical_and); }
static void logical_or_rows(const struct map_rows *r) { test_numbers(r, 2, logical_or); }
static void logical_xor_rows(const struct map_rows *r) { test_numbers(r, 2, logical_xor); }

map_table map_complex PER_LANE(map_complex) = {
    [MAP_ADD] = add_rows,
    [MAP_ADD_SCALED] = add_scaled_rows,
    [MAP_SUB] = sub_rows,
    [MAP_MUL] = mul_rows,
    [MAP_DIV] = div_rows,
    [MAP_LERP] = lerp_rows,
    [MAP_ADDCMUL] = addcmul_rows,
    [MAP_ADDCDIV] = addcdiv_rows,
    [MAP_RECIPROCAL] = reciprocal_rows,
    [MAP_NEG] = neg_rows,
    [MAP_ABS] = abs_rows,
    [MAP_SIGN] = sign_rows,
    [MAP_SIGMOID_BACKWARD] = sigmoid_backward_rows,
    [MAP_TANH_BACKWARD] = tanh_backward_rows,
    [MAP_EQUAL] = equal_rows,
    [MAP_NOT_EQUAL] = not_equal_rows,
    [MAP_IS_FINITE] = is_finite_rows,
    [MAP_IS_INF] = is_inf_rows,
    [MAP_IS_CLOSE] = is_close_rows,
    [MAP_LOGICAL_AND] = logical_and_rows,
    [MAP_LOGICAL_OR] = logical_or_rows,
    [MAP_LOGICAL_XOR] = logical_xor_rows,
};
