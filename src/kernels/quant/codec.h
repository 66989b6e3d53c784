/* The encoders' loop, for kernels that compute the values on the way. encode.h has the rules. */
#pragma once

#include "base/half.h"
#include "kernels/block.h"
#include "kernels/quant/encode.h"

enum { FP32_MANTISSA_BITS = 23, FP32_EXPONENT = 0x7f800000 };
enum { CODE_GROUP = 4 * VL }; /* the values that make one vector of codes */

enum code_kind { SIGNED_CODES, UNSIGNED_CODES, FLOAT_CODES };
/* What is known of the values, which spares work. */
enum knowledge {
    ANY_VALUE,
    IN_BINADES, /* no value is above the binade of the format's highest; for floats only */
    IN_RANGE,
};

INLINE bool is_integer(enum dtype format) { return format == I8 || format == I4 || format == U8; }

INLINE int mantissa_bits(enum dtype format)
{
    return format == F8_E4M3 ? 3 : format == F8_E5M2 ? 2 : 1;
}

INLINE float least_normal(enum dtype format)
{
    return format == F8_E4M3 ? 0x1p-6F : format == F8_E5M2 ? 0x1p-14F : 1;
}

/* A format's constants. They are data, so that one loop serves all formats of a kind. */
struct codec {
    vf32 highest;
    vf32 least_normal;
    vf32 nan; /* the magnitude that would have NaN's code, if the format went on */
    int32_t magic;
    int shift;
    int8_t sign;
    int8_t highest_code;
};

INLINE struct codec codec_of(enum dtype format)
{
    int shift = FP32_MANTISSA_BITS - mantissa_bits(format);
    uint32_t raise = (uint32_t)shift << FP32_MANTISSA_BITS;
    uint32_t excess = (float_to_bits(least_normal(format)) + raise) >> shift;
    uint32_t binades = float_to_bits(quant_highest(format)) - float_to_bits(least_normal(format));
    return (struct codec){.highest = splat(quant_highest(format)),
                          .least_normal = splat(least_normal(format)),
                          .nan = splat(format == F8_E4M3 ? 480 : 0x1.8p16F),
                          .magic = (int32_t)(raise + (-excess & 0xff)),
                          .shift = shift,
                          .sign = dtype_bits(format) == 4 ? 8 : INT8_MIN,
                          .highest_code =
                              (int8_t)((binades >> shift) + (1U << mantissa_bits(format)))};
}

/* Whether all are numbers that vround_to_i32 takes. Asking is half the work of making them so. */
INLINE bool are_moderate(const vf32 four[4])
{
    vf32 squares = four[0] * four[0];
    UNROLL
    for (int i = 1; i < 4; i++)
        squares = vfma(four[i], four[i], squares);
    return !vany(~(squares < 0x1p43F));
}

/* The limits are those of a byte, and are left to the narrowing. */
INLINE vi8 integer_codes(const vf32 four[4], enum code_kind kind, enum knowledge known)
{
    int8_t bias = kind == UNSIGNED_CODES ? INT8_MIN : 0;
    vi32 whole[4];
    if (known == IN_RANGE || __builtin_expect(are_moderate(four), 1)) {
        UNROLL
        for (int i = 0; i < 4; i++)
            whole[i] = vround_to_i32(four[i]) + bias;
    } else {
        UNROLL
        for (int i = 0; i < 4; i++) {
            vf32 number = (vf32)((vi32)four[i] & (four[i] >= -INFINITY)); /* NaN gives 0 */
            whole[i] = vround_to_i32(vmax(vmin(number, splat(256)), splat(-256))) + bias;
        }
    }
    return vsaturate_to_i8(whole) ^ bias;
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
        if (known == ANY_VALUE)
            held = vmin(vmin(c->highest, held), c->nan);
        vi32 binade = vmax_i32((vi32)held, (vi32)c->least_normal) & FP32_EXPONENT;
        vi32 sum = (vi32)(held + (vf32)(binade + c->magic));
        magnitudes[i] = (sum + (sum >> c->shift)) & UINT8_MAX;
        signs[i] = (vi32)four[i];
    }
    vi8 codes = vsaturate_to_i8(magnitudes);
    if (known == IN_BINADES) /* rounding passes the highest code by one at most, once narrowed */
        codes += codes > c->highest_code;
    return codes | ((vsaturate_to_i8(signs) < 0) & c->sign);
}

/* Fills the first half of the vector. The even element takes the low four bits. */
INLINE vi8 pack_nibbles(vi8 codes, enum code_kind kind)
{
    if (kind == SIGNED_CODES) {
        codes = vblend(codes < -8, -8 + (vi8){0}, codes);
        codes = vblend(codes > 7, 7 + (vi8){0}, codes);
    }
    vu16 pairs = (vu16)codes & 0x0f0f;
    vi8 bytes = (vi8)((pairs | pairs >> 4) & 0xff);
    return vpack_bytes(bytes, bytes);
}

/* The vector of values at a constant lane of the CODE_GROUP that begins at `group`. */
typedef vf32 source_function(const void *source, int64_t group, int lane);

INLINE vi8 codes_from(const struct codec *c, enum code_kind kind, enum knowledge known,
                      source_function *value, const void *source, int64_t group)
{
    vf32 four[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        four[i] = value(source, group, i * VL);
    return kind == FLOAT_CODES ? float_codes(c, four, known) : integer_codes(four, kind, known);
}

/* The whole groups of `count` values. */
INLINE void encode_groups(struct codes out, enum code_kind kind, enum knowledge known,
                          source_function *value, const void *source, int64_t count)
{
    struct codec c = codec_of(out.format);
    bool nibbles = dtype_bits(out.format) == 4;
    for (int64_t i = 0; i < (count & -CODE_GROUP); i += CODE_GROUP) {
        vi8 codes = codes_from(&c, kind, known, value, source, i);
        if (__builtin_expect(nibbles, 0)) {
            vi8 pairs = pack_nibbles(codes, kind);
            memcpy(out.to + (i >> 1), &pairs, VBYTES / 2);
        } else {
            vstore_bytes(out.to + i, codes);
        }
    }
}

/* What encode_groups leaves. */
INLINE void encode_rest(struct codes out, enum code_kind kind, enum knowledge known,
                        source_function *value, const void *source, int64_t count)
{
    int64_t whole = count & -CODE_GROUP;
    if (whole == count)
        return;
    struct codec c = codec_of(out.format);
    bool nibbles = dtype_bits(out.format) == 4;
    vi8 last = codes_from(&c, kind, known, value, source, whole);
    if (nibbles)
        last = pack_nibbles(last, kind);
    copy_few_bytes(out.to + (whole >> nibbles), (const char *)&last,
                   (int)(count & (CODE_GROUP - 1)) >> nibbles);
}

INLINE void encode_as(struct codes out, enum code_kind kind, enum knowledge known,
                      source_function *value, const void *source, int64_t count)
{
    encode_groups(out, kind, known, value, source, count);
    encode_rest(out, kind, known, value, source, count);
}

INLINE void encode_from(struct codes out, enum knowledge known, source_function *value,
                        const void *source, int64_t count)
{
    if (is_integer(out.format))
        encode_as(out, SIGNED_CODES, known, value, source, count);
    else
        encode_as(out, FLOAT_CODES, known, value, source, count);
}
