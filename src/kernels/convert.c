#include "kernels/convert.h"

#include "base/half.h"

enum { PIECE = 256 }; /* elements that pass through an intermediate type at a time */

/* ---- Among F32, F16 and BF16 ---- */

INLINE void convert_pair(char *to, enum dtype to_dtype, const char *from, enum dtype from_dtype,
                         bool stream)
{
    struct pair value = {vload(from_dtype, from, 0), vload(from_dtype, from, VL)};
    if (to_dtype == BF16)
        vstore_or_stream(to, vjoin_halves(vnarrow_bf16(value.first), vnarrow_bf16(value.second)),
                         stream);
    else
        vstore_pair(to_dtype, to, 0, value, stream);
}

INLINE void convert_floats_as(char *to, enum dtype to_dtype, const char *from,
                              enum dtype from_dtype, int64_t count, bool stream)
{
    int64_t to_size = dtype_size(to_dtype);
    int64_t from_size = dtype_size(from_dtype);
    int64_t done = 0;
    for (; done + 2 * VL <= count; done += 2 * VL)
        convert_pair(to + done * to_size, to_dtype, from + done * from_size, from_dtype, stream);
    if (done == count)
        return;

    char last_in[2 * VBYTES] = {0};
    char last_out[2 * VBYTES];
    memcpy(last_in, from + done * from_size, (size_t)((count - done) * from_size));
    convert_pair(last_out, to_dtype, last_in, from_dtype, false);
    memcpy(to + done * to_size, last_out, (size_t)((count - done) * to_size));
}

static void convert_floats(char *to, enum dtype to_dtype, const char *from, enum dtype from_dtype,
                           int64_t count, bool stream)
{
    stream = stream && (uintptr_t)to % VBYTES == 0;
    if (from_dtype == F32 && to_dtype == F16)
        convert_floats_as(to, F16, from, F32, count, stream);
    else if (from_dtype == F32)
        convert_floats_as(to, BF16, from, F32, count, stream);
    else if (from_dtype == F16 && to_dtype == F32)
        convert_floats_as(to, F32, from, F16, count, stream);
    else if (from_dtype == F16)
        convert_floats_as(to, BF16, from, F16, count, stream);
    else if (to_dtype == F32)
        convert_floats_as(to, F32, from, BF16, count, stream);
    else
        convert_floats_as(to, F16, from, BF16, count, stream);
}

/* ---- Among C's own types: plain loops, which the compiler vectorises ---- */

typedef uint16_t any_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t any_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t any_u64 __attribute__((aligned(1), may_alias));
typedef float any_f32 __attribute__((aligned(1), may_alias));
typedef double any_f64 __attribute__((aligned(1), may_alias));

INLINE int64_t load_integer(enum dtype dtype, const void *from, int64_t i)
{
    switch (dtype) {
    case BOOL: return ((const uint8_t *)from)[i] != 0;
    case U8: return ((const uint8_t *)from)[i];
    case I8: return ((const int8_t *)from)[i];
    case U16: return ((const any_u16 *)from)[i];
    case I16: return (int16_t)((const any_u16 *)from)[i];
    case U32: return ((const any_u32 *)from)[i];
    case I32: return (int32_t)((const any_u32 *)from)[i];
    default: return (int64_t)((const any_u64 *)from)[i];
    }
}

INLINE void store_integer(enum dtype dtype, void *to, int64_t i, int64_t value, bool is_u64)
{
    if (dtype == BOOL)
        ((uint8_t *)to)[i] = value != 0;
    else if (dtype == F32)
        ((any_f32 *)to)[i] = is_u64 ? (float)(uint64_t)value : (float)value;
    else if (dtype == F64)
        ((any_f64 *)to)[i] = is_u64 ? (double)(uint64_t)value : (double)value;
    else if (dtype_size(dtype) == 1)
        ((uint8_t *)to)[i] = (uint8_t)value;
    else if (dtype_size(dtype) == 2)
        ((any_u16 *)to)[i] = (uint16_t)value;
    else if (dtype_size(dtype) == 4)
        ((any_u32 *)to)[i] = (uint32_t)value;
    else
        ((any_u64 *)to)[i] = (uint64_t)value;
}

