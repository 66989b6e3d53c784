/* HCCL: collectives between devices, in one process or many. aclGetRecentErrMsg explains a failure.
 *
 * Buffers are device memory, and counts and displacements are in elements. A call only queues its
 * work on the stream. All ranks must make a communicator's collective calls in the same order. */
#ifndef FOOTHILL_HCCL_HCCL_H
#define FOOTHILL_HCCL_HCCL_H

#include <string.h>

#include "../acl/acl.h"
#include "hccl_group.h"
#include "hccl_types.h"

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Communicators ---- */

static inline void HcclCommConfigInit(HcclCommConfig *config)
{
    memset(config, 0, sizeof *config);
    config->size = sizeof *config;
    config->magic = 0xf0f0f0f0;
    config->version = 6;
}

/* One rank calls this, once for each communicator, and hands the result to the others. */
HcclResult HcclGetRootInfo(HcclRootInfo *rootInfo);
/* Joins with the current device, and returns when all ranks have. */
HcclResult HcclCommInitRootInfo(uint32_t nRanks, const HcclRootInfo *rootInfo, uint32_t rank,
                                HcclComm *comm);
HcclResult HcclCommInitRootInfoConfig(uint32_t nRanks, const HcclRootInfo *rootInfo, uint32_t rank,
                                      const HcclCommConfig *config, HcclComm *comm);
/* Makes all ranks in this process: comms[i] is rank i, on deviceIds[i]. */
HcclResult HcclCommInitAll(uint32_t ndev, int32_t *deviceIds, HcclComm *comms);
/* Work that is queued or captured still runs. */
HcclResult HcclCommDestroy(HcclComm comm);

/* The prototypes of these two are unconfirmed. */
HcclResult HcclGetRankSize(HcclComm comm, uint32_t *rankSize);
HcclResult HcclGetRankId(HcclComm comm, uint32_t *rank);
/* Writes up to COMM_NAME_MAX_LENGTH bytes. */
HcclResult HcclGetCommName(HcclComm comm, char *commName);
/* Never blocks. After a failure, the communicator can only be destroyed. */
HcclResult HcclGetCommAsyncError(HcclComm comm, HcclResult *asyncError);

/* Reductions are deterministic whatever the value. */
HcclResult HcclSetConfig(HcclConfig config, HcclConfigValue configValue);
/* Each HcclCommConfigCapability below the result is accepted. */
uint32_t HcclGetCommConfigCapability(void);

/* ---- Collectives ---- */

HcclResult HcclAllReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream);
/* Only the root needs a recvBuf. */
HcclResult HcclReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType,
                      HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatter(void *sendBuf, void *recvBuf, uint64_t recvCount,
                             HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream);
HcclResult HcclBroadcast(void *buf, uint64_t count, HcclDataType dataType, uint32_t root,
                         HcclComm comm, aclrtStream stream);
HcclResult HcclAllGather(void *sendBuf, void *recvBuf, uint64_t sendCount, HcclDataType dataType,
                         HcclComm comm, aclrtStream stream);
/* Only the root needs a sendBuf. */
HcclResult HcclScatter(void *sendBuf, void *recvBuf, uint64_t recvCount, HcclDataType dataType,
                       uint32_t root, HcclComm comm, aclrtStream stream);
/* The counts are for each peer. */
HcclResult HcclAlltoAll(const void *sendBuf, uint64_t sendCount, HcclDataType sendType,
                        const void *recvBuf, uint64_t recvCount, HcclDataType recvType,
                        HcclComm comm, aclrtStream stream);
/* The prototype is unconfirmed. */
HcclResult HcclBarrier(HcclComm comm, aclrtStream stream);

/* Counts and displacements are host arrays with a uint64_t for each rank, copied at the call. */
HcclResult HcclAlltoAllV(const void *sendBuf, const void *sendCounts, const void *sdispls,
                         HcclDataType sendType, const void *recvBuf, const void *recvCounts,
                         const void *rdispls, HcclDataType recvType, HcclComm comm,
                         aclrtStream stream);
HcclResult HcclAllGatherV(const void *sendBuf, uint64_t sendCount, const void *recvBuf,
                          const void *recvCounts, const void *recvDispls, HcclDataType dataType,
                          HcclComm comm, aclrtStream stream);
HcclResult HcclReduceScatterV(const void *sendBuf, const void *sendCounts, const void *sendDispls,
                              const void *recvBuf, uint64_t recvCount, HcclDataType dataType,
                              HcclReduceOp op, HcclComm comm, aclrtStream stream);

/* ---- Between two ranks. A send holds up its stream until the receive has begun. ---- */

HcclResult HcclSend(void *sendBuf, uint64_t count, HcclDataType dataType, uint32_t destRank,
                    HcclComm comm, aclrtStream stream);
HcclResult HcclRecv(void *recvBuf, uint64_t count, HcclDataType dataType, uint32_t srcRank,
                    HcclComm comm, aclrtStream stream);
/* The items proceed together. */
HcclResult HcclBatchSendRecv(HcclSendRecvItem *sendRecvInfo, uint32_t itemNum, HcclComm comm,
                             aclrtStream stream);

#ifdef __cplusplus
}
#endif

#endif
