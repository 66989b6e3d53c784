/* x^y in fp32 and the halves, as 2^(y log2 x).
 *
 * From load to store, that is a chain of more than a hundred cycles, of which a core overlaps only
 * about two. So a strip of elements goes through several short loops instead of one long one. */
#include "kernels/map/pow.h"

#include "kernels/map/float_loop.h"
#include "kernels/math/exp.h"
#include "kernels/math/log.h"

enum { STRIP_VECTORS = 32, STRIP = STRIP_VECTORS * VL };

/* As many floats as a vector has doubles. */
typedef float vf32_short __attribute__((vector_size(VBYTES / 2)));

union floats {
    vf32 whole[STRIP_VECTORS];
    vf32_short halved[2 * STRIP_VECTORS];
};

struct strip {
    int vectors;
    vf32 x[STRIP_VECTORS];
    union floats y;
    union floats exponent, fraction; /* of |x| */
    union floats result;
};

/* ---- |x|^y ---- */

/* GCC makes one instruction of this loop, but four of __builtin_convertvector. */
INLINE vf64 widened(const union floats *from, int i)
{
    vf32_short narrow = from->halved[i];
    vf64 wide;
    UNROLL
    for (int lane = 0; lane < VL / 2; lane++)
        wide[lane] = narrow[lane];
    return wide;
}

/* y log2 x reaches 150, so a result of 24 bits needs a logarithm of 32. fp64 lanes give that with
 * or without FMA, and leave a single rounding: powers that fp32 can hold come out exact.
 * Fit: '2*np.arctanh(x)/np.log(2)' 0 0.1716 --base '2*x/np.log(2)' --powers 3 5 7 9
 * Fit: 'np.exp2(x)' -0.5 0.5 --base '1+np.log(2)*x' --powers 2 3 4 5 6 */
INLINE void raise_for_f32(struct strip *strip)
{
    vf64 logarithms[2 * STRIP_VECTORS];
    for (int i = 0; i < 2 * strip->vectors; i++) {
        vf64 fraction = widened(&strip->fraction, i);
        vf64 s = fraction / (fraction + 2);
        vf64 series = vpoly(s * s, 2 * M_LOG2E, 0.961796701, 0.577078819, 0.411927283, 0.336489737);
        logarithms[i] = vfma(s, series, widened(&strip->exponent, i)) * widened(&strip->y, i);
    }

    const double rounder = 0x1.8p52 + 1023;
    for (int i = 0; i < 2 * strip->vectors; i++) {
        vf64 t = vmin(splat_f64(200), vmax(splat_f64(-200), logarithms[i]));
        vf64 rounded = t + rounder;
        vf64 mantissa = vpoly(t - (rounded - rounder), 1, M_LN2, 0.240226477, 0.0555036254,
                              0.00961851049, 0.00133900333, 0.000153243833);
        vf64 power = (vf64)((vi64)rounded << 52);
        strip->result.halved[i] = __builtin_convertvector(mantissa * power, vf32_short);
    }
}

/* y log2 x, well enough for a result of 16 bits.
 * Fit: 'np.log2(1+x)' -0.2929 0.4143 --powers 1 2 3 4 5 6 */
INLINE vf32 short_logarithm(struct log_parts x, vf32 y)
{
    vf32 slope = vpoly(x.fraction, 1.44270158, -0.721206248, 0.479813576, -0.366498351, 0.318183959,
                       -0.206133842);
    return vfma(slope, x.fraction, x.exponent) * y;
}

INLINE vf32 guarded_exp2(enum dtype dtype, vf32 t)
{
    t = vlimit(t, EXP_LOWEST * M_LOG2E, EXP_HIGHEST * M_LOG2E);
    vf32 rounded = t + EXP_ROUNDER;
    return scale_by_power(exp2_fraction(dtype, t - (rounded - EXP_ROUNDER)), rounded);
}

INLINE void raise_for_halves(enum dtype dtype, struct strip *strip)
{
    vf32 *result = strip->result.whole;
    for (int i = 0; i < strip->vectors; i++) {
        struct log_parts x = {strip->exponent.whole[i], strip->fraction.whole[i]};
        result[i] = short_logarithm(x, strip->y.whole[i]);
    }
    for (int i = 0; i < strip->vectors; i++)
        result[i] = guarded_exp2(dtype, result[i]);
}

/* ---- Unusual operands: x negative, zero or subnormal, and either infinite or NaN ---- */

static void split_unusual_bases(struct strip *strip)
{
    for (int i = 0; i < strip->vectors; i++) {
        struct log_parts parts = split_log(vabs(strip->x[i]));
        strip->exponent.whole[i] = parts.exponent;
        strip->fraction.whole[i] = parts.fraction;
    }
}

/* Those of C's pow. They leave the results of usual operands as they are, and make every NaN a
 * new one. */
static void apply_special_cases(struct strip *strip)
{
    for (int i = 0; i < strip->vectors; i++) {
        vf32 x = strip->x[i];
        vf32 y = strip->y.whole[i];
        vi32 whole = vrint(y) == y;
        vi32 odd = whole & (vrint(y * 0.5F) * 2 != y);
        vi32 one = (y == 0) | (x == 1) | ((x == -1) & whole);
        vi32 undefined = (x < 0) & (x > -INFINITY) & ~whole;
        vf32 result = vselect(one, splat(1), strip->result.whole[i]);
        result = vflip_sign(result, (vf32)(odd & (vi32)x));
        strip->result.whole[i] = vselect(undefined | (result != result), splat(NAN), result);
    }
}

