/* Arithmetic and comparisons of floats. */
/* Lanes: f32 f64 */
#include "kernels/map/cheap_loop.h"
#include "kernels/vec/adders.h"

INLINE vreal add(struct lanes x) { return vadd_on_multipliers(x.a, x.b); }
INLINE vreal add_scaled(struct lanes x) { return vfma(x.p[0], x.b, x.a); }
INLINE vreal add_relu(struct lanes x) { return vmax(vconst(0), add_scaled(x)); }
INLINE vreal sub(struct lanes x) { return vsub_on_multipliers(x.a, x.b); }
INLINE vreal mul(struct lanes x) { return x.a * x.b; }
INLINE vreal mul_scaled(struct lanes x) { return x.a * x.b * x.p[0]; }
INLINE vreal divide(struct lanes x) { return x.a / x.b; }
INLINE vreal div_trunc(struct lanes x) { return vtrunc(x.a / x.b); }
INLINE vreal addcmul(struct lanes x) { return vfma(x.p[0] * x.b, x.c, x.a); }
INLINE vreal addcmul_scaled(struct lanes x) { return vfma(x.p[0] * x.b, x.c, x.p[1] * x.a); }
INLINE vreal addcdiv(struct lanes x) { return x.a + x.p[0] * x.b / x.c; }
INLINE vreal neg(struct lanes x) { return -x.a; }
INLINE vreal magnitude(struct lanes x) { return vabs(x.a); }

INLINE vreal one_where(vmask mask) { return (vreal)(mask & (vmask)vconst(1)); }
INLINE vreal sign(struct lanes x) { return one_where(x.a > 0) - one_where(x.a < 0); }

/* From the nearer end, so that weights of 0 and 1 give the ends exactly. */
INLINE vreal lerp(struct lanes x)
{
    vmask near_start = vabs(x.c) < vconst(0.5);
    return vfma(vselect(near_start, x.c, x.c - 1), x.b - x.a, vselect(near_start, x.a, x.b));
}

/* ---- Remainders ---- */

static vreal fmod_by_lanes(vreal a, vreal b)
{
    for (int lane = 0; lane < REAL_LANES; lane++)
        a[lane] = _Generic(a[lane], float: fmodf, double: fmod)(a[lane], b[lane]);
    return a;
}

/* While the quotient is small enough to be off by at most one, an FMA gives the exact remainder. */
INLINE vreal truncated_remainder(struct lanes x)
{
    vreal a = vabs(x.a);
    vreal b = vabs(x.b);
    vreal quotient = vtrunc(a / b);
    vmask easy = (quotient < vconst(REAL_IS_F64 ? 0x1p52 : 0x1p23)) & (b < vconst(INFINITY));
    if (vany(~easy) || !VEC_HAS_FMA)
        return fmod_by_lanes(x.a, x.b);
    vreal rest = vfma(-quotient, b, a);
    return vcopysign(rest + (vreal)((rest < 0) & (vmask)b), x.a);
}

INLINE vmask has_wrong_sign(vreal rest, vreal divisor)
{
    return (rest != 0) & ((rest < 0) ^ (divisor < 0));
}

INLINE vreal floored_remainder(struct lanes x)
{
    vreal rest = truncated_remainder(x);
    return vselect(has_wrong_sign(rest, x.b), rest + x.b, rest);
}

/* Through the remainder, since floor(a / b) is one too large where the division rounds up. */
INLINE vreal div_floor(struct lanes x)
{
    vreal plain = x.a / x.b;
    vreal rest = truncated_remainder(x);
    vreal quotient = (x.a - rest) / x.b - one_where(has_wrong_sign(rest, x.b));
    vreal whole = vfloor(quotient);
    whole += one_where(quotient - whole > vconst(0.5));
    return vselect(x.b == 0, plain, vcopysign(whole, plain));
}

/* ---- Selections. A NaN in either operand wins, and the first operand wins a tie. ---- */

INLINE vreal larger(vreal a, vreal b) { return (vreal)((vmask)vmax(b, a) | (b != b)); }
INLINE vreal smaller(vreal a, vreal b) { return (vreal)((vmask)vmin(b, a) | (b != b)); }

INLINE vreal maximum(struct lanes x) { return larger(x.a, x.b); }
INLINE vreal minimum(struct lanes x) { return smaller(x.a, x.b); }
INLINE vreal clamp(struct lanes x) { return smaller(larger(x.a, x.b), x.c); }
INLINE vreal at_least(struct lanes x) { return vmax(x.p[0], x.a); }
INLINE vreal at_most(struct lanes x) { return vmin(x.p[0], x.a); }
INLINE vreal between(struct lanes x) { return vmin(x.p[1], at_least(x)); }
INLINE vreal threshold(struct lanes x) { return vselect(x.a <= x.p[0], x.p[1], x.a); }
INLINE vreal threshold_backward(struct lanes x) { return (vreal)(~(x.b <= x.p[0]) & (vmask)x.a); }
INLINE vreal heaviside(struct lanes x) { return vselect(x.a == 0, x.b, one_where(x.a > 0)); }

