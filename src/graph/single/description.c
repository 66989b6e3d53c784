/* aclTensorDesc and aclDataBuffer. */
#include <stdlib.h>
#include <string.h>

#include "base/dtype.h"
#include "graph/single/objects.h"
#include "plan/descriptor.h"
#include "runtime/api.h"

static aclError enter(const char *function, const aclTensorDesc *desc, struct description **d)
{
    return object_enter(function, "desc", HANDLE_TENSOR_DESC, desc, (void **)d);
}

/* For getters that have no status to return. */
static const struct description *peek(const char *function, const aclTensorDesc *desc)
{
    struct description *d;
    return enter(function, desc, &d) ? NULL : d;
}

static aclError set_dims(struct dims *to, int count, const int64_t *dims)
{
    if (count < 0 || count > MAX_DESCRIBED_RANK)
        return fail(ACL_ERROR_INVALID_PARAM, "numDims is %d, but must be from 0 to %d", count,
                    MAX_DESCRIBED_RANK);
    if (count > 0 && !dims)
        return fail_null("dims");
    to->rank = count;
    for (int dim = 0; dim < count; dim++)
        to->extents[dim] = dims[dim];
    return ACL_SUCCESS;
}

aclTensorDesc *aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t *dims,
                                   aclFormat format)
{
    struct dims shape = {0};
    if (api_enter(__func__) || set_dims(&shape, numDims, dims))
        return NULL;
    struct description *d = malloc(sizeof *d);
    if (d)
        *d = (struct description){dataType, format, format, shape, shape};
    return descriptor_open(HANDLE_TENSOR_DESC, d);
}

void aclDestroyTensorDesc(const aclTensorDesc *desc)
{
    struct description *d = object_close(__func__, "desc", HANDLE_TENSOR_DESC, desc);
    if (!d)
        return;
    free(d->name);
    free(d->constant);
    free(d);
}

static aclError set_constant(struct description *d, const void *data, size_t bytes)
{
    char *copy = malloc(bytes > 0 ? bytes : 1);
    if (!copy)
        return fail_host_memory();
    if (bytes > 0)
        memcpy(copy, data, bytes);
    free(d->constant);
    d->constant = copy;
    d->constant_bytes = bytes;
    return ACL_SUCCESS;
}

aclTensorDesc *description_copy(const aclTensorDesc *desc)
{
    const struct description *d = handle_get(HANDLE_TENSOR_DESC, desc);
    struct description *copy = d ? malloc(sizeof *copy) : NULL;
    if (!copy)
        return NULL;
    *copy = *d;
    copy->name = copy->constant = NULL;
    aclTensorDesc *handle = descriptor_open(HANDLE_TENSOR_DESC, copy);
    if (!handle || !d->constant || !set_constant(copy, d->constant, d->constant_bytes))
        return handle;
    aclDestroyTensorDesc(handle);
    return NULL;
}

/* ---- Getters ---- */

aclDataType aclGetTensorDescType(const aclTensorDesc *desc)
{
    const struct description *d = peek(__func__, desc);
    return d ? d->type : ACL_DT_UNDEFINED;
}

aclFormat aclGetTensorDescFormat(const aclTensorDesc *desc)
{
    const struct description *d = peek(__func__, desc);
    return d ? d->format : ACL_FORMAT_UNDEFINED;
}

/* The number of elements times a factor, or 0 if that is unknown or overflows. */
static size_t scaled_count(const struct dims *shape, size_t factor)
{
    for (int dim = 0; dim < shape->rank; dim++)
        if (shape->extents[dim] < 0 || __builtin_mul_overflow(factor, shape->extents[dim], &factor))
            return 0;
    return factor;
}

size_t aclGetTensorDescSize(const aclTensorDesc *desc)
{
    const struct description *d = peek(__func__, desc);
    size_t bits = d ? scaled_count(&d->shape, (size_t)dtype_bits(dtype_from_acl(d->type))) : 0;
    return bits / 8 + (bits % 8 != 0);
}

size_t aclGetTensorDescElementCount(const aclTensorDesc *desc)
{
    const struct description *d = peek(__func__, desc);
    return d ? scaled_count(&d->shape, 1) : 0;
}

size_t aclGetTensorDescNumDims(const aclTensorDesc *desc)
{
    const struct description *d = peek(__func__, desc);
    if (d && d->shape.rank == 1 && d->shape.extents[0] == -2)
        return ACL_UNKNOWN_RANK;
    return d ? (size_t)d->shape.rank : 0;
}

aclError aclGetTensorDescDimV2(const aclTensorDesc *desc, size_t index, int64_t *dimSize)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    if (status || !dimSize)
        return status ? status : fail_null("dimSize");
    if (index >= (size_t)d->shape.rank)
        return fail(ACL_ERROR_INVALID_PARAM, "index is %zu, but the rank is %d", index,
                    d->shape.rank);
    *dimSize = d->shape.extents[index];
    return ACL_SUCCESS;
}

