/* The memory that a weight needs after aclnnTransMatmulWeight or aclnnNpuFormatCast. These calls
 * have one phase. */
#ifndef FOOTHILL_ACLNN_ACLNN_WEIGHT_SIZE_H
#define FOOTHILL_ACLNN_ACLNN_WEIGHT_SIZE_H

#include "acl_meta.h"

#ifdef __cplusplus
extern "C" {
#endif

/* In bytes. The shape has at least two dimensions. */
aclnnStatus aclnnCalculateMatmulWeightSizeV2(const aclIntArray *tensorShape, aclDataType dataType,
                                             uint64_t *weightTensorSize);
/* The same for float16. No open client calls it, so its prototype is a guess. */
aclnnStatus aclnnCalculateMatmulWeightSize(const aclIntArray *tensorShape,
                                           uint64_t *weightTensorSize);

/* The storage shape and the format that src gets when dstFormat is asked for. Tensors stay plain
 * here: the shape is that of src, and the format is ACL_FORMAT_ND unless dstFormat names the same
 * layout. additionalDtype sizes the blocks of private formats, and so has no effect. The caller
 * owns the shape, which comes from malloc. */
aclnnStatus aclnnNpuFormatCastCalculateSizeAndFormat(const aclTensor *src, int dstFormat,
                                                     int additionalDtype, int64_t **dstShape,
                                                     uint64_t *dstShapeSize, int *actualFormat);

#ifdef __cplusplus
}
#endif

#endif
