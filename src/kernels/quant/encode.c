#include "kernels/quant/encode.h"

#include "kernels/convert.h"
#include "kernels/quant/codec.h"

/* ---- Encoding ---- */

struct source {
    const float *values, *scales, *addends;
    vf32 multiplier, addend;
};

INLINE vf32 multiplied(const void *source, int64_t group, int lane)
{
    const struct source *s = source;
    return vload(F32, s->values, group + lane) * s->multiplier;
}

void encode_in_range(struct codes codes, const float *values, int64_t count, float multiplier)
{
    struct source s = {.values = values, .multiplier = splat(multiplier)};
    encode_from(codes, IN_RANGE, multiplied, &s, count);
}

INLINE vf32 scaled(const void *source, int64_t group, int lane)
{
    const struct source *s = source;
    return vfma(vload(F32, s->values, group + lane), s->multiplier, s->addend);
}

void encode_scaled(struct codes codes, const float *values, int64_t count, float multiplier,
                   float addend)
{
    struct source s = {.values = values, .multiplier = splat(multiplier), .addend = splat(addend)};
    encode_from(codes, ANY_VALUE, scaled, &s, count);
}

INLINE vf32 product(const void *source, int64_t group, int lane)
{
    const struct source *s = source;
    int64_t i = group + lane;
    return vfma(vload(F32, s->values, i), vload(F32, s->scales, i), vload(F32, s->addends, i));
}

void encode_products(struct codes codes, const float *values, int64_t count,
                     const float *multipliers, const float *addends)
{
    struct source s = {.values = values, .scales = multipliers, .addends = addends};
    encode_from(codes, ANY_VALUE, product, &s, count);
}

INLINE vf32 quotient(const void *source, int64_t group, int lane)
{
    const struct source *s = source;
    int64_t i = group + lane;
    return vload(F32, s->values, i) / vload(F32, s->scales, i) + vload(F32, s->addends, i);
}

void encode_quotients(struct codes codes, const float *values, int64_t count, const float *divisors,
                      const float *addends)
{
    struct source s = {.values = values, .scales = divisors, .addends = addends};
    if (codes.format == U8)
        encode_as(codes, UNSIGNED_CODES, ANY_VALUE, quotient, &s, count);
    else
        encode_from(codes, ANY_VALUE, quotient, &s, count);
}

INLINE vf32 block_product(const void *source, int64_t group, int lane)
{
    const struct source *s = source;
    float multiplier = s->scales[(uint64_t)group / MX_BLOCK + lane / MX_BLOCK];
    return vload(F32, s->values, group + lane) * multiplier;
}

void encode_blocks(struct codes codes, const float *values, int64_t count, const float *multipliers)
{
    struct source s = {.values = values, .scales = multipliers};
    encode_as(codes, FLOAT_CODES, IN_BINADES, block_product, &s, count);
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