INLINE vreal nan_to_num(struct lanes x)
{
    vreal value = vselect(x.a != x.a, x.p[0], x.a);
    value = vselect(x.a == vconst(INFINITY), x.p[1], value);
    return vselect(x.a == vconst(-INFINITY), x.p[2], value);
}

/* ---- Predicates ---- */

INLINE vreal equal(struct lanes x) { return (vreal)(x.a == x.b); }
INLINE vreal not_equal(struct lanes x) { return (vreal)(x.a != x.b); }
INLINE vreal less(struct lanes x) { return (vreal)(x.a < x.b); }
INLINE vreal less_equal(struct lanes x) { return (vreal)(x.a <= x.b); }
INLINE vreal sign_bit(struct lanes x) { return (vreal)((vmask)x.a < 0); }
INLINE vreal is_finite(struct lanes x) { return (vreal)(vabs(x.a) < vconst(INFINITY)); }
INLINE vreal is_inf(struct lanes x) { return (vreal)(vabs(x.a) == vconst(INFINITY)); }
INLINE vreal logical_and(struct lanes x) { return (vreal)((x.a != 0) & (x.b != 0)); }
INLINE vreal logical_or(struct lanes x) { return (vreal)((x.a != 0) | (x.b != 0)); }
INLINE vreal logical_xor(struct lanes x) { return (vreal)((x.a != 0) ^ (x.b != 0)); }

INLINE vmask is_nan(vreal a) { return a != a; }

INLINE vreal is_close(struct lanes x)
{
    vreal error = vabs(x.a - x.b);
    vmask near = (error < vconst(INFINITY)) & (error <= x.p[1] + vabs(x.p[0] * x.b));
    return (vreal)((x.a == x.b) | near | (is_nan(x.a) & is_nan(x.b) & (x.p[2] != 0)));
}

static void add_rows(const struct map_rows *r) { map_cheap(r, add); }
static void add_scaled_rows(const struct map_rows *r) { map_floats(r, 2, add_scaled); }
static void add_relu_rows(const struct map_rows *r) { map_floats(r, 2, add_relu); }
static void sub_rows(const struct map_rows *r) { map_cheap(r, sub); }
static void mul_rows(const struct map_rows *r) { map_cheap(r, mul); }
static void mul_scaled_rows(const struct map_rows *r) { map_floats(r, 2, mul_scaled); }
static void div_rows(const struct map_rows *r) { map_floats(r, 2, divide); }
static void div_trunc_rows(const struct map_rows *r) { map_floats(r, 2, div_trunc); }
static void div_floor_rows(const struct map_rows *r) { map_floats(r, 2, div_floor); }
static void fmod_rows(const struct map_rows *r) { map_floats(r, 2, truncated_remainder); }
static void remainder_rows(const struct map_rows *r) { map_floats(r, 2, floored_remainder); }
static void lerp_rows(const struct map_rows *r) { map_floats(r, 3, lerp); }
static void addcmul_rows(const struct map_rows *r) { map_floats(r, 3, addcmul); }
static void addcmul_scaled_rows(const struct map_rows *r) { map_floats(r, 3, addcmul_scaled); }
static void addcdiv_rows(const struct map_rows *r) { map_floats(r, 3, addcdiv); }
static void neg_rows(const struct map_rows *r) { map_wide_floats(r, 1, neg); }
static void abs_rows(const struct map_rows *r) { map_wide_floats(r, 1, magnitude); }
static void sign_rows(const struct map_rows *r) { map_floats(r, 1, sign); }
static void maximum_rows(const struct map_rows *r) { map_wide_floats(r, 2, maximum); }
static void minimum_rows(const struct map_rows *r) { map_wide_floats(r, 2, minimum); }
static void clamp_rows(const struct map_rows *r) { map_floats(r, 3, clamp); }
static void at_least_rows(const struct map_rows *r) { map_wide_floats(r, 1, at_least); }
static void at_most_rows(const struct map_rows *r) { map_wide_floats(r, 1, at_most); }
static void between_rows(const struct map_rows *r) { map_wide_floats(r, 1, between); }
static void threshold_rows(const struct map_rows *r) { map_floats(r, 1, threshold); }
static void threshold_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, threshold_backward);
}
static void heaviside_rows(const struct map_rows *r) { map_floats(r, 2, heaviside); }
static void nan_to_num_rows(const struct map_rows *r) { map_floats(r, 1, nan_to_num); }
static void equal_rows(const struct map_rows *r) { compare_cheaply(r, equal); }
static void not_equal_rows(const struct map_rows *r) { compare_cheaply(r, not_equal); }
static void less_rows(const struct map_rows *r) { compare_cheaply(r, less); }
static void less_equal_rows(const struct map_rows *r) { compare_cheaply(r, less_equal); }
static void signbit_rows(const struct map_rows *r) { test_floats(r, 1, sign_bit); }
static void is_finite_rows(const struct map_rows *r) { test_floats(r, 1, is_finite); }
static void is_inf_rows(const struct map_rows *r) { test_floats(r, 1, is_inf); }
static void is_close_rows(const struct map_rows *r) { test_floats(r, 2, is_close); }
static void logical_and_rows(const struct map_rows *r) { test_floats(r, 2, logical_and); }
static void logical_or_rows(const struct map_rows *r) { test_floats(r, 2, logical_or); }
static void logical_xor_rows(const struct map_rows *r) { test_floats(r, 2, logical_xor); }

