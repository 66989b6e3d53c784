/* Element types, sets of them, and PyTorch's rules for combining them. */
#pragma once

#include "acl/acl_base.h"
#include "base/text.h"

enum dtype {
    BOOL,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
    F16,
    BF16,
    F32,
    F64,
    C32,
    C64,
    C128,
    /* Storage types of quantised data, on which no arithmetic is defined. */
    U1,
    I4,
    F4_E2M1,
    F4_E1M2,
    F6_E3M2,
    F6_E2M3,
    F8_E4M3,
    F8_E5M2,
    F8_E8M0,
    HIF8,
    NO_DTYPE,
};

typedef uint32_t dtype_set;
#define SET(dtype) (1U << (dtype))

enum {
    UNSIGNED_INTS = SET(U8) | SET(U16) | SET(U32) | SET(U64),
    SIGNED_INTS = SET(I8) | SET(I16) | SET(I32) | SET(I64),
    INTS = UNSIGNED_INTS | SIGNED_INTS,
    INTS_AND_BOOL = INTS | SET(BOOL),
    HALVES = SET(F16) | SET(BF16),
    FLOATS = HALVES | SET(F32), /* those computed in fp32 */
    ALL_FLOATS = FLOATS | SET(F64),
    COMPLEX = SET(C64) | SET(C128),
    INEXACT = ALL_FLOATS | COMPLEX,
    REAL_NUMBERS = INTS | ALL_FLOATS,
    REALS = REAL_NUMBERS | SET(BOOL),
    NUMBERS = REAL_NUMBERS | COMPLEX,
    STANDARD = NUMBERS | SET(BOOL),
};

INLINE bool dtype_in(enum dtype dtype, dtype_set set) { return (SET(dtype) & set) != 0; }

INLINE int dtype_bits(enum dtype dtype)
{
    static const uint8_t bits[NO_DTYPE + 1] = {
        [BOOL] = 8,    [U8] = 8,      [I8] = 8,      [U16] = 16,    [I16] = 16,    [U32] = 32,
        [I32] = 32,    [U64] = 64,    [I64] = 64,    [F16] = 16,    [BF16] = 16,   [F32] = 32,
        [F64] = 64,    [C32] = 32,    [C64] = 64,    [C128] = 128,  [U1] = 1,      [I4] = 4,
        [F4_E2M1] = 4, [F4_E1M2] = 4, [F6_E3M2] = 6, [F6_E2M3] = 6, [F8_E4M3] = 8, [F8_E5M2] = 8,
        [F8_E8M0] = 8, [HIF8] = 8,
    };
    return bits[dtype];
}

/* Bytes of one element, rounded up. */
INLINE int64_t dtype_size(enum dtype dtype) { return (dtype_bits(dtype) + 7) / 8; }

/* NO_DTYPE for ACL_STRING and for unknown values. */
enum dtype dtype_from_acl(aclDataType type);
const char *dtype_name(enum dtype dtype);
struct text dtype_set_text(dtype_set set);

/* The type of a complex number's parts; any other type is returned as it is. */
enum dtype dtype_real_part(enum dtype dtype);
/* 0 for bool, 1 for integers, 2 for floats, 3 for complex numbers. */
int dtype_category(enum dtype dtype);
/* torch.promote_types, or NO_DTYPE where it has no answer. */
enum dtype dtype_promote(enum dtype a, enum dtype b);
/* The type of `strong` combined with a rank-0 tensor or scalar, which counts only by category. */
enum dtype dtype_promote_weak(enum dtype strong, enum dtype weak);
/* torch.can_cast */
static inline bool dtype_can_cast(enum dtype from, enum dtype to)
{
    return from == to || dtype_category(from) <= dtype_category(to);
}