/* Out of range, x86 gives the most negative value, and narrower types take its low bits. */
INLINE int64_t truncate_for(enum dtype dtype, double value)
{
    if (dtype == U64 && value >= 0x1p63)
        return value < 0x1p64 ? (int64_t)(uint64_t)value : 0;
    if (dtype == U32 || dtype_size(dtype) == 8)
        return fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN;
    return fabs(value) < 0x1p31 ? (int32_t)value : INT32_MIN;
}

INLINE void store_real(enum dtype dtype, void *to, int64_t i, double value)
{
    if (dtype == BOOL)
        ((uint8_t *)to)[i] = value != 0;
    else if (dtype == F32)
        ((any_f32 *)to)[i] = (float)value;
    else if (dtype == F64)
        ((any_f64 *)to)[i] = value;
    else
        store_integer(dtype, to, i, truncate_for(dtype, value), false);
}

INLINE void convert_plain_as(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype,
                             int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (from_dtype == F32)
            store_real(to_dtype, to, i, ((const any_f32 *)from)[i]);
        else if (from_dtype == F64)
            store_real(to_dtype, to, i, ((const any_f64 *)from)[i]);
        else
            store_integer(to_dtype, to, i, load_integer(from_dtype, from, i), from_dtype == U64);
    }
}

INLINE void convert_plain_from(void *to, enum dtype to_dtype, const void *from,
                               enum dtype from_dtype, int64_t count)
{
    switch (to_dtype) {
    case BOOL: convert_plain_as(to, BOOL, from, from_dtype, count); break;
    case U8:
    case I8: convert_plain_as(to, I8, from, from_dtype, count); break;
    case U16:
    case I16: convert_plain_as(to, I16, from, from_dtype, count); break;
    case U32: convert_plain_as(to, U32, from, from_dtype, count); break;
    case I32: convert_plain_as(to, I32, from, from_dtype, count); break;
    case U64: convert_plain_as(to, U64, from, from_dtype, count); break;
    case I64: convert_plain_as(to, I64, from, from_dtype, count); break;
    case F32: convert_plain_as(to, F32, from, from_dtype, count); break;
    default: convert_plain_as(to, F64, from, from_dtype, count); break;
    }
}

static void convert_plain(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype,
                          int64_t count)
{
    switch (from_dtype) {
    case BOOL: convert_plain_from(to, to_dtype, from, BOOL, count); break;
    case U8: convert_plain_from(to, to_dtype, from, U8, count); break;
    case I8: convert_plain_from(to, to_dtype, from, I8, count); break;
    case U16: convert_plain_from(to, to_dtype, from, U16, count); break;
    case I16: convert_plain_from(to, to_dtype, from, I16, count); break;
    case U32: convert_plain_from(to, to_dtype, from, U32, count); break;
    case I32: convert_plain_from(to, to_dtype, from, I32, count); break;
    case U64: convert_plain_from(to, to_dtype, from, U64, count); break;
    case I64: convert_plain_from(to, to_dtype, from, I64, count); break;
    case F32: convert_plain_from(to, to_dtype, from, F32, count); break;
    default: convert_plain_from(to, to_dtype, from, F64, count); break;
    }
}

/* ---- Through an intermediate type, a piece at a time ---- */

/* An integer that fp32 rounded onto a tie of bfloat16 is moved back towards its true value, so
 * that the second rounding goes the way that a single one would. */
static void break_false_ties(float *values, const void *from, enum dtype dtype, int64_t count)
{
    int ties = 0;
    for (int64_t i = 0; i < count; i++)
        ties |= ((float_to_bits(values[i]) & 0xffff) == 0x8000) & (fabsf(values[i]) > 0x1p24F);
    for (int64_t i = 0; ties && i < count; i++) {
        uint32_t bits = float_to_bits(values[i]);
        if ((bits & 0xffff) != 0x8000)
            continue;
        uint64_t integer = (uint64_t)load_integer(dtype, from, i);
        uint64_t exact = values[i] < 0 ? -integer : integer;
        uint64_t rounded = (uint64_t)fabsf(values[i]);
        values[i] = float_from_bits(bits + (exact > rounded) - (exact < rounded));
    }
}

