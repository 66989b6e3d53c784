#include "base/dtype.h"

static const struct {
    aclDataType acl;
    const char *name;
} dtypes[NO_DTYPE + 1] = {
    [BOOL] = {ACL_BOOL, "bool"},
    [U8] = {ACL_UINT8, "uint8"},
    [I8] = {ACL_INT8, "int8"},
    [U16] = {ACL_UINT16, "uint16"},
    [I16] = {ACL_INT16, "int16"},
    [U32] = {ACL_UINT32, "uint32"},
    [I32] = {ACL_INT32, "int32"},
    [U64] = {ACL_UINT64, "uint64"},
    [I64] = {ACL_INT64, "int64"},
    [F16] = {ACL_FLOAT16, "float16"},
    [BF16] = {ACL_BF16, "bfloat16"},
    [F32] = {ACL_FLOAT, "float32"},
    [F64] = {ACL_DOUBLE, "float64"},
    [C32] = {ACL_COMPLEX32, "complex32"},
    [C64] = {ACL_COMPLEX64, "complex64"},
    [C128] = {ACL_COMPLEX128, "complex128"},
    [U1] = {ACL_UINT1, "uint1"},
    [I4] = {ACL_INT4, "int4"},
    [F4_E2M1] = {ACL_FLOAT4_E2M1, "float4_e2m1"},
    [F4_E1M2] = {ACL_FLOAT4_E1M2, "float4_e1m2"},
    [F6_E3M2] = {ACL_FLOAT6_E3M2, "float6_e3m2"},
    [F6_E2M3] = {ACL_FLOAT6_E2M3, "float6_e2m3"},
    [F8_E4M3] = {ACL_FLOAT8_E4M3FN, "float8_e4m3fn"},
    [F8_E5M2] = {ACL_FLOAT8_E5M2, "float8_e5m2"},
    [F8_E8M0] = {ACL_FLOAT8_E8M0, "float8_e8m0"},
    [HIF8] = {ACL_HIFLOAT8, "hifloat8"},
    [NO_DTYPE] = {ACL_DT_UNDEFINED, "undefined"},
};

enum dtype dtype_from_acl(aclDataType type)
{
    enum dtype dtype = BOOL;
    while (dtype < NO_DTYPE && dtypes[dtype].acl != type)
        dtype++;
    return dtype;
}

const char *dtype_name(enum dtype dtype) { return dtypes[dtype].name; }

struct text dtype_set_text(dtype_set set)
{
    struct text text = {""};
    for (enum dtype dtype = BOOL; dtype < NO_DTYPE; dtype++)
        if (dtype_in(dtype, set))
            text_append_item(&text, dtype_name(dtype));
    return text;
}

enum dtype dtype_real_part(enum dtype dtype)
{
    switch (dtype) {
    case C32: return F16;
    case C64: return F32;
    case C128: return F64;
    default: return dtype;
    }
}

int dtype_category(enum dtype dtype)
{
    if (dtype == BOOL)
        return 0;
    if (dtype_in(dtype, INTS))
        return 1;
    return dtype_in(dtype, COMPLEX | SET(C32)) ? 3 : 2;
}

static enum dtype complex_of(enum dtype real) { return real == F64 ? C128 : C64; }

static enum dtype promote_ints(enum dtype a, enum dtype b)
{
    enum dtype wider = dtype_size(a) >= dtype_size(b) ? a : b;
    if (dtype_in(a, SIGNED_INTS) == dtype_in(b, SIGNED_INTS))
        return wider;
    if (dtype_size(a) != dtype_size(b) && dtype_in(wider, SIGNED_INTS))
        return wider;
    /* PyTorch stops at uint8; beyond it this is NumPy's rule, the next signed type. */
    switch (dtype_size(wider)) {
    case 1: return I16;
    case 2: return I32;
    case 4: return I64;
    default: return NO_DTYPE;
    }
}

enum dtype dtype_promote(enum dtype a, enum dtype b)
{
    if (a == b)
        return a;
    if (!dtype_in(a, STANDARD) || !dtype_in(b, STANDARD))
        return NO_DTYPE;
    if (dtype_in(a, COMPLEX) || dtype_in(b, COMPLEX))
        return dtype_real_part(a) == F64 || dtype_real_part(b) == F64 ? C128 : C64;
    if (dtype_category(a) != dtype_category(b))
        return dtype_category(a) > dtype_category(b) ? a : b;
    if (dtype_in(a, INTS))
        return promote_ints(a, b);
    return a == F64 || b == F64 ? F64 : F32;
}

enum dtype dtype_promote_weak(enum dtype strong, enum dtype weak)
{
    if (dtype_category(weak) <= dtype_category(strong))
        return strong;
    return dtype_in(strong, ALL_FLOATS) ? complex_of(strong) : weak;
}
