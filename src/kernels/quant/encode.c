#include "kernels/quant/encode.h"

#include "base/half.h"
#include "kernels/convert.h"

enum { FP32_MANTISSA_BITS = 23, FP32_EXPONENT = 0x7f800000 };

typedef uint8_t vnibble_pairs __attribute__((vector_size(VBYTES / 2)));

/* ---- Four vectors of values to one of codes ---- */

/* What is known of the values, which spares work. */
enum knowledge { ANY_VALUE, NO_NAN, IN_RANGE };

/* A format's constants. They are data, so that one loop serves all integers and one all floats. */
struct codec {
    vf32 lowest, highest;
    int32_t bias; /* integers: what brings the range into int8's */
    vf32 least_normal;
    vf32 nan; /* the magnitude that would have NaN's code, if the format went on */
    int32_t magic;
    int shift;
    int8_t sign;
};

INLINE struct codec integer_codec(enum dtype format)
{
    return (struct codec){.lowest = splat(quant_lowest(format)),
                          .highest = splat(quant_highest(format)),
                          .bias = format == U8 ? INT8_MIN : 0};
}

INLINE vi8 integer_codes(const struct codec *c, const vf32 four[4], enum knowledge known)
{
    vi32 whole[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        vf32 held = vmax(c->lowest, vmin(c->highest, four[i]));
        whole[i] = known == IN_RANGE ? vround_to_i32(four[i])
                                     : (vround_to_i32(held) & (held == held)) + c->bias;
    }
    return known == IN_RANGE ? vsaturate_to_i8(whole) : vsaturate_to_i8(whole) ^ (int8_t)c->bias;
}

INLINE struct codec float_codec(enum dtype format)
{
    int shift = FP32_MANTISSA_BITS - mantissa_bits(format);
    uint32_t raise = (uint32_t)shift << FP32_MANTISSA_BITS;
    uint32_t excess = (float_to_bits(least_normal(format)) + raise) >> shift;
    return (struct codec){.highest = splat(quant_highest(format)),
                          .least_normal = splat(least_normal(format)),
                          .nan = splat(format == F8_E4M3 ? 480 : 0x1.8p16F),
                          .magic = (int32_t)(raise + (-excess & 0xff)),
                          .shift = shift,
                          .sign = dtype_bits(format) == 4 ? 8 : INT8_MIN};
}

/* Adding a number whose last place is the format's, in the value's binade, rounds the value and
 * leaves its significand in the lowest bits; subnormals share the lowest binade. The sum's exponent
 * is shifted down on top of that, and the addend's own low bits cancel the difference in bias. */
INLINE vi8 float_codes(const struct codec *c, const vf32 four[4], enum knowledge known)
{
    vi32 magnitudes[4];
    vi32 signs[4];
    UNROLL
    for (int i = 0; i < 4; i++) {
        vf32 held = vabs(four[i]);
        if (known != IN_RANGE)
            held = vmin(c->highest, held);
        if (known == ANY_VALUE)
            held = vmin(held, c->nan);
        vi32 binade = vmax_i32((vi32)held, (vi32)c->least_normal) & FP32_EXPONENT;
        vi32 sum = (vi32)(held + (vf32)(binade + c->magic));
        magnitudes[i] = (sum + (sum >> c->shift)) & INT8_MAX;
        signs[i] = (vi32)four[i];
    }
    return vsaturate_to_i8(magnitudes) | ((vsaturate_to_i8(signs) < 0) & c->sign);
}

/* The even element takes the low four bits. */
INLINE vnibble_pairs pack_nibbles(vi8 codes)
{
    vu16 pairs = (vu16)codes & 0x0f0f;
    return __builtin_convertvector(pairs | pairs >> 4, vnibble_pairs);
}

/* ---- The loop ---- */

struct source {
    const float *values;
    const float *scales;
    const float *addends;
    vf32 multiplier;
    vf32 addend;
};

typedef vf32 source_function(const struct source *s, int64_t index);

