/* Stream capture: work is recorded once as a model, and replayed any number of times. */
#ifndef FOOTHILL_ACL_ACL_MDL_H
#define FOOTHILL_ACL_ACL_MDL_H

#include "acl_base.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef void *aclmdlRI;
typedef void *aclrtTaskGrp;

/* Which threads may not make a blocking copy or fill meanwhile: all, the capturing one, or none. */
typedef enum aclmdlRICaptureMode {
    ACL_MODEL_RI_CAPTURE_MODE_GLOBAL = 0,
    ACL_MODEL_RI_CAPTURE_MODE_THREAD_LOCAL = 1,
    ACL_MODEL_RI_CAPTURE_MODE_RELAXED = 2,
} aclmdlRICaptureMode;

typedef enum aclmdlRICaptureStatus {
    ACL_MODEL_RI_CAPTURE_STATUS_NONE = 0,
    ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE = 1,
    ACL_MODEL_RI_CAPTURE_STATUS_INVALIDATED = 2,
} aclmdlRICaptureStatus;

/* Later work on the stream is recorded, and not run. Another stream joins the capture by waiting
 * for an event recorded in it, and this stream must wait for that one's work before the end. */
aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode);
aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *model);
/* Either result may be null. */
aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus *status, aclmdlRI *model);
/* Swaps the calling thread's own mode, which starts as GLOBAL, with the argument. */
aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode *mode);

/* The operators and copies captured between these two form a group. */
aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream);
aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp *group);
/* Those given to the stream between these two replace the group's, also in a waiting replay. */
aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp group);
aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream);

/* Addresses and scalars are those of the capture; memory is read afresh. */
aclError aclmdlRIExecuteAsync(aclmdlRI model, aclrtStream stream);
/* Replays that are already queued still run. */
aclError aclmdlRIDestroy(aclmdlRI model);
aclError aclmdlRIGetId(aclmdlRI model, uint32_t *id);

#ifdef __cplusplus
}
#endif

#endif
