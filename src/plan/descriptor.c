/* Scalars, arrays and lists, and what all descriptors share. */
#include "plan/descriptor.h"

#include <stdlib.h>
#include <string.h>

#include "base/half.h"
#include "runtime/host.h"

enum { MAX_ARRAY_LENGTH = 1 << 28, MAX_LIST_LENGTH = 1 << 20 };

void *descriptor_open(enum handle_kind kind, void *descriptor)
{
    void *handle = descriptor ? handle_open(kind, descriptor) : NULL;
    if (!handle) {
        free(descriptor);
        fail_host_memory();
    }
    return handle;
}

aclnnStatus fail_descriptor(const char *argument, enum handle_kind kind, const void *handle)
{
    return fail_handle(handle ? ACLNN_ERR_PARAM_INVALID : ACLNN_ERR_PARAM_NULLPTR, argument, kind,
                       handle);
}

aclnnStatus descriptor_enter(const char *function, enum handle_kind kind, const void *handle,
                             const void *result, void **descriptor)
{
    *descriptor = handle_get(kind, handle);
    aclnnStatus status = operator_enter(function);
    if (status)
        return status;
    if (!*descriptor)
        return fail_descriptor("the descriptor", kind, handle);
    return result ? ACLNN_SUCCESS
                  : fail(ACLNN_ERR_PARAM_NULLPTR, "the pointer for the result is null");
}

/* ---- Scalars ---- */

static struct scalar integer_scalar(int64_t value)
{
    return (struct scalar){I64, {.integer = value}};
}
static struct scalar real_scalar(double value) { return (struct scalar){F64, {.real = value}}; }
static struct scalar complex_scalar(double re, double im)
{
    return (struct scalar){C128, {.parts = {re, im}}};
}

static struct scalar widen(const void *value, enum dtype dtype)
{
    union {
        uint8_t u8;
        int8_t i8;
        uint16_t u16[2];
        int16_t i16;
        uint32_t u32;
        int32_t i32;
        int64_t i64;
        float f32[2];
        double f64[2];
    } raw;
    memcpy(&raw, value, (size_t)dtype_size(dtype));
    switch (dtype) {
    case BOOL: return (struct scalar){BOOL, {.truth = raw.u8 != 0}};
    case U8: return integer_scalar(raw.u8);
    case I8: return integer_scalar(raw.i8);
    case U16: return integer_scalar(raw.u16[0]);
    case I16: return integer_scalar(raw.i16);
    case U32: return integer_scalar(raw.u32);
    case I32: return integer_scalar(raw.i32);
    case U64: return (struct scalar){raw.i64 < 0 ? U64 : I64, {.integer = raw.i64}};
    case I64: return integer_scalar(raw.i64);
    case F16: return real_scalar(f16_to_float(raw.u16[0]));
    case BF16: return real_scalar(bf16_to_float(raw.u16[0]));
    case F32: return real_scalar(raw.f32[0]);
    case F64: return real_scalar(raw.f64[0]);
    case C32: return complex_scalar(f16_to_float(raw.u16[0]), f16_to_float(raw.u16[1]));
    case C64: return complex_scalar(raw.f32[0], raw.f32[1]);
    default: return complex_scalar(raw.f64[0], raw.f64[1]);
    }
}

aclScalar *aclCreateScalar(void *value, aclDataType dataType)
{
    if (operator_enter(__func__))
        return NULL;
    enum dtype dtype = dtype_from_acl(dataType);
    if (!value) {
        fail(ACLNN_ERR_PARAM_NULLPTR, "value is null");
        return NULL;
    }
    if (!dtype_in(dtype, STANDARD | SET(C32))) {
        fail(ACLNN_ERR_PARAM_INVALID, "dataType is %s (%d), but must be one of %s",
             dtype_name(dtype), dataType, dtype_set_text(STANDARD | SET(C32)).chars);
        return NULL;
    }

    struct scalar *scalar = malloc(sizeof *scalar);
    if (scalar)
        *scalar = widen(value, dtype);
    return descriptor_open(HANDLE_SCALAR, scalar);
}

/* ---- Arrays and lists ---- */

static void *create_array(const char *function, enum handle_kind kind, const void *items,
                          uint64_t count, size_t item_size)
{
    if (operator_enter(function))
        return NULL;
    if (count > 0 && !items) {
        fail(ACLNN_ERR_PARAM_NULLPTR, "value is null, but size is %lu", count);
        return NULL;
    }
    bool is_list = kind == HANDLE_TENSOR_LIST || kind == HANDLE_SCALAR_LIST;
    uint64_t limit = is_list ? MAX_LIST_LENGTH : MAX_ARRAY_LENGTH;
    if (count > limit) {
        fail(ACLNN_ERR_PARAM_INVALID, "size is %lu, but the limit is %lu", count, limit);
        return NULL;
    }

    struct array *array = malloc(sizeof *array + count * item_size);
    if (array)
        array->count = count;
    if (array && count > 0)
        memcpy(array->items, items, count * item_size);
    return descriptor_open(kind, array);
}

