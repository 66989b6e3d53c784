/* From fp32 to the codes of I8, I4, F8_E4M3, F8_E5M2 and F4_E2M1, and back.
 *
 * Encoders round to nearest even and saturate. NaN gives 0 in an integer format and NaN in fp8, and
 * must not meet fp4. They write exactly `count` codes, an even number if those have four bits, but
 * read their arrays up to the next multiple of four vectors, which divides QUANT_PADDING. */
#pragma once

#include "kernels/vec.h"
#include "steps/quant.h"

/* Where the codes from an element on are. */
struct codes {
    enum dtype format;
    char *to;
};

static inline struct codes codes_at(enum dtype format, char *base, int64_t element)
{
    return (struct codes){format, base + element * dtype_bits(format) / 8};
}

/* Encodes values * multiplier, which the caller knows to round into the format's range. */
void encode_in_range(struct codes codes, const float *values, int64_t count, float multiplier)
    PER_ISA(encode_in_range);
/* Encodes values * multiplier + addend. An addend of -0 changes nothing, not even a zero's sign. */
void encode_scaled(struct codes codes, const float *values, int64_t count, float multiplier,
                   float addend) PER_ISA(encode_scaled);
/* Encodes values * multipliers + addends. */
void encode_products(struct codes codes, const float *values, int64_t count,
                     const float *multipliers, const float *addends) PER_ISA(encode_products);
/* Encodes values / divisors + addends. This one alone also takes U8. */
void encode_quotients(struct codes codes, const float *values, int64_t count, const float *divisors,
                      const float *addends) PER_ISA(encode_quotients);
/* Encodes as floats, with a multiplier for each MX_BLOCK of values. No product may be NaN, or above
 * the binade of the format's highest value. */
void encode_blocks(struct codes codes, const float *values, int64_t count, const float *multipliers)
    PER_ISA(encode_blocks);

/* Rounds to values of the format, which an encoder then leaves as they are. */
void round_to_format(enum dtype format, enum quant_rounding rounding, float *values, int64_t count)
    PER_ISA(round_to_format);

/* The values of I8, I4 or fp8 codes. */
void decode(float *values, enum dtype format, const char *from, int64_t count) PER_ISA(decode);
