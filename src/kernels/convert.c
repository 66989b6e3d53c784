#include "kernels/convert.h"

#include "base/half.h"

enum { PIECE = 256 }; /* elements that pass through an intermediate type at a time */

/* ---- The usual conversions, a block of vectors at a time ---- */

enum { BLOCK = 4 * VL };

INLINE vf32 load_as_floats(enum dtype dtype, const char *from, int64_t index)
{
    if (dtype == BOOL)
        return (vf32)(((vi32)vextend_bytes(from + index, 4) != 0) & (vi32)splat(1));
    return vload(dtype, from, index);
}

INLINE vi8 narrow_to_16_bits(enum dtype dtype, vf32 a, vf32 b)
{
    if (dtype == F16)
        return vjoin_halves(vnarrow_f16(a), vnarrow_f16(b));
    if (dtype == BF16)
        return vpack_halves(vround_bf16(a), vround_bf16(b));
    int32_t kept = dtype_size(dtype) == 1 ? 0xff : 0xffff;
    return vpack_halves((vu32)(vtruncate_to_i32(a) & kept), (vu32)(vtruncate_to_i32(b) & kept));
}

INLINE void convert_block(char *to, enum dtype to_dtype, const char *from, enum dtype from_dtype,
                          bool stream)
{
    vf32 v[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        v[i] = load_as_floats(from_dtype, from, i * VL);

    if (dtype_size(to_dtype) == 4) {
        UNROLL
        for (int i = 0; i < 4; i++)
            vstore_or_stream(to + i * VBYTES,
                             to_dtype == F32 ? (vi8)v[i] : (vi8)vtruncate_to_i32(v[i]), stream);
        return;
    }
    vi8 low = narrow_to_16_bits(to_dtype, v[0], v[1]);
    vi8 high = narrow_to_16_bits(to_dtype, v[2], v[3]);
    if (dtype_size(to_dtype) == 1) {
        vstore_or_stream(to, vpack_bytes(low, high), stream);
    } else {
        vstore_or_stream(to, low, stream);
        vstore_or_stream(to + VBYTES, high, stream);
    }
}

INLINE void prefetch_block(const char *block, int64_t size, bool to_write)
{
    UNROLL
    for (int64_t line = 0; line < BLOCK * size; line += CACHE_LINE) {
        if (to_write)
            __builtin_prefetch(block + line + PREFETCH_BYTES, 1);
        else
            __builtin_prefetch(block + line + PREFETCH_BYTES);
    }
}

INLINE void convert_blocks(char *to, enum dtype to_dtype, const char *from, enum dtype from_dtype,
                           int64_t count, bool stream)
{
    int64_t to_size = dtype_size(to_dtype);
    int64_t from_size = dtype_size(from_dtype);
    int64_t done = 0;
    for (; stream && done + BLOCK <= count; done += BLOCK) {
        prefetch_block(from + done * from_size, from_size, false);
        convert_block(to + done * to_size, to_dtype, from + done * from_size, from_dtype, true);
    }
    for (; done + BLOCK <= count; done += BLOCK) {
        prefetch_block(from + done * from_size, from_size, false);
        prefetch_block(to + done * to_size, to_size, true);
        convert_block(to + done * to_size, to_dtype, from + done * from_size, from_dtype, false);
    }
    if (done == count)
        return;

    char last_in[4 * VBYTES] = {0};
    char last_out[4 * VBYTES];
    memcpy(last_in, from + done * from_size, (size_t)((count - done) * from_size));
    convert_block(last_out, to_dtype, last_in, from_dtype, false);
    memcpy(to + done * to_size, last_out, (size_t)((count - done) * to_size));
}

/* The float types and the integers that fit in an int32, but not bool. */
enum { BLOCK_TARGETS = FLOATS | SET(U8) | SET(I8) | SET(U16) | SET(I16) | SET(I32) };

INLINE void convert_blocks_from(char *to, enum dtype to_dtype, const char *from,
                                enum dtype from_dtype, int64_t count, bool stream)
{
    switch (to_dtype) {
    case F32: convert_blocks(to, F32, from, from_dtype, count, stream); break;
    case F16: convert_blocks(to, F16, from, from_dtype, count, stream); break;
    case BF16: convert_blocks(to, BF16, from, from_dtype, count, stream); break;
    case I32: convert_blocks(to, I32, from, from_dtype, count, stream); break;
    case I16:
    case U16: convert_blocks(to, I16, from, from_dtype, count, stream); break;
    default: convert_blocks(to, I8, from, from_dtype, count, stream); break;
    }
}

static void convert_by_vectors(char *to, enum dtype to_dtype, const char *from,
                               enum dtype from_dtype, int64_t count, bool stream)
{
    stream = stream && (uintptr_t)to % VBYTES == 0;
    switch (from_dtype) {
    case F32: convert_blocks_from(to, to_dtype, from, F32, count, stream); break;
    case F16: convert_blocks_from(to, to_dtype, from, F16, count, stream); break;
    case BF16: convert_blocks_from(to, to_dtype, from, BF16, count, stream); break;
    default: convert_blocks_from(to, to_dtype, from, BOOL, count, stream); break;
    }
}

/* ---- Among C's own types: plain loops, which the compiler vectorises ---- */

typedef uint16_t any_u16 __attribute__((aligned(1), may_alias));
typedef uint32_t any_u32 __attribute__((aligned(1), may_alias));
typedef uint64_t any_u64 __attribute__((aligned(1), may_alias));
typedef float any_f32 __attribute__((aligned(1), may_alias));
typedef double any_f64 __attribute__((aligned(1), may_alias));

/* Values pass through int32 and float where those will do, since the wider types halve the lanes.
 */
enum { FITS_I32 = SET(BOOL) | SET(U8) | SET(I8) | SET(U16) | SET(I16) | SET(I32) };

INLINE int32_t load_i32(enum dtype dtype, const void *from, int64_t i)
{
    switch (dtype) {
    case BOOL: return ((const uint8_t *)from)[i] ? 1 : 0;
    case U8: return ((const uint8_t *)from)[i];
    case I8: return ((const int8_t *)from)[i];
    case U16: return ((const any_u16 *)from)[i];
    case I16: return (int16_t)((const any_u16 *)from)[i];
    default: return (int32_t)((const any_u32 *)from)[i];
    }
}

INLINE int64_t load_integer(enum dtype dtype, const void *from, int64_t i)
{
    if (dtype_in(dtype, FITS_I32))
        return load_i32(dtype, from, i);
    return dtype == U32 ? ((const any_u32 *)from)[i] : (int64_t)((const any_u64 *)from)[i];
}

INLINE void store_low_bits(enum dtype dtype, void *to, int64_t i, int32_t value)
{
    if (dtype_size(dtype) == 1)
        ((uint8_t *)to)[i] = (uint8_t)value;
    else if (dtype_size(dtype) == 2)
        ((any_u16 *)to)[i] = (uint16_t)value;
    else
        ((any_u32 *)to)[i] = (uint32_t)value;
}

INLINE void store_i32(enum dtype dtype, void *to, int64_t i, int32_t value)
{
    if (dtype == F32)
        ((any_f32 *)to)[i] = (float)value;
    else if (dtype == F64)
        ((any_f64 *)to)[i] = value;
    else if (dtype_size(dtype) == 8)
        ((any_u64 *)to)[i] = (uint64_t)(int64_t)value;
    else
        store_low_bits(dtype, to, i, dtype == BOOL ? value != 0 : value);
}

INLINE void store_i64(enum dtype dtype, void *to, int64_t i, int64_t value, bool is_u64)
{
    if (dtype == F32)
        ((any_f32 *)to)[i] = is_u64 ? (float)(uint64_t)value : (float)value;
    else if (dtype == F64)
        ((any_f64 *)to)[i] = is_u64 ? (double)(uint64_t)value : (double)value;
    else if (dtype_size(dtype) == 8)
        ((any_u64 *)to)[i] = (uint64_t)value;
    else
        store_low_bits(dtype, to, i, dtype == BOOL ? value != 0 : (int32_t)value);
}

/* Out of range, x86 gives the most negative value, and narrower types take its low bits. */
INLINE void store_f64(enum dtype dtype, void *to, int64_t i, double value)
{
    if (dtype == F32)
        ((any_f32 *)to)[i] = (float)value;
    else if (dtype == F64)
        ((any_f64 *)to)[i] = value;
    else if (dtype == BOOL)
        ((uint8_t *)to)[i] = value != 0;
    else if (dtype_in(dtype, FITS_I32))
        store_low_bits(dtype, to, i, fabs(value) < 0x1p31 ? (int32_t)value : INT32_MIN);
    else if (dtype == U64 && value >= 0x1p63)
        ((any_u64 *)to)[i] = value < 0x1p64 ? (uint64_t)value : 0;
    else
        store_i64(dtype, to, i, fabs(value) < 0x1p63 ? (int64_t)value : INT64_MIN, false);
}

INLINE void store_f32(enum dtype dtype, void *to, int64_t i, float value)
{
    if (dtype == BOOL)
        ((uint8_t *)to)[i] = value != 0;
    else
        store_f64(dtype, to, i, value);
}

INLINE void convert_plain_as(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype,
                             int64_t count)
{
    /* Few ISAs have vectors for these, and so short a loop halves its speed if it crosses a line.
     */
    if (from_dtype == I64 && dtype_in(to_dtype, ALL_FLOATS)) {
#pragma GCC unroll 4
        for (int64_t i = 0; i < count; i++)
            store_i64(to_dtype, to, i, load_integer(I64, from, i), false);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        if (from_dtype == F32)
            store_f32(to_dtype, to, i, ((const any_f32 *)from)[i]);
        else if (from_dtype == F64)
            store_f64(to_dtype, to, i, ((const any_f64 *)from)[i]);
        else if (dtype_in(from_dtype, FITS_I32))
            store_i32(to_dtype, to, i, load_i32(from_dtype, from, i));
        else
            store_i64(to_dtype, to, i, load_integer(from_dtype, from, i), from_dtype == U64);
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
    if (from_dtype != dtype_real_part(to_dtype)) {
        convert(&parts, dtype_real_part(to_dtype), from, from_dtype, count, false);
        from = &parts;
    }
    if (to_dtype == C64) {
        convert_plain(to, U64, from, U32, count); /* zeros above each real part */
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        ((any_u64 *)to)[2 * i] = ((const any_u64 *)from)[i];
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

void convert(void *to, enum dtype to_dtype, const void *from, enum dtype from_dtype, int64_t count,
             bool stream)
{
    dtype_set both = SET(to_dtype) | SET(from_dtype);
    if (to_dtype == from_dtype)
        memmove(to, from, (size_t)(count * dtype_size(to_dtype)));
    else if (dtype_in(from_dtype, FLOATS | SET(BOOL)) && dtype_in(to_dtype, BLOCK_TARGETS))
        convert_by_vectors(to, to_dtype, from, from_dtype, count, stream);
    else if (!(both & (HALVES | COMPLEX)))
        convert_plain(to, to_dtype, from, from_dtype, count);
    else if (both == COMPLEX)
        convert_plain(to, dtype_real_part(to_dtype), from, dtype_real_part(from_dtype), 2 * count);
    else
        convert_in_pieces(to, to_dtype, from, from_dtype, count, stream);
}
