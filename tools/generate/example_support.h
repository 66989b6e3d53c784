/* What the programs of `foothill ops NAME --example` need beyond examples/example.h. Each program
 * gets only those paragraphs of the two files that it uses. */
#pragma once

#include <inttypes.h>

#include "../../examples/example.h"

/* Fills a tensor with copies of a few values. */
static inline bool repeat_values(const struct tensor *t, const void *values, size_t bytes)
{
    for (size_t done = 0; done < t->bytes; done += bytes) {
        size_t part = t->bytes - done < bytes ? t->bytes - done : bytes;
        if (!OK(aclrtMemcpy((char *)t->data + done, part, values, part, ACL_MEMCPY_HOST_TO_DEVICE)))
            return false;
    }
    return true;
}

/* Destroying a list destroys its members, so they come off the stack. */
static inline void hand_over(const void *member)
{
    int kept = 0;
    for (int i = 0; i < held_count; i++)
        if (held[i].resource != member)
            held[kept++] = held[i];
    held_count = kept;
}

static inline bool destroy_tensor_list(void *list) { return OK(aclDestroyTensorList(list)); }

static inline bool create_tensor_list(aclTensorList **list, const aclTensor *members[], int count)
{
    *list = aclCreateTensorList(members, count);
    for (int i = 0; *list && i < count; i++)
        hand_over(members[i]);
    return hold(*list, destroy_tensor_list, "aclCreateTensorList");
}

static inline bool destroy_scalar_list(void *list) { return OK(aclDestroyScalarList(list)); }

static inline bool create_scalar_list(aclScalarList **list, const aclScalar *members[], int count)
{
    *list = aclCreateScalarList(members, count);
    for (int i = 0; *list && i < count; i++)
        hand_over(members[i]);
    return hold(*list, destroy_scalar_list, "aclCreateScalarList");
}

/* Element i of data whose elements have so many bits. Narrow ones fill a byte from its low end. */
static inline uint64_t code_at(const void *data, int64_t i, int bits)
{
    uint64_t code = 0;
    for (int64_t bit = (i + 1) * bits - 1; bit >= i * bits; bit--)
        code = code << 1 | (((const uint8_t *)data)[bit / 8] >> bit % 8 & 1);
    return code;
}

/* A finite number made of a sign, an exponent and a mantissa. */
static inline double decode(uint64_t code, int exponent_bits, int mantissa_bits, int bias)
{
    int exponent = (int)(code >> mantissa_bits) & ((1 << exponent_bits) - 1);
    double fraction = ldexp((int)code & ((1 << mantissa_bits) - 1), -mantissa_bits);
    double size = exponent ? ldexp(1 + fraction, exponent - bias) : ldexp(fraction, 1 - bias);
    return code >> (exponent_bits + mantissa_bits) ? -size : size;
}

static inline void print_bool(const void *data, int64_t i)
{
    printf("%s", ((const bool *)data)[i] ? "true" : "false");
}

static inline void print_uint1(const void *data, int64_t i)
{
    printf("%d", (int)code_at(data, i, 1));
}

static inline void print_int4(const void *data, int64_t i)
{
    printf("%d", ((int)code_at(data, i, 4) ^ 8) - 8);
}

static inline void print_float16(const void *data, int64_t i)
{
    printf("%g", aclFloat16ToFloat(((const aclFloat16 *)data)[i]));
}

static inline void print_bfloat16(const void *data, int64_t i)
{
    union {
        uint32_t bits;
        float value;
    } wide = {(uint32_t)((const uint16_t *)data)[i] << 16};
    printf("%g", wide.value);
}

static inline void print_complex32(const void *data, int64_t i)
{
    const aclFloat16 *parts = (const aclFloat16 *)data + 2 * i;
    printf("%g%+gi", aclFloat16ToFloat(parts[0]), aclFloat16ToFloat(parts[1]));
}

