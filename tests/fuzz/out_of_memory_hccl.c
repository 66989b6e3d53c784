/* Fails each of HCCL's allocations in turn, but not UCX's. No rank may be left waiting. */
#include "exhaust.h"
#include "hccl/hccl.h"

enum { RANKS = 2, COUNT = 4, BYTES = COUNT * sizeof(int32_t) };

static aclrtStream streams[RANKS];
static int32_t *vectors[RANKS]; /* of 3 * COUNT */
static HcclComm comms[RANKS];

/* UCX keeps a few blocks of an endpoint whose peer closes before the two have exchanged a message.
 * The driver counts ours. */
/* NOLINTNEXTLINE(bugprone-reserved-identifier): LeakSanitizer chooses the name. */
const char *__lsan_default_suppressions(void) { return "leak:libucs.so\nleak:libuct.so"; }

static void start(void)
{
    assert_ok(aclInit(NULL));
    for (int rank = 0; rank < RANKS; rank++) {
        assert_ok(aclrtSetDevice(rank));
        streams[rank] = new_stream();
        vectors[rank] = (int32_t *)device_bytes(3 * BYTES, 0);
    }
}

static bool hccl_ok(HcclResult result)
{
    if (result && !failed && strstr(aclGetRecentErrMsg(), "memory") &&
        !strstr(aclGetRecentErrMsg(), "UCX cannot open"))
        assert_int_equal(result, HCCL_E_MEMORY);
    return ok((aclError)result);
}

/* ---- Making communicators ---- */

static void init_all(void)
{
    if (hccl_ok(HcclCommInitAll(RANKS, (int32_t[]){0, 1}, comms)))
        for (int rank = 0; rank < RANKS; rank++)
            assert_ok(HcclCommDestroy(comms[rank]));
}

static void init_from_root_info(void)
{
    HcclRootInfo root;
    if (!hccl_ok(HcclGetRootInfo(&root)))
        return;
    HcclResult result = HcclCommInitRootInfo(1, &root, 0, comms);
    /* The root goes on listening for a rank that did not get as far as calling it. */
    if (!hccl_ok(result)) {
        end_scarcity();
        result = HcclCommInitRootInfo(1, &root, 0, comms);
    }
    if (result == HCCL_SUCCESS)
        assert_ok(HcclCommDestroy(comms[0]));
}

/* ---- Using them ---- */

static void connect_ranks(void)
{
    assert_ok(HcclCommInitAll(RANKS, (int32_t[]){0, 1}, comms));
    for (int rank = 0; rank < RANKS; rank++)
        for (int i = 0; i < COUNT; i++)
            vectors[rank][i] = (rank + 1) * i;
}

/* A sum whose output overlaps its input, which the ranks then swap in a group. */
static void queue_calls(int rank)
{
    int32_t *vector = vectors[rank];
    HcclDataType type = HCCL_DATA_TYPE_INT32;
    HcclSendRecvItem swap[] = {{HCCL_SEND, vector + 1, COUNT, type, 1 - rank},
                               {HCCL_RECV, vector + 2 * COUNT, COUNT, type, 1 - rank}};
    if (failed || !hccl_ok(HcclAllReduce(vector, vector + 1, COUNT, type, HCCL_REDUCE_SUM,
                                         comms[rank], streams[rank])))
        return;
    assert_ok(HcclGroupStart());
    if (hccl_ok(HcclBatchSendRecv(swap, COUNT_OF(swap), comms[rank], streams[rank])))
        hccl_ok(HcclBarrier(comms[rank], streams[rank]));
    hccl_ok(HcclGroupEnd());
}

/* Destroying a communicator releases the ranks that wait for a call that it could not make. */
static void finish(void)
{
    for (int rank = 0; rank < RANKS; rank++)
        assert_ok(HcclCommDestroy(comms[rank]));
    for (int rank = 0; rank < RANKS; rank++)
        ok(aclrtSynchronizeStream(streams[rank]));
    for (int rank = 0; rank < RANKS && !failed; rank++)
        for (int i = 0; i < COUNT; i++)
            assert_int_equal(vectors[rank][2 * COUNT + i], 3 * i);
    for (int rank = 0; rank < RANKS; rank++)
        memset(vectors[rank], 0, 3 * BYTES);
}

static void call_directly(void)
{
    for (int rank = 0; rank < RANKS; rank++)
        queue_calls(rank);
    finish();
}

static void capture_and_replay(void)
{
    for (int rank = 0; rank < RANKS && !failed; rank++) {
        aclmdlRI model;
        if (!ok(aclmdlRICaptureBegin(streams[rank], ACL_MODEL_RI_CAPTURE_MODE_RELAXED)))
            break;
        queue_calls(rank);
        if (!ok(aclmdlRICaptureEnd(streams[rank], &model)))
            break;
        if (!failed)
            ok(aclmdlRIExecuteAsync(model, streams[rank]));
        assert_ok(aclmdlRIDestroy(model));
    }
    finish();
}

/* ---- Tests ---- */

static void exhaust_ranks(void (*prepare)(void), void (*scenario)(void))
{
    start();
    exhaust(prepare, scenario);
}

static void devices_of_one_process(void) { exhaust_ranks(NULL, init_all); }
static void root_info(void) { exhaust_ranks(NULL, init_from_root_info); }
static void collectives(void) { exhaust_ranks(connect_ranks, call_directly); }
static void captured_collectives(void) { exhaust_ranks(connect_ranks, capture_and_replay); }

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(devices_of_one_process, "FOOTHILL_DEVICES=2"),
        TEST_WITH(root_info, "FOOTHILL_DEVICES=2"),
        TEST_WITH(collectives, "FOOTHILL_DEVICES=2"),
        TEST_WITH(captured_collectives, "FOOTHILL_DEVICES=2"),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
