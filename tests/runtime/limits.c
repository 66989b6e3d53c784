/* The limits that docs/runtime.md states, and loads far above the usual. Work that grew with the
 * square of these sizes would outlast the watchdog. */
#include <malloc.h>
#include <stdio.h>
#include <unistd.h>

#include "aclnnop/aclnn_cat.h"
#include "ge/foothill_session.h"
#include "support.h"

enum { MAX_EVENTS = 1 << 20, MAX_LIST_LENGTH = 1 << 20, MAX_GRAPH_NODES = 1 << 20 };
enum { MANY = SANITIZED ? 3000 : 100000 };

static void long_lists_are_refused(void)
{
    void *members = calloc(MAX_LIST_LENGTH, sizeof(void *));
    assert_non_null(aclCreateTensorList(members, MAX_LIST_LENGTH));
    assert_null(aclCreateTensorList(members, MAX_LIST_LENGTH + 1));
    assert_non_null(strstr(aclGetRecentErrMsg(), "size is 1048577, but the limit is 1048576"));
    assert_null(aclCreateScalarList(members, MAX_LIST_LENGTH + 1));
    assert_null(aclCreateIntArray(members, (1 << 28) + 1));
    assert_non_null(strstr(aclGetRecentErrMsg(), "the limit is 268435456"));
    free(members);
}

static void a_larger_graph_is_refused_unread(void)
{
    assert_ok(foothill_graph_initialize(NULL));
    foothill_session *session = foothill_session_create(NULL);
    foothill_graph graph = {"huge", NULL, MAX_GRAPH_NODES + 1};
    assert_fails(foothill_session_add(session, 0, &graph, NULL), ACL_ERROR_INVALID_PARAM,
                 "graph huge has 1048577 nodes, but the limit is 1048576");
    foothill_session_destroy(session);
}

/* Joins one-byte tensors. */
static void concatenate(char *result, char *const *pieces, int count, aclrtStream stream)
{
    const aclTensor **members = calloc((size_t)count, sizeof(aclTensor *));
    for (int i = 0; i < count; i++)
        members[i] = new_vector(ACL_INT8, 1, pieces[i]);
    aclTensorList *list = aclCreateTensorList(members, (uint64_t)count);
    aclTensor *out = new_vector(ACL_INT8, count, result);
    uint64_t size;
    aclOpExecutor *executor;
    assert_ok(aclnnCatGetWorkspaceSize(list, 0, out, &size, &executor));
    assert_ok(aclnnCat(NULL, 0, executor, stream));
    assert_ok(aclrtSynchronizeStream(stream));
    assert_ok(aclDestroyTensorList(list));
    assert_ok(aclDestroyTensor(out));
    free(members);
}

static void many_blocks_are_found_and_freed(void)
{
    static char *blocks[MANY];
    static char expected[MANY];
    aclrtStream stream = start_device();
    char *result = device_bytes(MANY, 0);
    size_t available = free_memory();
    for (int i = 0; i < MANY; i++)
        blocks[i] = device_bytes(1, expected[i] = (char)(i % 101));
    for (int round = 0; round < 2; round++) {
        concatenate(result, blocks, MANY, stream);
        assert_device_equal(result, expected, MANY);
    }

    /* A block that was just found must be gone once it is freed. */
    for (int i = 0; i < MANY; i++) {
        char *block = blocks[(size_t)i * 7919 % MANY];
        assert_ok(aclrtMemset(block, 1, 0, 1));
        assert_ok(aclrtFree(block));
        aclrtPtrAttributes attributes;
        assert_ok(aclrtPointerGetAttributes(block, &attributes));
        assert_int_equal(attributes.location.type, ACL_MEM_LOCATION_TYPE_UNREGISTERED);
    }
    assert_int_equal(free_memory(), available);
}

static void a_list_may_hold_one_tensor_many_times(void)
{
    static char *pieces[3 * MANY];
    aclrtStream stream = start_device();
    char *result = device_bytes(COUNT_OF(pieces), 0);
    char *piece = device_bytes(1, 7);
    for (size_t i = 0; i < COUNT_OF(pieces); i++)
        pieces[i] = piece;
    concatenate(result, pieces, COUNT_OF(pieces), stream);
    assert_device_filled(result, 7, COUNT_OF(pieces));
}

