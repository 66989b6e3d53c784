/* Arithmetic, comparisons and bits of integers. Overflow wraps around, and nothing traps. */
/* Lanes: u8 i8 u16 i16 u32 i32 u64 i64 */
#include "kernels/map/integer_loop.h"

typedef struct integer_lanes lanes;

INLINE vint choose(vint mask, vint a, vint b) { return (vint)vblend((vi8)mask, (vi8)a, (vi8)b); }
INLINE vint is_negative(vint a) { return INTEGER_IS_SIGNED ? (vint)(a < (vint){0}) : (vint){0}; }

/* Lane by lane, in which compilers recognise their minimum and maximum instructions. */
INLINE vint larger(vint a, vint b)
{
    for (int lane = 0; lane < INTEGER_LANES; lane++)
        a[lane] = a[lane] > b[lane] ? a[lane] : b[lane];
    return a;
}

INLINE vint smaller(vint a, vint b)
{
    for (int lane = 0; lane < INTEGER_LANES; lane++)
        a[lane] = a[lane] < b[lane] ? a[lane] : b[lane];
    return a;
}

INLINE vint absolute(vint a) { return (a ^ is_negative(a)) - is_negative(a); }

INLINE vint add(lanes x) { return x.a + x.b; }
INLINE vint add_scaled(lanes x) { return x.a + x.p[0] * x.b; }
INLINE vint add_relu(lanes x) { return add_scaled(x) & ~is_negative(add_scaled(x)); }
INLINE vint sub(lanes x) { return x.a - x.b; }
INLINE vint mul(lanes x) { return x.a * x.b; }
INLINE vint addcmul(lanes x) { return x.a + x.p[0] * x.b * x.c; }
INLINE vint neg(lanes x) { return -x.a; }
INLINE vint magnitude(lanes x) { return absolute(x.a); }
INLINE vint sign(lanes x) { return is_negative(x.a) | ((vint)(x.a != 0) & 1); }

/* ---- Division. By zero, quotient and remainder are 0. ---- */

/* Integers of up to 50 bits become doubles, and come back, by an addition. */
#define WHOLE_ROUNDER splat_f64(0x1.8p52)
INLINE vf64 as_doubles(vint a) { return (vf64)(a + (vint)WHOLE_ROUNDER) - WHOLE_ROUNDER; }
INLINE vint from_doubles(vf64 a) { return (vint)(a + WHOLE_ROUNDER) - (vint)WHOLE_ROUNDER; }

INLINE bool fit_doubles(vint a, vint b)
{
    return INTEGER_BITS == 64 &&
           !vany(((vi64)(absolute(a) | absolute(b)) & -((int64_t)1 << 50)) != 0);
}

static vint quotient_of_64_bits(vint a, vint b)
{
    if (fit_doubles(a, b))
        return from_doubles(vtrunc(as_doubles(a) / as_doubles(b)));
    UNROLL
    for (int lane = 0; lane < INTEGER_LANES; lane++)
        a[lane] = (integer)(a[lane] / b[lane]);
    return a;
}

/* Floats divide exactly enough for integers that they hold with bits to spare. */
INLINE vint quotient_of_32_bits(vint a, vint b)
{
    for (int lane = 0; lane < INTEGER_LANES; lane++) {
        if (INTEGER_BITS <= 16)
            a[lane] = (integer)(int32_t)((float)a[lane] / (float)b[lane]);
        else
            a[lane] = (integer)((double)a[lane] / (double)b[lane]);
    }
    return a;
}

static vint quotient(vint a, vint b)
{
    /* Dividing by -1 is negating, which wraps where the division would trap. */
    vint negates = is_negative(b) & (vint)(b + 1 == 0);
    vint divisor = choose((vint)(b == 0) | negates, (vint){0} + 1, b);
    vint result =
        INTEGER_BITS == 64 ? quotient_of_64_bits(a, divisor) : quotient_of_32_bits(a, divisor);
    return ((result ^ negates) - negates) & (vint)(b != 0);
}

INLINE vint rest_of(vint a, vint b, vint times) { return (a - times * b) & (vint)(b != 0); }
INLINE vint has_wrong_sign(vint rest, vint divisor)
{
    return (vint)(rest != 0) & is_negative(rest ^ divisor);
}

INLINE vint div_trunc(lanes x) { return quotient(x.a, x.b); }
INLINE vint truncated_remainder(lanes x) { return rest_of(x.a, x.b, quotient(x.a, x.b)); }

INLINE vint div_floor(lanes x)
{
    if (fit_doubles(x.a, x.b))
        return from_doubles(vfloor(as_doubles(x.a) / as_doubles(x.b))) & (vint)(x.b != 0);
    vint times = quotient(x.a, x.b);
    return times + has_wrong_sign(rest_of(x.a, x.b, times), x.b);
}

