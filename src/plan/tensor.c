/* Tensor descriptors. */
#include <stdlib.h>
#include <string.h>

#include "plan/descriptor.h"
#include "runtime/host.h"

/* Far above what operators take, so that they can name the rank when they refuse it. */
enum { MAX_DESCRIBED_RANK = 1 << 10 };
/* No block is this large, and sums of a few such spans cannot overflow. */
#define MAX_SPAN_BITS ((int64_t)1 << 56)

static const int64_t *shape_of(const struct tensor *t) { return t->numbers; }
static const int64_t *strides_of(const struct tensor *t) { return t->numbers + t->rank; }
static const int64_t *storage_of(const struct tensor *t) { return t->numbers + 2 * t->rank; }

bool format_is_plain(int32_t format)
{
    switch (format) {
    case ACL_FORMAT_UNDEFINED:
    case ACL_FORMAT_ND:
    case ACL_FORMAT_NC:
    case ACL_FORMAT_NCL:
    case ACL_FORMAT_NCHW:
    case ACL_FORMAT_NHWC:
    case ACL_FORMAT_HWCN:
    case ACL_FORMAT_NCDHW:
    case ACL_FORMAT_NDHWC: return true;
    default: return false;
    }
}

/* Clients tag plain strided data with any format, but give a private layout its storage shape. */
static bool has_private_layout(const struct tensor *t)
{
    return !format_is_plain(t->format) && t->storage_rank > 1;
}

static bool product_is_sane(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product) && *product < MAX_SPAN_BITS &&
           *product > -MAX_SPAN_BITS;
}

static const char *make_view(struct tensor *t)
{
    view *v = &t->view;
    *v = (view){.dtype = dtype_from_acl(t->type), .rank = (int)t->rank};
    if (t->rank > MAX_RANK)
        return "has too many dimensions";
    if (v->dtype == NO_DTYPE)
        return "has a dtype that no operator takes";
    if (has_private_layout(t))
        return "is in a private format, and only plain strided layouts are supported";

    int bits = dtype_bits(v->dtype);
    int64_t count = 1;
    for (int dim = 0; dim < v->rank; dim++) {
        v->shape[dim] = shape_of(t)[dim];
        if (v->shape[dim] < 0)
            return "has a negative extent";
        if (!product_is_sane(count, max_i64(v->shape[dim], 1), &count))
            return "has too many elements";
    }
    if (view_count(v) == 0)
        return NULL;

    for (int dim = 0; dim < v->rank; dim++) {
        int64_t span;
        v->strides[dim] = v->shape[dim] == 1 ? 0 : strides_of(t)[dim];
        if (!product_is_sane(v->strides[dim], v->shape[dim], &span) ||
            !product_is_sane(span, bits, &span))
            return "has a stride that leads out of any block of memory";
    }
    int64_t offset_bits;
    if (!product_is_sane(t->offset, bits, &offset_bits))
        return "has an offset that leads out of any block of memory";
    v->offset = offset_bits / 8;
    return offset_bits % 8 ? "starts in the middle of a byte" : NULL;
}

static void copy_numbers(int64_t *to, const int64_t *from, uint64_t count)
{
    for (uint64_t i = 0; i < count; i++)
        to[i] = from[i];
}

static aclnnStatus new_tensor(struct tensor **made, const int64_t *shape, uint64_t rank,
                              aclDataType type, const int64_t *strides, int64_t offset,
                              aclFormat format, const int64_t *storage, uint64_t storage_rank,
                              void *data)
{
    *made = NULL;
    storage_rank = storage ? storage_rank : 0;
    if (rank > MAX_DESCRIBED_RANK || storage_rank > MAX_DESCRIBED_RANK)
        return fail(ACLNN_ERR_PARAM_INVALID,
                    "the ranks are %lu and %lu, but operators take at most %d", rank, storage_rank,
                    MAX_RANK);
    if (rank > 0 && !shape)
        return fail(ACLNN_ERR_PARAM_NULLPTR, "viewDims is null, but viewDimsNum is %lu", rank);
    struct tensor *t = malloc(sizeof *t + (2 * rank + storage_rank) * sizeof(int64_t));
    if (!t)
        return fail_host_memory();

    t->data = data;
    t->edition = 0;
    t->type = type;
    t->format = format;
    t->offset = offset;
    t->rank = rank;
    t->storage_rank = storage_rank;
    copy_numbers(t->numbers, shape, rank);
    copy_numbers(t->numbers + 2 * rank, storage, storage_rank);
    uint64_t dense = 1;
    for (uint64_t dim = rank; dim-- > 0; dense *= (uint64_t)shape[dim])
        t->numbers[rank + dim] = strides ? strides[dim] : (int64_t)dense;
    t->problem = make_view(t);
    *made = t;
    return ACLNN_SUCCESS;
}