aclIntArray *aclCreateIntArray(const int64_t *value, uint64_t size)
{
    return create_array(__func__, HANDLE_INT_ARRAY, value, size, sizeof *value);
}

aclFloatArray *aclCreateFloatArray(const float *value, uint64_t size)
{
    return create_array(__func__, HANDLE_FLOAT_ARRAY, value, size, sizeof *value);
}

aclBoolArray *aclCreateBoolArray(const bool *value, uint64_t size)
{
    return create_array(__func__, HANDLE_BOOL_ARRAY, value, size, sizeof *value);
}

aclTensorList *aclCreateTensorList(const aclTensor *const *value, uint64_t size)
{
    return create_array(__func__, HANDLE_TENSOR_LIST, (const void *)value, size, sizeof(void *));
}

aclScalarList *aclCreateScalarList(const aclScalar *const *value, uint64_t size)
{
    return create_array(__func__, HANDLE_SCALAR_LIST, (const void *)value, size, sizeof(void *));
}

static aclnnStatus get_size(const char *function, enum handle_kind kind, const void *handle,
                            uint64_t *size)
{
    void *array;
    aclnnStatus status = descriptor_enter(function, kind, handle, size, &array);
    if (!status)
        *size = ((struct array *)array)->count;
    return status;
}

aclnnStatus aclGetIntArraySize(const aclIntArray *array, uint64_t *size)
{
    return get_size(__func__, HANDLE_INT_ARRAY, array, size);
}

aclnnStatus aclGetFloatArraySize(const aclFloatArray *array, uint64_t *size)
{
    return get_size(__func__, HANDLE_FLOAT_ARRAY, array, size);
}

aclnnStatus aclGetBoolArraySize(const aclBoolArray *array, uint64_t *size)
{
    return get_size(__func__, HANDLE_BOOL_ARRAY, array, size);
}

aclnnStatus aclGetTensorListSize(const aclTensorList *list, uint64_t *size)
{
    return get_size(__func__, HANDLE_TENSOR_LIST, list, size);
}

aclnnStatus aclGetScalarListSize(const aclScalarList *list, uint64_t *size)
{
    return get_size(__func__, HANDLE_SCALAR_LIST, list, size);
}

/* ---- Destroying ---- */

/* A member that is gone already, or that the list holds twice, is passed over. */
static void destroy_members(const struct array *list, enum handle_kind member_kind)
{
    const void *const *members = (const void *const *)list->items;
    for (uint64_t i = 0; i < list->count; i++)
        free(handle_close(member_kind, members[i]));
}

static aclnnStatus destroy(const char *function, enum handle_kind kind, const void *handle)
{
    aclnnStatus status = operator_enter(function);
    if (status || !handle)
        return status;
    void *descriptor = handle_close(kind, handle);
    if (!descriptor)
        return fail_descriptor("the descriptor", kind, handle);

    if (kind == HANDLE_TENSOR_LIST || kind == HANDLE_SCALAR_LIST)
        destroy_members(descriptor, kind == HANDLE_TENSOR_LIST ? HANDLE_TENSOR : HANDLE_SCALAR);
    free(descriptor);
    return ACLNN_SUCCESS;
}

aclnnStatus aclDestroyTensor(const aclTensor *tensor)
{
    return destroy(__func__, HANDLE_TENSOR, tensor);
}

aclnnStatus aclDestroyScalar(const aclScalar *scalar)
{
    return destroy(__func__, HANDLE_SCALAR, scalar);
}

aclnnStatus aclDestroyIntArray(const aclIntArray *array)
{
    return destroy(__func__, HANDLE_INT_ARRAY, array);
}

aclnnStatus aclDestroyFloatArray(const aclFloatArray *array)
{
    return destroy(__func__, HANDLE_FLOAT_ARRAY, array);
}

aclnnStatus aclDestroyBoolArray(const aclBoolArray *array)
{
    return destroy(__func__, HANDLE_BOOL_ARRAY, array);
}

aclnnStatus aclDestroyTensorList(const aclTensorList *list)
{
    return destroy(__func__, HANDLE_TENSOR_LIST, list);
}

aclnnStatus aclDestroyScalarList(const aclScalarList *list)
{
    return destroy(__func__, HANDLE_SCALAR_LIST, list);
}