INLINE vint floored_remainder(lanes x)
{
    vint rest = truncated_remainder(x);
    return rest + (has_wrong_sign(rest, x.b) & x.b);
}

/* The remainder of the nearest multiple at least halves with each step. */
INLINE vf64 gcd_of_doubles(vf64 a, vf64 b)
{
    for (vi64 going; vany(going = b != 0);) {
        vf64 rest = (vf64)((vi64)(a - vrint(a / b) * b) & going);
        a = vselect(going, b, a);
        b = rest;
    }
    return vabs(a);
}

/* Euclid's algorithm in all lanes at once. A lane that has finished stays as it is. */
INLINE vint gcd(lanes x)
{
    if (fit_doubles(x.a, x.b))
        return from_doubles(gcd_of_doubles(as_doubles(x.a), as_doubles(x.b)));
    vint a = x.a;
    for (vint b = x.b; vany(b != 0);) {
        vint rest = rest_of(a, b, quotient(a, b));
        a = choose((vint)(b != 0), b, a);
        b = rest;
    }
    return absolute(a);
}

/* A negative power is 0, except of 1 and -1, for which only the exponent's parity counts. */
INLINE vint power(lanes x)
{
    vint reciprocal = is_negative(x.b);
    vint base = x.a;
    vint result = (vint){0} + 1;
    for (vint rest = choose(reciprocal, x.b & 1, x.b); vany(rest != 0); rest >>= 1) {
        result = choose((vint)((rest & 1) != 0), result * base, result);
        base *= base;
    }
    return result & (~reciprocal | (vint)(absolute(x.a) == 1));
}

/* ---- Selections, predicates and bits ---- */

INLINE vint maximum(lanes x) { return larger(x.a, x.b); }
INLINE vint minimum(lanes x) { return smaller(x.a, x.b); }
INLINE vint clamp(lanes x) { return smaller(larger(x.a, x.b), x.c); }
INLINE vint at_least(lanes x) { return larger(x.a, x.p[0]); }
INLINE vint at_most(lanes x) { return smaller(x.a, x.p[0]); }
INLINE vint between(lanes x) { return smaller(at_least(x), x.p[1]); }
INLINE vint threshold(lanes x) { return choose((vint)(x.a > x.p[0]), x.a, x.p[1]); }
INLINE vint threshold_backward(lanes x) { return (vint)(x.b > x.p[0]) & x.a; }
INLINE vint heaviside(lanes x) { return choose((vint)(x.a == 0), x.b, ~is_negative(x.a) & 1); }

INLINE vint equal(lanes x) { return (vint)(x.a == x.b); }
INLINE vint not_equal(lanes x) { return (vint)(x.a != x.b); }
INLINE vint less(lanes x) { return (vint)(x.a < x.b); }
INLINE vint less_equal(lanes x) { return (vint)(x.a <= x.b); }
INLINE vint sign_bit(lanes x) { return is_negative(x.a); }
INLINE vint logical_and(lanes x) { return (vint)((x.a != 0) & (x.b != 0)); }
INLINE vint logical_or(lanes x) { return (vint)((x.a | x.b) != 0); }
INLINE vint logical_xor(lanes x) { return (vint)((x.a == 0) ^ (x.b == 0)); }

INLINE vint bits_and(lanes x) { return x.a & x.b; }
INLINE vint bits_or(lanes x) { return x.a | x.b; }
INLINE vint bits_xor(lanes x) { return x.a ^ x.b; }

/* A count that is negative or too large shifts everything out. */
INLINE vint count_fits(vint count) { return (vint)((count & (integer)-INTEGER_BITS) == 0); }

/* x86 cannot shift narrow lanes each by its own count, so they go one bit of the count at a time.
 */
INLINE vint shifted(vint a, vint count, bool left)
{
    count &= INTEGER_BITS - 1;
    if (INTEGER_BITS > 16)
        return left ? a << count : a >> count;
    UNROLL
    for (int bits = 1; bits < INTEGER_BITS; bits *= 2)
        a = choose((vint)((count & (integer)bits) == 0), a, left ? a << bits : a >> bits);
    return a;
}

INLINE vint shift_left(lanes x) { return shifted(x.a, x.b, true) & count_fits(x.b); }

INLINE vint shift_right(lanes x)
{
    return choose(count_fits(x.b), shifted(x.a, x.b, false), is_negative(x.a));
}

