/* Groups of HCCL calls. These two functions are in libhcomm.so. */
#ifndef FOOTHILL_HCCL_HCCL_GROUP_H
#define FOOTHILL_HCCL_HCCL_GROUP_H

#include "hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The calls that this thread makes in between are queued by the outermost HcclGroupEnd. Their sends
 * and receives then proceed together, and each communicator's collectives in their order. */
HcclResult HcclGroupStart(void);
HcclResult HcclGroupEnd(void);

#ifdef __cplusplus
}
#endif

#endif
