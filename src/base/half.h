/* float16 and bfloat16, one value at a time. Narrowing rounds to nearest, ties to even. */
#pragma once

#include <string.h>

#include "base/util.h"

INLINE uint32_t float_to_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINE float float_from_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline float bf16_to_float(uint16_t half) { return float_from_bits((uint32_t)half << 16); }

static inline uint16_t float_to_bf16(float value)
{
    uint32_t bits = float_to_bits(value);
    if ((bits & 0x7fffffff) > 0x7f800000)
        return (uint16_t)(bits >> 16) | 0x40;
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float f16_to_float(uint16_t half)
{
    uint32_t sign = (uint32_t)(half & 0x8000) << 16;
    uint32_t magnitude = half & 0x7fff;
    if (magnitude >= 0x7c00)
        return float_from_bits(sign | 0x7f800000 | magnitude << 13);
    if (magnitude < 0x400)
        return float_from_bits(sign | float_to_bits((float)magnitude * 0x1p-24F));
    return float_from_bits(sign | ((magnitude << 13) + ((127 - 15) << 23)));
}

/* Integer arithmetic alone, so that the caller's floating-point mode cannot matter. */
static inline uint16_t float_to_f16(float value)
{
    uint32_t bits = float_to_bits(value);
    uint32_t sign = bits >> 16 & 0x8000;
    uint32_t magnitude = bits & 0x7fffffff;
    if (magnitude > 0x7f800000)
        return (uint16_t)(sign | 0x7e00);
    if (magnitude >= float_to_bits(65520.0F))
        return (uint16_t)(sign | 0x7c00);
    if (magnitude <= float_to_bits(0x1p-25F))
        return (uint16_t)sign;

    int exponent = (int)(magnitude >> 23) - (127 - 15);
    bool subnormal = exponent < 1;
    uint32_t exact = subnormal ? (magnitude & 0x7fffff) | 0x800000 : magnitude - ((127 - 15) << 23);
    int dropped = subnormal ? 14 - exponent : 13;
    uint32_t below_half = (1U << (dropped - 1)) - 1;
    return (uint16_t)(sign | (exact + below_half + (exact >> dropped & 1)) >> dropped);
}