/* The lanes of both vectors in turn, from `first` on. Compilers make shuffles of this. */
INLINE vreal interleaved(vreal a, vreal b, int first)
{
    vreal result = {0};
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane++)
        result[lane] = (lane % 2 == 0 ? a : b)[first + lane / 2];
    return result;
}

static void complex_rows(const struct map_rows *rows)
{
    const struct map_rows r = *rows; /* a copy that no store can alias */
    for (int64_t row = 0; row < r.rows; row++) {
        for (int64_t column = 0; column < r.columns; column += REAL_LANES) {
            vreal parts[2];
            UNROLL
            for (int i = 0; i < 2; i++) {
                const char *from = r.in[i].data + row * r.in[i].row_stride;
                parts[i] = r.in[i].single ? load_single(from)
                                          : (vreal)vload_bytes((const real *)from + column);
            }
            struct block numbers = {interleaved(parts[0], parts[1], 0),
                                    interleaved(parts[0], parts[1], REAL_LANES / 2)};
            store_block(REAL_DTYPE, r.out + row * r.out_row_stride, 2 * column, numbers, r.stream);
        }
    }
}

map_table map_arith PER_LANE(map_arith) = {
    [MAP_ADD] = add_rows,
    [MAP_ADD_SCALED] = add_scaled_rows,
    [MAP_ADD_RELU] = add_relu_rows,
    [MAP_SUB] = sub_rows,
    [MAP_MUL] = mul_rows,
    [MAP_MUL_SCALED] = mul_scaled_rows,
    [MAP_DIV] = div_rows,
    [MAP_DIV_TRUNC] = div_trunc_rows,
    [MAP_DIV_FLOOR] = div_floor_rows,
    [MAP_FMOD] = fmod_rows,
    [MAP_REMAINDER] = remainder_rows,
    [MAP_LERP] = lerp_rows,
    [MAP_ADDCMUL] = addcmul_rows,
    [MAP_ADDCMUL_SCALED] = addcmul_scaled_rows,
    [MAP_ADDCDIV] = addcdiv_rows,
    [MAP_COMPLEX] = complex_rows,
    [MAP_NEG] = neg_rows,
    [MAP_ABS] = abs_rows,
    [MAP_SIGN] = sign_rows,
    [MAP_MAXIMUM] = maximum_rows,
    [MAP_MINIMUM] = minimum_rows,
    [MAP_CLAMP] = clamp_rows,
    [MAP_AT_LEAST] = at_least_rows,
    [MAP_AT_MOST] = at_most_rows,
    [MAP_BETWEEN] = between_rows,
    [MAP_THRESHOLD] = threshold_rows,
    [MAP_THRESHOLD_BACKWARD] = threshold_backward_rows,
    [MAP_HEAVISIDE] = heaviside_rows,
    [MAP_NAN_TO_NUM] = nan_to_num_rows,
    [MAP_EQUAL] = equal_rows,
    [MAP_NOT_EQUAL] = not_equal_rows,
    [MAP_LESS] = less_rows,
    [MAP_LESS_EQUAL] = less_equal_rows,
    [MAP_SIGNBIT] = signbit_rows,
    [MAP_IS_FINITE] = is_finite_rows,
    [MAP_IS_INF] = is_inf_rows,
    [MAP_IS_CLOSE] = is_close_rows,
    [MAP_LOGICAL_AND] = logical_and_rows,
    [MAP_LOGICAL_OR] = logical_or_rows,
    [MAP_LOGICAL_XOR] = logical_xor_rows,
};
