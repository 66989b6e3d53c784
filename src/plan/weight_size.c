/* Weights keep their plain layout, and so their size. */
#include "aclnn/aclnn_weight_size.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "plan/descriptor.h"

static aclnnStatus weight_size(const char *function, const aclIntArray *handle, aclDataType type,
                               uint64_t *size)
{
    void *found;
    aclnnStatus status = descriptor_enter(function, HANDLE_INT_ARRAY, handle, size, &found);
    if (status)
        return status;
    const struct array *shape = found;
    enum dtype dtype = dtype_from_acl(type);
    if (!dtype_in(dtype, FLOATS | SET(I8)))
        return fail(ACLNN_ERR_PARAM_INVALID, "dataType is %d, but must be one of %s", type,
                    dtype_set_text(FLOATS | SET(I8)).chars);

    const int64_t *extents = (const int64_t *)shape->items;
    int64_t bytes = dtype_size(dtype);
    bool valid = shape->count >= 2;
    for (uint64_t i = 0; i < shape->count && valid; i++)
        valid = extents[i] >= 0 && !__builtin_mul_overflow(bytes, extents[i], &bytes);
    if (!valid)
        return fail(ACLNN_ERR_PARAM_INVALID, "tensorShape is %s, which no weight has",
                    text_of_ints(extents, (int64_t)shape->count).chars);
    *size = (uint64_t)bytes;
    return ACLNN_SUCCESS;
}

aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *tensorShape, aclDataType dataType,
                                             uint64_t *weightTensorSize)
{
    return weight_size(__func__, tensorShape, dataType, weightTensorSize);
}

aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray *tensorShape,
                                           uint64_t *weightTensorSize)
{
    return weight_size(__func__, tensorShape, ACL_FLOAT16, weightTensorSize);
}

aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor *src, int dstFormat,
                                                     int additionalDtype, int64_t **dstShape,
                                                     uint64_t *dstShapeSize, int *actualFormat)
{
    (void)additionalDtype;
    void *found;
    const void *results = dstShape && dstShapeSize ? actualFormat : NULL;
    aclnnStatus status = descriptor_enter(__func__, HANDLE_TENSOR, src, results, &found);
    if (status || !results)
        return status;
    const struct tensor *t = found;
    if (t->problem)
        return fail(ACLNN_ERR_PARAM_INVALID, "src %s", t->problem);
    *dstShape = malloc(sizeof t->view.shape);
    if (!*dstShape)
        return fail_host_memory();
    memcpy(*dstShape, t->view.shape, sizeof t->view.shape);
    *dstShapeSize = t->rank;
    bool plain = dstFormat == ACL_FORMAT_NCL || dstFormat == ACL_FORMAT_NCHW ||
                 dstFormat == ACL_FORMAT_NCDHW;
    *actualFormat = plain ? dstFormat : ACL_FORMAT_ND;
    return ACLNN_SUCCESS;
}