aclTensor *aclCreateTensor(const int64_t *viewDims, uint64_t viewDimsNum, aclDataType dataType,
                           const int64_t *stride, int64_t offset, aclFormat format,
                           const int64_t *storageDims, uint64_t storageDimsNum, void *tensorData)
{
    if (operator_enter(__func__))
        return NULL;
    struct tensor *t;
    new_tensor(&t, viewDims, viewDimsNum, dataType, stride, offset, format, storageDims,
               storageDimsNum, tensorData);
    return t ? descriptor_open(HANDLE_TENSOR, t) : NULL;
}

static aclnnStatus tensor_enter(const char *function, const aclTensor *handle, const void *result,
                                struct tensor **t)
{
    return descriptor_enter(function, HANDLE_TENSOR, handle, result, (void **)t);
}

aclnnStatus aclInitTensor(aclTensor *tensor, const int64_t *viewDims, uint64_t viewDimsNum,
                          aclDataType dataType, const int64_t *stride, int64_t offset,
                          aclFormat format, const int64_t *storageDims, uint64_t storageDimsNum,
                          void *tensorData)
{
    struct tensor *old;
    aclnnStatus status = tensor_enter(__func__, tensor, tensor, &old);
    if (status)
        return status;
    struct tensor *t;
    status = new_tensor(&t, viewDims, viewDimsNum, dataType, stride, offset, format, storageDims,
                        storageDimsNum, tensorData);
    if (!t)
        return status;
    t->edition = old->edition + 1;
    handle_replace(tensor, t);
    free(old);
    return ACLNN_SUCCESS;
}

static aclnnStatus give_numbers(const int64_t *numbers, uint64_t count, int64_t **copy,
                                uint64_t *copy_count)
{
    if (!copy_count)
        return fail(ACLNN_ERR_PARAM_NULLPTR, "the pointer for the count is null");
    *copy = malloc((count ? count : 1) * sizeof **copy);
    if (!*copy)
        return fail_host_memory();
    copy_numbers(*copy, numbers, count);
    *copy_count = count;
    return ACLNN_SUCCESS;
}

aclnnStatus aclGetViewShape(const aclTensor *tensor, int64_t **viewDims, uint64_t *viewDimsNum)
{
    struct tensor *t;
    aclnnStatus status = tensor_enter(__func__, tensor, viewDims, &t);
    return status ? status : give_numbers(shape_of(t), t->rank, viewDims, viewDimsNum);
}

aclnnStatus aclGetViewStrides(const aclTensor *tensor, int64_t **strides, uint64_t *stridesNum)
{
    struct tensor *t;
    aclnnStatus status = tensor_enter(__func__, tensor, strides, &t);
    return status ? status : give_numbers(strides_of(t), t->rank, strides, stridesNum);
}

aclnnStatus aclGetStorageShape(const aclTensor *tensor, int64_t **storageDims,
                               uint64_t *storageDimsNum)
{
    struct tensor *t;
    aclnnStatus status = tensor_enter(__func__, tensor, storageDims, &t);
    return status ? status
                  : give_numbers(storage_of(t), t->storage_rank, storageDims, storageDimsNum);
}

aclnnStatus aclGetViewOffset(const aclTensor *tensor, int64_t *offset)
{
    struct tensor *t;
    aclnnStatus status = tensor_enter(__func__, tensor, offset, &t);
    if (!status)
        *offset = t->offset;
    return status;
}

aclnnStatus aclGetFormat(const aclTensor *tensor, aclFormat *format)
{
    struct tensor *t;
    aclnnStatus status = tensor_enter(__func__, tensor, format, &t);
    if (!status)
        *format = t->format;
    return status;
}

aclnnStatus aclGetDataType(const aclTensor *tensor, aclDataType *dataType)
{
    struct tensor *t;
    aclnnStatus status = tensor_enter(__func__, tensor, dataType, &t);
    if (!status)
        *dataType = t->type;
    return status;
}

aclnnStatus aclGetRawTensorAddr(const aclTensor *tensor, void **address)
{
    struct tensor *t;
    aclnnStatus status = tensor_enter(__func__, tensor, address, &t);
    if (!status)
        *address = t->data;
    return status;
}
