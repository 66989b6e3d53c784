/* The memory that a weight needs after aclnnTransMatmulWeight. These calls have one phase. */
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

#ifdef __cplusplus
}
#endif

#endif