static void add_rows(const struct map_rows *r) { map_integers(r, 2, add); }
static void add_scaled_rows(const struct map_rows *r) { map_integers(r, 2, add_scaled); }
static void add_relu_rows(const struct map_rows *r) { map_integers(r, 2, add_relu); }
static void sub_rows(const struct map_rows *r) { map_integers(r, 2, sub); }
static void mul_rows(const struct map_rows *r) { map_integers(r, 2, mul); }
static void div_trunc_rows(const struct map_rows *r) { map_integers(r, 2, div_trunc); }
static void div_floor_rows(const struct map_rows *r) { map_integers(r, 2, div_floor); }
static void fmod_rows(const struct map_rows *r) { map_integers(r, 2, truncated_remainder); }
static void remainder_rows(const struct map_rows *r) { map_integers(r, 2, floored_remainder); }
static void gcd_rows(const struct map_rows *r) { map_integers(r, 2, gcd); }
static void pow_rows(const struct map_rows *r) { map_integers(r, 2, power); }
static void addcmul_rows(const struct map_rows *r) { map_integers(r, 3, addcmul); }
static void neg_rows(const struct map_rows *r) { map_integers(r, 1, neg); }
static void abs_rows(const struct map_rows *r) { map_integers(r, 1, magnitude); }
static void sign_rows(const struct map_rows *r) { map_integers(r, 1, sign); }
static void maximum_rows(const struct map_rows *r) { map_integers(r, 2, maximum); }
static void minimum_rows(const struct map_rows *r) { map_integers(r, 2, minimum); }
static void clamp_rows(const struct map_rows *r) { map_integers(r, 3, clamp); }
static void at_least_rows(const struct map_rows *r) { map_integers(r, 1, at_least); }
static void at_most_rows(const struct map_rows *r) { map_integers(r, 1, at_most); }
static void between_rows(const struct map_rows *r) { map_integers(r, 1, between); }
static void threshold_rows(const struct map_rows *r) { map_integers(r, 1, threshold); }
static void threshold_backward_rows(const struct map_rows *r)
{
    map_integers(r, 2, threshold_backward);
}
static void heaviside_rows(const struct map_rows *r) { map_integers(r, 2, heaviside); }
static void equal_rows(const struct map_rows *r) { test_integers(r, 2, equal); }
static void not_equal_rows(const struct map_rows *r) { test_integers(r, 2, not_equal); }
static void less_rows(const struct map_rows *r) { test_integers(r, 2, less); }
static void less_equal_rows(const struct map_rows *r) { test_integers(r, 2, less_equal); }
static void signbit_rows(const struct map_rows *r) { test_integers(r, 1, sign_bit); }
static void logical_and_rows(const struct map_rows *r) { test_integers(r, 2, logical_and); }
static void logical_or_rows(const struct map_rows *r) { test_integers(r, 2, logical_or); }
static void logical_xor_rows(const struct map_rows *r) { test_integers(r, 2, logical_xor); }
static void and_rows(const struct map_rows *r) { map_integers(r, 2, bits_and); }
static void or_rows(const struct map_rows *r) { map_integers(r, 2, bits_or); }
static void xor_rows(const struct map_rows *r) { map_integers(r, 2, bits_xor); }
static void shift_left_rows(const struct map_rows *r) { map_integers(r, 2, shift_left); }
static void shift_right_rows(const struct map_rows *r) { map_integers(r, 2, shift_right); }

map_table map_integer PER_LANE(map_integer) = {
    [MAP_ADD] = add_rows,
    [MAP_ADD_SCALED] = add_scaled_rows,
    [MAP_ADD_RELU] = add_relu_rows,
    [MAP_SUB] = sub_rows,
    [MAP_MUL] = mul_rows,
    [MAP_DIV_TRUNC] = div_trunc_rows,
    [MAP_DIV_FLOOR] = div_floor_rows,
    [MAP_FMOD] = fmod_rows,
    [MAP_REMAINDER] = remainder_rows,
    [MAP_GCD] = gcd_rows,
    [MAP_POW] = pow_rows,
    [MAP_ADDCMUL] = addcmul_rows,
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
    [MAP_EQUAL] = equal_rows,
    [MAP_NOT_EQUAL] = not_equal_rows,
    [MAP_LESS] = less_rows,
    [MAP_LESS_EQUAL] = less_equal_rows,
    [MAP_SIGNBIT] = signbit_rows,
    [MAP_LOGICAL_AND] = logical_and_rows,
    [MAP_LOGICAL_OR] = logical_or_rows,
    [MAP_LOGICAL_XOR] = logical_xor_rows,
    [MAP_AND] = and_rows,
    [MAP_OR] = or_rows,
    [MAP_XOR] = xor_rows,
    [MAP_SHIFT_LEFT] = shift_left_rows,
    [MAP_SHIFT_RIGHT] = shift_right_rows,
};