aclError aclGetTensorDescDimRange(const aclTensorDesc *desc, size_t index, size_t dimRangeNum,
                                  int64_t *dimRange)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    if (status || !dimRange)
        return status ? status : fail_null("dimRange");
    if (index >= d->range_count)
        return fail(ACL_ERROR_INVALID_PARAM, "index is %zu, but desc has %zu ranges", index,
                    d->range_count);
    if (dimRangeNum < 2)
        return fail(ACL_ERROR_INVALID_PARAM, "dimRangeNum is %zu, but a range has 2 numbers",
                    dimRangeNum);
    memcpy(dimRange, d->ranges[index], sizeof d->ranges[index]);
    return ACL_SUCCESS;
}

const char *aclGetTensorDescName(aclTensorDesc *desc)
{
    const struct description *d = peek(__func__, desc);
    return d && d->name ? d->name : "";
}

/* ---- Setters ---- */

aclError aclSetTensorFormat(aclTensorDesc *desc, aclFormat format)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    if (!status)
        d->format = format;
    return status;
}

aclError aclSetTensorOriginFormat(aclTensorDesc *desc, aclFormat format)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    if (!status)
        d->origin_format = format;
    return status;
}

aclError aclSetTensorShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    return status ? status : set_dims(&d->shape, numDims, dims);
}

aclError aclSetTensorOriginShape(aclTensorDesc *desc, int numDims, const int64_t *dims)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    return status ? status : set_dims(&d->origin_shape, numDims, dims);
}

aclError aclSetTensorShapeRange(aclTensorDesc *desc, size_t dimsCount, int64_t dimsRange[][2])
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    if (status || (dimsCount > 0 && !dimsRange))
        return status ? status : fail_null("dimsRange");
    if (dimsCount > MAX_DESCRIBED_RANK)
        return fail(ACL_ERROR_INVALID_PARAM, "dimsCount is %zu, but the limit is %d", dimsCount,
                    MAX_DESCRIBED_RANK);
    d->range_count = dimsCount;
    for (size_t dim = 0; dim < dimsCount; dim++)
        memcpy(d->ranges[dim], dimsRange[dim], sizeof d->ranges[dim]);
    return ACL_SUCCESS;
}

aclError aclSetTensorConst(aclTensorDesc *desc, void *dataBuffer, size_t length)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    if (status || (length > 0 && !dataBuffer))
        return status ? status : fail_null("dataBuffer");
    return set_constant(d, dataBuffer, length);
}

aclError aclSetTensorPlaceMent(aclTensorDesc *desc, aclMemType memType)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    if (status)
        return status;
    if ((unsigned)memType > ACL_MEMTYPE_HOST_COMPILE_INDEPENDENT)
        return fail(ACL_ERROR_INVALID_PARAM, "memType is %d, which is no aclMemType", memType);
    d->placement = memType;
    return ACL_SUCCESS;
}

/* No operator here takes a list of inputs, so the name decides nothing. */
aclError aclSetTensorDynamicInput(aclTensorDesc *desc, const char *dynamicInputName)
{
    struct description *d;
    aclError status = enter(__func__, desc, &d);
    return status || dynamicInputName ? status : fail_null("dynamicInputName");
}

void aclSetTensorDescName(aclTensorDesc *desc, const char *name)
{
    struct description *d;
    if (enter(__func__, desc, &d) || !name)
        return;
    char *copy = strdup(name);
    free(d->name);
    d->name = copy;
}

/* ---- Buffers ---- */

static aclError enter_buffer(const char *function, const aclDataBuffer *handle,
                             struct data_buffer **buffer)
{
    return object_enter(function, "dataBuffer", HANDLE_DATA_BUFFER, handle, (void **)buffer);
}

aclDataBuffer *aclCreateDataBuffer(void *data, size_t size)
{
    if (api_enter(__func__))
        return NULL;
    struct data_buffer *buffer = malloc(sizeof *buffer);
    if (buffer)
        *buffer = (struct data_buffer){data, size};
    return descriptor_open(HANDLE_DATA_BUFFER, buffer);
}

aclError aclUpdateDataBuffer(aclDataBuffer *dataBuffer, void *data, size_t size)
{
    struct data_buffer *buffer;
    aclError status = enter_buffer(__func__, dataBuffer, &buffer);
    if (!status)
        *buffer = (struct data_buffer){data, size};
    return status;
}

aclError aclDestroyDataBuffer(const aclDataBuffer *dataBuffer)
{
    struct data_buffer *buffer;
    aclError status = enter_buffer(__func__, dataBuffer, &buffer);
    if (!status)
        free(handle_close(HANDLE_DATA_BUFFER, dataBuffer));
    return status;
}

void *aclGetDataBufferAddr(const aclDataBuffer *dataBuffer)
{
    struct data_buffer *buffer;
    return enter_buffer(__func__, dataBuffer, &buffer) ? NULL : buffer->address;
}

size_t aclGetDataBufferSizeV2(const aclDataBuffer *dataBuffer)
{
    struct data_buffer *buffer;
    return enter_buffer(__func__, dataBuffer, &buffer) ? 0 : buffer->bytes;
}
