/* Collectives between two devices of this process, which order the ranks' streams. */
#include "hccl/hccl.h"
#include "support.h"

static HcclComm comms[2];
static aclrtStream streams[2];

static void start_ranks(void)
{
    streams[0] = first;
    OK(aclrtSetDevice(1));
    OK(aclrtCreateStream(&streams[1]));
    OK(aclrtSetDevice(0));
    OK(HcclCommInitAll(2, (int32_t[]){0, 1}, comms));
}

static void end_ranks(void)
{
    for (int rank = 0; rank < 2; rank++) {
        OK(aclrtSynchronizeStream(streams[rank]));
        OK(HcclCommDestroy(comms[rank]));
    }
    OK(aclrtSetDevice(1));
    OK(aclrtDestroyStream(streams[1]));
    OK(aclrtResetDevice(1));
    OK(aclrtSetDevice(0));
}

static void barrier(int rank) { OK(HcclBarrier(comms[rank], streams[rank])); }

/* What a rank does after a barrier is not ordered by it. */
void order_through_a_barrier(void)
{
    start_ranks();
    float *shared = zeros(BYTES); /* marked */
    OK(gelu(zeros(BYTES), shared, streams[0]));
    barrier(0);
    barrier(1);
    if (wrong)
        OK(gelu(zeros(BYTES), shared, streams[0])); /* marked */
    OK(gelu(shared, unwritten(BYTES), streams[1])); /* marked */
    end_ranks();
}

/* The rank that calls first learns from the one that calls last. */
void order_through_a_receive(void)
{
    start_ranks();
    float *shared = zeros(BYTES); /* marked */
    OK(HcclRecv(unwritten(4), 1, HCCL_DATA_TYPE_FP32, 0, comms[1], streams[1]));
    OK(gelu(zeros(BYTES), shared, wrong ? second : streams[0])); /* marked */
    OK(HcclSend(zeros(4), 1, HCCL_DATA_TYPE_FP32, 1, comms[0], streams[0]));
    OK(gelu(shared, unwritten(BYTES), streams[1])); /* marked */
    end_ranks();
}

/* Waiting for one rank shows that the other has reached the collective, but not that it is done. */
void one_rank_is_synchronised(void)
{
    start_ranks();
    float *host = pinned(BYTES);
    float *vectors[] = {zeros(BYTES), zeros(BYTES)}; /* marked */
    OK(download(host, vectors[0], BYTES, streams[0]));
    for (int rank = 0; rank < 2; rank++)
        OK(HcclAllReduce(vectors[rank], vectors[rank], COUNT, HCCL_DATA_TYPE_FP32, HCCL_REDUCE_SUM,
                         comms[rank], streams[rank]));
    OK(aclrtSynchronizeStream(streams[1]));
    EXPECT(host[0] == 0);
    OK(aclrtMemcpy(host, 4, vectors[!wrong], 4, ACL_MEMCPY_DEVICE_TO_HOST)); /* marked */
    end_ranks();
}

/* The read is submitted before the write that it waits for. */
void one_rank_runs_ahead(void)
{
    start_ranks();
    float *shared = unwritten(BYTES);
    barrier(1);
    OK(gelu(shared, unwritten(BYTES), streams[1]));
    OK(gelu(zeros(BYTES), shared, streams[0]));
    barrier(0);
    end_ranks();
}

void another_stream_waits_for_a_rank_ahead(void)
{
    start_ranks();
    float *shared = unwritten(BYTES);
    barrier(1);
    wait_for(second, streams[1]);
    OK(gelu(shared, unwritten(BYTES), second));
    OK(gelu(zeros(BYTES), shared, streams[0]));
    barrier(0);
    end_ranks();
}
