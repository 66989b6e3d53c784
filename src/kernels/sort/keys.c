/* Unsigned keys that rank as their elements do. */
#include "kernels/sort/words.h"

/* A float's magnitude, negated if the float is negative, and then moved to be positive. Zeros of
 * both signs meet, and so do all NaNs. The low bits that were zero stay so, and need no sorting. */
INLINE uint32_t float_key(uint32_t bits, uint32_t sign, uint32_t infinity)
{
    int32_t magnitude = (int32_t)(bits & (sign - 1));
    uint32_t key = bits & sign ? sign - (uint32_t)magnitude : sign + (uint32_t)magnitude;
    return magnitude > (int32_t)infinity ? sign + (infinity | infinity >> 1) : key;
}

INLINE uint64_t double_key(uint64_t bits)
{
    const uint64_t sign = 1ULL << 63;
    const int64_t infinity = 0x7ffLL << 52;
    int64_t magnitude = (int64_t)(bits & (sign - 1));
    uint64_t key = bits & sign ? sign - (uint64_t)magnitude : sign + (uint64_t)magnitude;
    return magnitude > infinity ? sign + (uint64_t)(infinity | infinity >> 1) : key;
}

/* An integer's key is its bits with `flip` inverted. */
struct coding {
    uint64_t flip;
    int shift;
    uint32_t infinity; /* of a 16-bit float */
};

/* U8, U16, U32 and U64 stand for the integers of their size, and F16 for both 16-bit floats. */
INLINE uint32_t key_at(enum dtype kind, const char *data, int64_t i, struct coding c)
{
    uint32_t flip = (uint32_t)c.flip;
    switch (kind) {
    case U8: return ((const uint8_t *)data)[i] ^ flip;
    case U16: return ((const uint16_t *)data)[i] ^ flip;
    case U32: return ((const uint32_t *)data)[i] ^ flip;
    case F16: return float_key(((const uint16_t *)data)[i], 0x8000, c.infinity) ^ flip;
    case F32: return float_key(((const uint32_t *)data)[i], 0x80000000, 0x7f800000) ^ flip;
    case U64: return (uint32_t)((((const uint64_t *)data)[i] ^ c.flip) >> c.shift);
    default: return (uint32_t)((double_key(((const uint64_t *)data)[i]) ^ c.flip) >> c.shift);
    }
}

/* One of the two outputs is null. */
INLINE void make_keys_as(enum dtype kind, uint32_t *restrict out, word *restrict words,
                         struct keys keys, struct coding c, int64_t count)
{
    if (out) {
        for (int64_t i = 0; i < count; i++)
            out[i] = key_at(kind, keys.data, i, c);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        uint32_t position = position_in(words[i]);
        words[i] = make_word(key_at(kind, keys.data, position * keys.stride, c), position);
    }
}

static void make_keys(uint32_t *out, word *words, struct keys keys, int half, int64_t count)
{
    struct coding c = {.flip = keys.descending ? UINT64_MAX : 0,
                       .shift = 32 * half,
                       .infinity = keys.dtype == F16 ? 0x7c00 : 0x7f80};
    if (dtype_in(keys.dtype, SIGNED_INTS))
        c.flip ^= 1ULL << (dtype_bits(keys.dtype) - 1);
    switch (keys.dtype) {
    case F16:
    case BF16: make_keys_as(F16, out, words, keys, c, count); break;
    case F32: make_keys_as(F32, out, words, keys, c, count); break;
    case F64: make_keys_as(F64, out, words, keys, c, count); break;
    case I64:
    case U64: make_keys_as(U64, out, words, keys, c, count); break;
    case I32:
    case U32: make_keys_as(U32, out, words, keys, c, count); break;
    case I16:
    case U16: make_keys_as(U16, out, words, keys, c, count); break;
    default: make_keys_as(U8, out, words, keys, c, count); break;
    }
}

void load_keys(uint32_t *out, const struct keys *keys, int half, int64_t first, int64_t count)
{
    struct keys rest = *keys;
    rest.data += first * dtype_size(keys->dtype);
    make_keys(out, NULL, rest, half, count);
}

void replace_keys(word *words, const struct keys *keys, int half, int64_t count)
{
    make_keys(NULL, words, *keys, half, count);
}