static inline void print_float8_e4m3fn(const void *data, int64_t i)
{
    uint64_t code = code_at(data, i, 8);
    printf("%g", (code & 0x7f) == 0x7f ? NAN : decode(code, 4, 3, 7));
}

static inline void print_float8_e5m2(const void *data, int64_t i)
{
    printf("%g", aclFloat16ToFloat((aclFloat16)(code_at(data, i, 8) << 8)));
}

static inline void print_float8_e8m0(const void *data, int64_t i)
{
    int code = (int)code_at(data, i, 8);
    printf("%g", code == 0xff ? NAN : ldexp(1, code - 127));
}

static inline void print_float6_e3m2(const void *data, int64_t i)
{
    printf("%g", decode(code_at(data, i, 6), 3, 2, 3));
}

static inline void print_float6_e2m3(const void *data, int64_t i)
{
    printf("%g", decode(code_at(data, i, 6), 2, 3, 1));
}

static inline void print_float4_e2m1(const void *data, int64_t i)
{
    printf("%g", decode(code_at(data, i, 4), 2, 1, 1));
}

static inline void print_float4_e1m2(const void *data, int64_t i)
{
    printf("%g", decode(code_at(data, i, 4), 1, 2, 1));
}

static inline void print_hifloat8(const void *data, int64_t i)
{
    printf("0x%02x", ((const uint8_t *)data)[i]);
}

static inline void print_complex64(const void *data, int64_t i)
{
    printf("%g%+gi", ((const float *)data)[2 * i], ((const float *)data)[2 * i + 1]);
}

static inline void print_complex128(const void *data, int64_t i)
{
    printf("%g%+gi", ((const double *)data)[2 * i], ((const double *)data)[2 * i + 1]);
}

static inline void print_float32(const void *data, int64_t i)
{
    printf("%g", ((const float *)data)[i]);
}

static inline void print_float64(const void *data, int64_t i)
{
    printf("%g", ((const double *)data)[i]);
}

static inline void print_int8(const void *data, int64_t i)
{
    printf("%" PRId8, ((const int8_t *)data)[i]);
}

static inline void print_int16(const void *data, int64_t i)
{
    printf("%" PRId16, ((const int16_t *)data)[i]);
}

static inline void print_int32(const void *data, int64_t i)
{
    printf("%" PRId32, ((const int32_t *)data)[i]);
}

static inline void print_int64(const void *data, int64_t i)
{
    printf("%" PRId64, ((const int64_t *)data)[i]);
}

static inline void print_uint8(const void *data, int64_t i)
{
    printf("%" PRIu8, ((const uint8_t *)data)[i]);
}

static inline void print_uint16(const void *data, int64_t i)
{
    printf("%" PRIu16, ((const uint16_t *)data)[i]);
}

static inline void print_uint32(const void *data, int64_t i)
{
    printf("%" PRIu32, ((const uint32_t *)data)[i]);
}

static inline void print_uint64(const void *data, int64_t i)
{
    printf("%" PRIu64, ((const uint64_t *)data)[i]);
}

/* The shape comes from the descriptor, to which some operators write their output's true shape. */
static inline bool print_tensor(const char *name, const struct tensor *t,
                                void (*print_element)(const void *data, int64_t i))
{
    int64_t *dims, count = 1;
    uint64_t rank;
    if (!OK(aclGetViewShape(t->descriptor, &dims, &rank)))
        return false;
    printf("%s [", name);
    for (uint64_t i = 0; i < rank; i++) {
        printf("%s%" PRId64, i ? ", " : "", dims[i]);
        count *= dims[i];
    }
    puts("]");
    int64_t columns = rank ? dims[rank - 1] : 1;
    free(dims);
    if (count == 0)
        return true;

    void *values = malloc(t->bytes);
    bool ok = check(values != NULL, "malloc") && read_tensor(values, t);
    for (int64_t i = 0; ok && i < count; i++) {
        fputs("  ", stdout);
        print_element(values, i);
        if ((i + 1) % columns == 0)
            putchar('\n');
    }
    free(values);
    return ok;
}
