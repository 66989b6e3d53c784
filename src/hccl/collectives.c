/* The entry points that move data. Each says which parts go to and come from each peer. */
#include "hccl/exchange.h"
#include "hccl/hccl.h"

/* Up to this many bytes from all ranks, each folds the whole, which saves a round. */
enum { SMALL_ALL_REDUCE_BYTES = 32 * KIB, NONE = -1 };
/* Of any count or displacement: more than any memory, and too little to overflow. */
static const uint64_t MAX_ELEMENTS = 1ULL << 48;

/* One call. It keeps its first failure, after which the helpers do nothing. */
struct call {
    aclError status;
    struct communicator *comm;
    int rank;
    int ranks; /* 0 if there is no communicator */
    struct exchange *first;
    struct exchange *last;
};

/* ---- Arguments ---- */

static struct call enter(const char *function, HcclComm handle)
{
    struct call call = {0};
    call.status = communicator_enter(function, handle, &call.comm);
    if (call.status)
        return call;
    call.rank = call.comm->rank;
    call.ranks = call.comm->ranks;
    if (call.comm->is_broken)
        call.status =
            fail(call.comm->fault.status, "comm has failed earlier: %s", call.comm->fault.text);
    return call;
}

static enum dtype take_dtype(struct call *call, const char *name, HcclDataType type)
{
    static const enum dtype dtypes[] = {I8, I16, I32, F16, F32, I64, U64, U8, U16, U32, F64, BF16};
    if ((unsigned)type < COUNT_OF(dtypes))
        return dtypes[type];
    if (!call->status)
        call->status = fail(HCCL_E_NOT_SUPPORT, "%s is %d, but must be 0 to 11", name, type);
    return U8;
}

static enum fold_op take_op(struct call *call, HcclReduceOp op)
{
    static const enum fold_op ops[] = {FOLD_SUM, FOLD_PRODUCT, FOLD_MAX, FOLD_MIN};
    if ((unsigned)op < COUNT_OF(ops))
        return ops[op];
    if (!call->status)
        call->status = fail(HCCL_E_NOT_SUPPORT, "op is %d, but must be 0 to 3", op);
    return FOLD_SUM;
}

static int take_rank(struct call *call, const char *name, uint32_t rank)
{
    if (!call->status && rank >= (uint32_t)call->ranks)
        call->status =
            fail(HCCL_E_PARA, "%s is %u, but comm has %d ranks", name, rank, call->ranks);
    return call->status ? 0 : (int)rank;
}

static int64_t take_bytes(struct call *call, const char *name, uint64_t count, enum dtype dtype)
{
    if (!call->status && count > MAX_ELEMENTS)
        call->status = fail(HCCL_E_PARA, "%s is %lu, which no memory holds", name, count);
    return call->status ? 0 : (int64_t)count * dtype_size(dtype);
}

static int64_t take_entry(struct call *call, const char *name, const void *array, int rank,
                          enum dtype dtype)
{
    if (!call->status && !array)
        call->status = fail_pointer(name);
    return call->status ? 0 : take_bytes(call, name, ((const uint64_t *)array)[rank], dtype);
}

/* Null if the call has failed. */
static struct exchange *add(struct call *call, struct signature signature, const void *input,
                            const void *output)
{
    if (call->status)
        return NULL;
    struct exchange *x = exchange_new(call->comm, signature);
    if (!x) {
        call->status = fail_host_memory();
        return NULL;
    }
    bool has_one_buffer = signature.collective == BROADCAST;
    x->input = (struct buffer){has_one_buffer ? "buf" : "sendBuf", input};
    x->output = (struct buffer){has_one_buffer ? "buf" : "recvBuf", output};
    *(call->last ? &call->last->next : &call->first) = x;
    call->last = x;
    return x;
}

static HcclResult finish(struct call *call, aclrtStream stream)
{
    for (struct exchange *x = call->first; x && !call->status; x = x->next)
        call->status = exchange_bind(x);
    if (call->status)
        exchange_free(call->first);
    else if (call->first)
        call->status = exchange_submit(call->first, stream);
    if (call->comm)
        communicator_release(call->comm);
    return hccl_result(call->status);
}

static struct part nth(int rank, int64_t bytes) { return (struct part){rank * bytes, bytes}; }

/* ---- Reductions ---- */

/* A rank's share of the folding, in whole cache lines. */
static struct part share_of(int64_t bytes, int rank, int ranks)
{
    int64_t share = (int64_t)round_up(ceil_div(bytes, ranks), CACHE_LINE);
    int64_t offset = min_i64(rank * share, bytes);
    return (struct part){offset, min_i64(share, bytes - offset)};
}