INLINE vi8 codes_from(const struct codec *c, bool floats, enum knowledge known,
                      source_function *value, const struct source *s, int64_t first)
{
    vf32 four[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        four[i] = value(s, first + i * VL);
    return floats ? float_codes(c, four, known) : integer_codes(c, four, known);
}

INLINE void encode_as(struct codes out, bool floats, enum knowledge known, source_function *value,
                      const struct source *s, int64_t count)
{
    struct codec c = floats ? float_codec(out.format) : integer_codec(out.format);
    bool nibbles = dtype_bits(out.format) == 4;
    int64_t i = 0;
    for (; i + VBYTES <= count; i += VBYTES) {
        vi8 codes = codes_from(&c, floats, known, value, s, i);
        if (nibbles) {
            vnibble_pairs pairs = pack_nibbles(codes);
            memcpy(out.to + (i >> 1), &pairs, sizeof pairs);
        } else {
            vstore_bytes(out.to + i, codes);
        }
    }
    if (i == count)
        return;

    vi8 last = codes_from(&c, floats, known, value, s, i);
    vnibble_pairs pairs = pack_nibbles(last);
    memcpy(out.to + (i >> nibbles), nibbles ? (void *)&pairs : &last,
           (size_t)(count - i) >> nibbles);
}

static bool is_integer(enum dtype format) { return format == I8 || format == I4 || format == U8; }

INLINE void encode_from(struct codes out, enum knowledge known, source_function *value,
                        const struct source *s, int64_t count)
{
    if (is_integer(out.format))
        encode_as(out, false, known, value, s, count);
    else
        encode_as(out, true, known, value, s, count);
}

/* ---- The encoders ---- */

INLINE vf32 multiplied(const struct source *s, int64_t i)
{
    return vload(F32, s->values, i) * s->multiplier;
}

void encode_in_range(struct codes codes, const float *values, int64_t count, float multiplier)
{
    struct source s = {.values = values, .multiplier = splat(multiplier)};
    encode_from(codes, IN_RANGE, multiplied, &s, count);
}

INLINE vf32 scaled(const struct source *s, int64_t i)
{
    return vfma(vload(F32, s->values, i), s->multiplier, s->addend);
}

void encode_scaled(struct codes codes, const float *values, int64_t count, float multiplier,
                   float addend)
{
    struct source s = {.values = values, .multiplier = splat(multiplier), .addend = splat(addend)};
    encode_from(codes, ANY_VALUE, scaled, &s, count);
}

INLINE vf32 product(const struct source *s, int64_t i)
{
    return vfma(multiplied(s, i), vload(F32, s->scales, i), vload(F32, s->addends, i));
}

void encode_products(struct codes codes, const float *values, int64_t count, float factor,
                     const float *multipliers, const float *addends)
{
    struct source s = {values, multipliers, addends, .multiplier = splat(factor)};
    encode_from(codes, ANY_VALUE, product, &s, count);
}

INLINE vf32 quotient(const struct source *s, int64_t i)
{
    return vload(F32, s->values, i) / vload(F32, s->scales, i) + vload(F32, s->addends, i);
}

void encode_quotients(struct codes codes, const float *values, int64_t count, const float *divisors,
                      const float *addends)
{
    struct source s = {.values = values, .scales = divisors, .addends = addends};
    encode_from(codes, ANY_VALUE, quotient, &s, count);
}

INLINE vf32 block_product(const struct source *s, int64_t i)
{
    return vload(F32, s->values, i) * s->scales[(uint64_t)i / MX_BLOCK];
}

void encode_blocks(struct codes codes, const float *values, int64_t count, const float *multipliers)
{
    struct source s = {.values = values, .scales = multipliers};
    encode_as(codes, true, NO_NAN, block_product, &s, count);
}

/* ---- Other roundings ---- */

static vf32 round_to_whole(vf32 value, enum quant_rounding rounding)
{
    switch (rounding) {
    case QUANT_FLOOR: return vfloor(value);
    case QUANT_CEIL: return vceil(value);
    case QUANT_TRUNCATE: return vtrunc(value);
    /* One half itself would carry the number just below it up to 1. */
    case QUANT_AWAY: return vtrunc(value + vcopysign(splat(0x1.fffffep-2F), value));
    default: return vrint(value);
    }
}

void round_to_format(enum dtype format, enum quant_rounding rounding, float *values, int64_t count)
{
    vf32 limit = splat(quant_highest(format) + 1);
    for (int64_t i = 0; i < count; i += VL) {
        vf32 value = vmax(-limit, vmin(limit, vload(F32, values, i)));
        vf32 binade = (vf32)((vi32)vmax(vabs(value), splat(least_normal(format))) & FP32_EXPONENT);
        vf32 step = is_integer(format) ? splat(1) : binade / (float)(1 << mantissa_bits(format));
        vstore(F32, values, i, round_to_whole(value / step, rounding) * step);
    }
}

/* ---- Decoding ---- */

static void decode_int4(float *restrict values, const int8_t *restrict pairs, int64_t count)
{
    for (int64_t i = 0; i < count / 2; i++) {
        values[2 * i] = (float)(((pairs[i] & 0xf) ^ 8) - 8);
        values[2 * i + 1] = (float)(pairs[i] >> 4);
    }
}

/* E5M2 is the upper byte of a float16. E4M3 is one too, 256 times too small, a bit further down. */
static void decode_fp8(float *values, enum dtype format, const uint8_t *codes, int64_t count)
{
    uint16_t halves[256];
    for (int64_t done = 0; done < count; done += (int64_t)COUNT_OF(halves)) {
        int64_t length = min_i64(COUNT_OF(halves), count - done);
        for (int64_t i = 0; i < length; i++) {
            uint16_t upper = (uint16_t)(codes[done + i] << 8);
            uint16_t magnitude = upper & 0x7f00;
            uint16_t e4m3 = (upper & 0x8000) | (magnitude == 0x7f00 ? magnitude : magnitude >> 1);
            halves[i] = format == F8_E5M2 ? upper : e4m3;
        }
        convert(values + done, F32, halves, F16, length, false);
    }
    for (int64_t i = 0; format == F8_E4M3 && i < count; i++)
        values[i] *= 256;
}

void decode(float *values, enum dtype format, const char *from, int64_t count)
{
    if (format == I8)
        convert(values, F32, from, I8, count, false);
    else if (format == I4)
        decode_int4(values, (const int8_t *)from, count);
    else
        decode_fp8(values, format, (const uint8_t *)from, count);
}
