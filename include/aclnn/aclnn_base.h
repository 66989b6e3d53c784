/* What every operator header includes. */
#ifndef FOOTHILL_ACLNN_ACLNN_BASE_H
#define FOOTHILL_ACLNN_ACLNN_BASE_H

#include "acl_meta.h"
#include "aclnn_weight_size.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Optional: operators work without either call. */
aclnnStatus aclnnInit(const char *configPath);
aclnnStatus aclnnFinalize(void);

#ifdef __cplusplus
}
#endif

#endif