HcclResult HcclAllReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType,
                         HcclReduceOp op, HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    int64_t bytes = take_bytes(&call, "count", count, dtype);
    struct signature signature = {ALL_REDUCE, dtype, take_op(&call, op), NONE, (int64_t)count};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    if (!x)
        return finish(&call, stream);

    x->shares_result = bytes * call.ranks > SMALL_ALL_REDUCE_BYTES;
    for (int peer = 0; peer < call.ranks; peer++) {
        x->legs[peer].send = x->shares_result ? share_of(bytes, peer, call.ranks) : nth(0, bytes);
        if (x->shares_result && peer != call.rank)
            x->legs[peer].receive = x->legs[peer].send;
    }
    x->folded = x->legs[call.rank].send;
    return finish(&call, stream);
}

HcclResult HcclReduce(void *sendBuf, void *recvBuf, uint64_t count, HcclDataType dataType,
                      HcclReduceOp op, uint32_t root, HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    int64_t bytes = take_bytes(&call, "count", count, dtype);
    int target = take_rank(&call, "root", root);
    struct signature signature = {REDUCE, dtype, take_op(&call, op), target, (int64_t)count};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    if (x) {
        x->legs[target].send.bytes = bytes;
        x->folded.bytes = call.rank == target ? bytes : 0;
    }
    return finish(&call, stream);
}

HcclResult HcclReduceScatter(void *sendBuf, void *recvBuf, uint64_t recvCount,
                             HcclDataType dataType, HcclReduceOp op, HcclComm comm,
                             aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    int64_t bytes = take_bytes(&call, "recvCount", recvCount, dtype);
    struct signature signature = {REDUCE_SCATTER, dtype, take_op(&call, op), NONE,
                                  (int64_t)recvCount};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    if (x)
        x->folded.bytes = bytes;
    for (int peer = 0; x && peer < call.ranks; peer++)
        x->legs[peer].send = nth(peer, bytes);
    return finish(&call, stream);
}

HcclResult HcclReduceScatterV(const void *sendBuf, const void *sendCounts, const void *sendDispls,
                              const void *recvBuf, uint64_t recvCount, HcclDataType dataType,
                              HcclReduceOp op, HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    struct signature signature = {REDUCE_SCATTER_V, dtype, take_op(&call, op), NONE, NONE};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    if (x)
        x->folded.bytes = take_bytes(&call, "recvCount", recvCount, dtype);
    for (int peer = 0; x && peer < call.ranks; peer++) {
        x->legs[peer].send.bytes = take_entry(&call, "sendCounts", sendCounts, peer, dtype);
        x->legs[peer].send.offset = take_entry(&call, "sendDispls", sendDispls, peer, dtype);
    }
    return finish(&call, stream);
}

/* ---- Moves ---- */

HcclResult HcclBroadcast(void *buf, uint64_t count, HcclDataType dataType, uint32_t root,
                         HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    int64_t bytes = take_bytes(&call, "count", count, dtype);
    int source = take_rank(&call, "root", root);
    struct signature signature = {BROADCAST, dtype, NONE, source, (int64_t)count};
    struct exchange *x = add(&call, signature, buf, buf);
    for (int peer = 0; x && peer < call.ranks; peer++) {
        x->legs[peer].send.bytes = call.rank == source && peer != source ? bytes : 0;
        x->legs[peer].receive.bytes = call.rank != source && peer == source ? bytes : 0;
    }
    return finish(&call, stream);
}

HcclResult HcclAllGather(void *sendBuf, void *recvBuf, uint64_t sendCount, HcclDataType dataType,
                         HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    int64_t bytes = take_bytes(&call, "sendCount", sendCount, dtype);
    struct signature signature = {ALL_GATHER, dtype, NONE, NONE, (int64_t)sendCount};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    for (int peer = 0; x && peer < call.ranks; peer++) {
        x->legs[peer].send.bytes = bytes;
        x->legs[peer].receive = nth(peer, bytes);
    }
    return finish(&call, stream);
}

HcclResult HcclAllGatherV(const void *sendBuf, uint64_t sendCount, const void *recvBuf,
                          const void *recvCounts, const void *recvDispls, HcclDataType dataType,
                          HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    int64_t bytes = take_bytes(&call, "sendCount", sendCount, dtype);
    struct signature signature = {ALL_GATHER_V, dtype, NONE, NONE, NONE};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    for (int peer = 0; x && peer < call.ranks; peer++) {
        x->legs[peer].send.bytes = bytes;
        x->legs[peer].receive.bytes = take_entry(&call, "recvCounts", recvCounts, peer, dtype);
        x->legs[peer].receive.offset = take_entry(&call, "recvDispls", recvDispls, peer, dtype);
    }
    return finish(&call, stream);
}