/* ---- Strips ---- */

INLINE struct block load_operand(enum dtype dtype, struct map_input in, int64_t column,
                                 int64_t prefetch_bytes)
{
    if (in.single)
        return (struct block){load_single(in.data), load_single(in.data)};
    __builtin_prefetch(in.data + column * dtype_size(dtype) + prefetch_bytes);
    return load_block(dtype, in.data, column);
}

/* Splits x on the assumption that the operands are usual, and returns where they are not. */
INLINE vi32 put_operands(struct strip *strip, int i, vf32 x, vf32 y)
{
    struct log_parts parts = split_normal(x);
    strip->x[i] = x;
    strip->y.whole[i] = y;
    strip->exponent.whole[i] = parts.exponent;
    strip->fraction.whole[i] = parts.fraction;
    return lacks_plain_log(x) | (((vi32)y & INT32_MAX) >= (vi32)splat(INFINITY));
}

/* The kernel's arguments, for one strip of one row. */
struct span {
    struct map_input x, y;
    char *out;
    int64_t column;
    int vectors;
    int64_t prefetch_bytes;
    bool stream;
};

INLINE void pow_any(enum dtype dtype, struct span span)
{
    struct strip strip;
    strip.vectors = span.vectors;
    vi32 unusual = {0};
    for (int i = 0; i < span.vectors; i += 2) {
        struct block x = load_operand(dtype, span.x, span.column + i * VL, span.prefetch_bytes);
        struct block y = load_operand(dtype, span.y, span.column + i * VL, span.prefetch_bytes);
        unusual |= put_operands(&strip, i, x.first, y.first);
        unusual |= put_operands(&strip, i + 1, x.second, y.second);
    }

    if (vany(unusual))
        split_unusual_bases(&strip);
    if (dtype == F32)
        raise_for_f32(&strip);
    else
        raise_for_halves(dtype, &strip);
    if (vany(unusual))
        apply_special_cases(&strip);

    for (int i = 0; i < span.vectors; i += 2) {
        struct block result = {strip.result.whole[i], strip.result.whole[i + 1]};
        store_inexact(dtype, span.out, span.column + i * VL, BLOCK_LANES, result, span.stream);
    }
}

/* Returns where x is unusual, or 2^t may not be a normal fp32 number. */
INLINE vi32 put_logarithm(vf32 *t, vf32 x, vf32 y)
{
    *t = short_logarithm(split_normal(x), y);
    return lacks_plain_log(x) | ((vi32)vabs(*t) > (vi32)splat(125));
}

/* The bits of guarded_exp2. */
INLINE vf32 normal_exp2(enum dtype dtype, vf32 t)
{
    vf32 rounded = t + REAL_ROUNDER;
    vf32 mantissa = exp2_fraction(dtype, t - (rounded - REAL_ROUNDER));
    return (vf32)((vu32)mantissa + ((vu32)rounded << MANTISSA_BITS));
}

/* The same results as pow_any, sooner. Writes nothing, and returns false, if a lane is unusual. */
INLINE bool pow_usual_halves(enum dtype dtype, struct span span)
{
    vf32 t[STRIP_VECTORS];
    vi32 unusual = {0};
    for (int i = 0; i < span.vectors; i += 2) {
        struct block x = load_operand(dtype, span.x, span.column + i * VL, span.prefetch_bytes);
        struct block y = load_operand(dtype, span.y, span.column + i * VL, span.prefetch_bytes);
        unusual |= put_logarithm(&t[i], x.first, y.first);
        unusual |= put_logarithm(&t[i + 1], x.second, y.second);
    }
    if (vany(unusual))
        return false;
    for (int i = 0; i < span.vectors; i += 2) {
        struct block result = {normal_exp2(dtype, t[i]), normal_exp2(dtype, t[i + 1])};
        store_inexact(dtype, span.out, span.column + i * VL, BLOCK_LANES, result, span.stream);
    }
    return true;
}

INLINE void pow_row(enum dtype dtype, const struct map_rows *r, int64_t row)
{
    struct span span = {r->in[0], r->in[1], r->out + row * r->out_row_stride,
                        .prefetch_bytes = r->prefetch_bytes, .stream = r->stream};
    span.x.data += row * span.x.row_stride;
    span.y.data += row * span.y.row_stride;
    /* After one unusual strip, more are likely. */
    bool hopeful = dtype != F32;
    for (; span.column < r->columns; span.column += STRIP) {
        span.vectors = (int)(min_i64(r->columns - span.column, STRIP) / VL);
        hopeful = hopeful && pow_usual_halves(dtype, span);
        if (!hopeful)
            pow_any(dtype, span);
    }
}

void map_pow(const struct map_rows *rows)
{
    for (int64_t row = 0; row < rows->rows; row++) {
        if (rows->dtype == F32)
            pow_row(F32, rows, row);
        else if (rows->dtype == F16)
            pow_row(F16, rows, row);
        else
            pow_row(BF16, rows, row);
    }
}