/* Under a sanitizer these would be slow, and freed memory would be held back. */
#if !SANITIZED

static void events_run_out_and_come_back(void)
{
    start_device();
    aclrtEvent event = NULL;
    for (int i = 0; i < MAX_EVENTS; i++)
        event = new_event();
    aclrtEvent refused;
    assert_fails(aclrtCreateEvent(&refused), ACL_ERROR_RT_NO_EVENT_RESOURCE, "1048576 events");
    assert_ok(aclrtDestroyEvent(event));
    new_event();
}

/* Replays and event records count towards a stream's 65,536 tasks, as operators do. */
static void a_producer_of_replays_stays_near_its_stream(void)
{
    enum { SIZE = 32 * KIB, MOST_AHEAD = 65536, REPLAYS = MOST_AHEAD + 2000 };
    aclrtStream stream = start_device();
    char *block = device_bytes(SIZE, 0);
    aclmdlRI model;
    assert_ok(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    assert_ok(aclrtMemsetAsync(block, SIZE, 1, SIZE, stream));
    assert_ok(aclmdlRICaptureEnd(stream, &model));

    /* All but the last are queued behind the gate, where they cannot make progress. */
    aclrtEvent early = new_event();
    aclrtEvent gate = close_gate(stream);
    for (int i = 0; i < REPLAYS; i++) {
        assert_ok(aclmdlRIExecuteAsync(model, stream));
        if (i == REPLAYS - MOST_AHEAD - 2)
            assert_ok(aclrtRecordEvent(early, stream));
    }
    open_gate(gate);
    assert_ok(aclmdlRIExecuteAsync(model, stream));
    aclrtEventStatus status;
    assert_ok(aclrtQueryEvent(early, &status));
    assert_int_equal(status, ACL_EVENT_STATUS_COMPLETE);
}

static size_t resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "re");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    return strtoul(strchr(line, ' '), NULL, 10) * (size_t)getpagesize();
}

/* Twenty calls, of every kind that makes and destroys something. */
static void make_twenty_calls(aclrtStream stream, aclrtStream other)
{
    static atomic_int callbacks;
    char *block = device_bytes(64, 0);
    aclrtEvent event = new_event();
    aclmdlRI model;
    assert_ok(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    launch_convert(block, ACL_INT32, block + 32, ACL_INT8, 8, stream);
    assert_ok(aclmdlRICaptureEnd(stream, &model));
    assert_ok(aclmdlRIExecuteAsync(model, stream));
    assert_ok(aclmdlRIDestroy(model));
    assert_ok(aclrtRecordEvent(event, stream));
    assert_ok(aclrtStreamWaitEvent(other, event));
    assert_ok(aclrtMemcpyAsync(block, 8, "pageable", 8, ACL_MEMCPY_HOST_TO_DEVICE, other));
    if (random_below(100) == 0)
        assert_ok(aclrtLaunchHostFunc(other, count_call, &callbacks));
    assert_ok(aclrtDestroyEvent(event));
    assert_ok(aclrtFree(block));
    assert_ok(aclrtSynchronizeStream(other));
}

static void many_calls_leave_memory_flat(void)
{
    long calls = getenv("FOOTHILL_TEST_FULL") ? 10000000 : 400000;
    aclrtStream stream = start_device();
    aclrtStream other = new_stream();
    for (int i = 0; i < 1000; i++)
        make_twenty_calls(stream, other);
    size_t heap = mallinfo2().uordblks;
    size_t resident = resident_bytes();
    for (long made = 0; made < calls; made += 20)
        make_twenty_calls(stream, other);
    /* The smallest leak, of 32 bytes a round, would be ten times the first allowance. */
    assert_in_range(mallinfo2().uordblks, 0, heap + 64 * KIB);
    assert_in_range(resident_bytes(), 0, resident + 4 * MIB);
}

#endif

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(long_lists_are_refused),          TEST(a_larger_graph_is_refused_unread),
        TEST(many_blocks_are_found_and_freed), TEST(a_list_may_hold_one_tensor_many_times),
#if !SANITIZED
        TEST(events_run_out_and_come_back),    TEST(a_producer_of_replays_stays_near_its_stream),
        TEST(many_calls_leave_memory_flat),
#endif
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