static void convert_through_f32(void *to, enum dtype to_dtype, const void *from,
                                enum dtype from_dtype, int64_t count, bool stream)
{
    float values[PIECE];
    convert(values, F32, from, from_dtype, count, false);
    if (to_dtype == BF16 && dtype_in(from_dtype, INTS) && dtype_size(from_dtype) >= 4)
        break_false_ties(values, from, from_dtype, count);
    convert(to, to_dtype, values, F32, count, stream);
}

static void convert_to_complex(void *to, enum dtype to_dtype, const void *from,
                               enum dtype from_dtype, int64_t count)
{
    union {
        uint32_t f32[PIECE];
        uint64_t f64[PIECE];
    } parts;
    convert(&parts, dtype_real_part(to_dtype), from, from_dtype, count, false);
    for (int64_t i = 0; i < count && to_dtype == C64; i++)
        ((any_u64 *)to)[i] = parts.f32[i];
    for (int64_t i = 0; i < count && to_dtype == C128; i++) {
        ((any_u64 *)to)[2 * i] = parts.f64[i];
        ((any_u64 *)to)[2 * i + 1] = 0;
    }
}

static void convert_from_complex(void *to, enum dtype to_dtype, const void *from,
                                 enum dtype from_dtype, int64_t count)
{
    union {
        uint8_t truths[2 * PIECE];
        uint32_t f32[PIECE];
        uint64_t f64[PIECE];
    } parts;
    if (to_dtype == BOOL) {
        convert(&parts, BOOL, from, dtype_real_part(from_dtype), 2 * count, false);
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)to)[i] = parts.truths[2 * i] | parts.truths[2 * i + 1];
        return;
    }
    for (int64_t i = 0; i < count && from_dtype == C64; i++)
        parts.f32[i] = ((const any_u32 *)from)[2 * i];
    for (int64_t i = 0; i < count && from_dtype == C128; i++)
        parts.f64[i] = ((const any_u64 *)from)[2 * i];
    convert(to, to_dtype, &parts, dtype_real_part(from_dtype), count, false);
}

static void convert_in_pieces(char *to, enum dtype to_dtype, const char *from,
                              enum dtype from_dtype, int64_t count, bool stream)
{
    for (int64_t done = 0; done < count; done += PIECE) {
        char *out = to + done * dtype_size(to_dtype);
        const char *in = from + done * dtype_size(from_dtype);
        int64_t length = min_i64(PIECE, count - done);
        if (dtype_in(to_dtype, COMPLEX))
            convert_to_complex(out, to_dtype, in, from_dtype, length);
        else if (dtype_in(from_dtype, COMPLEX))
            convert_from_complex(out, to_dtype, in, from_dtype, length);
        else
            convert_through_f32(out, to_dtype, in, from_dtype, length, stream);
    }
}

static void copy_bytes(char *to, const char *from, int64_t bytes, bool stream)
{
    int64_t head = (int64_t)(-(uintptr_t)to % CACHE_LINE);
    if (!stream || bytes < head + CACHE_LINE) {
        memmove(to, from, (size_t)bytes);
        return;
    }
    int64_t end = bytes - (bytes - head) % CACHE_LINE;
    memcpy(to, from, (size_t)head);
    for (int64_t at = head; at < end; at += VBYTES)
        vstream(to + at, vload_bytes(from + at));
    memcpy(to + end, from + end, (size_t)(bytes - end));
}

void convert(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, int64_t count,
             bool stream)
{
    dtype_set both = SET(to_dtype) | SET(from_dtype);
    if (to_dtype == from_dtype)
        copy_bytes(to, from, count * dtype_size(to_dtype), stream);
    else if (!(both & ~FLOATS))
        convert_floats(to, to_dtype, from, from_dtype, count, stream);
    else if (!(both & (HALVES | COMPLEX)))
        convert_plain(to, to_dtype, from, from_dtype, count);
    else if (both == COMPLEX)
        convert_plain(to, dtype_real_part(to_dtype), from, dtype_real_part(from_dtype), 2 * count);
    else
        convert_in_pieces(to, to_dtype, from, from_dtype, count, stream);
}