HcclResult HcclScatter(void *sendBuf, void *recvBuf, uint64_t recvCount, HcclDataType dataType,
                       uint32_t root, HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_dtype(&call, "dataType", dataType);
    int64_t bytes = take_bytes(&call, "recvCount", recvCount, dtype);
    int source = take_rank(&call, "root", root);
    struct signature signature = {SCATTER, dtype, NONE, source, (int64_t)recvCount};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    if (x)
        x->legs[source].receive.bytes = bytes;
    for (int peer = 0; x && call.rank == source && peer < call.ranks; peer++)
        x->legs[peer].send = nth(peer, bytes);
    return finish(&call, stream);
}

static enum dtype take_both_dtypes(struct call *call, HcclDataType sent, HcclDataType received)
{
    if (!call->status && sent != received)
        call->status = fail(HCCL_E_PARA, "sendType is %d, but recvType is %d", sent, received);
    return take_dtype(call, "sendType", sent);
}

HcclResult HcclAlltoAll(const void *sendBuf, uint64_t sendCount, HcclDataType sendType,
                        const void *recvBuf, uint64_t recvCount, HcclDataType recvType,
                        HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_both_dtypes(&call, sendType, recvType);
    int64_t bytes = take_bytes(&call, "sendCount", sendCount, dtype);
    if (!call.status && sendCount != recvCount)
        call.status =
            fail(HCCL_E_PARA, "sendCount is %lu, but recvCount is %lu", sendCount, recvCount);
    struct signature signature = {ALL_TO_ALL, dtype, NONE, NONE, (int64_t)sendCount};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    for (int peer = 0; x && peer < call.ranks; peer++)
        x->legs[peer].send = x->legs[peer].receive = nth(peer, bytes);
    return finish(&call, stream);
}

HcclResult HcclAlltoAllV(const void *sendBuf, const void *sendCounts, const void *sdispls,
                         HcclDataType sendType, const void *recvBuf, const void *recvCounts,
                         const void *rdispls, HcclDataType recvType, HcclComm comm,
                         aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    enum dtype dtype = take_both_dtypes(&call, sendType, recvType);
    struct signature signature = {ALL_TO_ALL_V, dtype, NONE, NONE, NONE};
    struct exchange *x = add(&call, signature, sendBuf, recvBuf);
    for (int peer = 0; x && peer < call.ranks; peer++) {
        x->legs[peer].send.bytes = take_entry(&call, "sendCounts", sendCounts, peer, dtype);
        x->legs[peer].send.offset = take_entry(&call, "sdispls", sdispls, peer, dtype);
        x->legs[peer].receive.bytes = take_entry(&call, "recvCounts", recvCounts, peer, dtype);
        x->legs[peer].receive.offset = take_entry(&call, "rdispls", rdispls, peer, dtype);
    }
    return finish(&call, stream);
}

HcclResult HcclBarrier(HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    add(&call, (struct signature){BARRIER, NONE, NONE, NONE, NONE}, NULL, NULL);
    return finish(&call, stream);
}

/* ---- Between two ranks ---- */

static void add_item(struct call *call, HcclSendRecvItem item, const char *rank_name)
{
    bool sends = item.sendRecvType == HCCL_SEND;
    if (!call->status && !sends && item.sendRecvType != HCCL_RECV)
        call->status =
            fail(HCCL_E_PARA, "sendRecvType is %d, but must be 0 or 1", item.sendRecvType);
    enum dtype dtype = take_dtype(call, "dataType", item.dataType);
    int64_t bytes = take_bytes(call, "count", item.count, dtype);
    int peer = take_rank(call, rank_name, item.remoteRank);
    struct signature signature = {sends ? SEND : RECEIVE, dtype, NONE, NONE, (int64_t)item.count};
    struct exchange *x = add(call, signature, item.buf, item.buf);
    if (!x)
        return;
    x->legs[0].peer = peer;
    x->legs[0].send.bytes = sends ? bytes : 0;
    x->legs[0].receive.bytes = sends ? 0 : bytes;
}

HcclResult HcclSend(void *sendBuf, uint64_t count, HcclDataType dataType, uint32_t destRank,
                    HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    add_item(&call, (HcclSendRecvItem){HCCL_SEND, sendBuf, count, dataType, destRank}, "destRank");
    return finish(&call, stream);
}

HcclResult HcclRecv(void *recvBuf, uint64_t count, HcclDataType dataType, uint32_t srcRank,
                    HcclComm comm, aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    add_item(&call, (HcclSendRecvItem){HCCL_RECV, recvBuf, count, dataType, srcRank}, "srcRank");
    return finish(&call, stream);
}

HcclResult HcclBatchSendRecv(HcclSendRecvItem *sendRecvInfo, uint32_t itemNum, HcclComm comm,
                             aclrtStream stream)
{
    struct call call = enter(__func__, comm);
    if (!call.status && itemNum && !sendRecvInfo)
        call.status = fail_pointer("sendRecvInfo");
    for (uint32_t i = 0; i < itemNum && !call.status; i++)
        add_item(&call, sendRecvInfo[i], "remoteRank");
    return finish(&call, stream);
}
