/* Fails each of the library's allocations in turn. The call must return an error that says so,
 * nothing may leak, and the same scenario must work afterwards. fuzz_operators does this to each
 * operator's plan. */
#include <limits.h>

#include "acl/acl_op_compiler.h"
#include "aclnnop/aclnn_cat.h"
#include "exhaust.h"
#include "foothill/host.h"
#include "ge/foothill_session.h"

static aclrtStream stream, other;
static char *block;

/* Looks at the block without the library, which may be unable to copy. */
static void expect_bytes(const void *bytes, int value, size_t size)
{
    for (size_t i = 0; i < size && !failed; i++)
        assert_int_equal(((const char *)bytes)[i], value);
}

static void use_memory(void)
{
    static char own[64];
    size_t available = free_memory();
    void *small = NULL, *large = NULL, *pinned = NULL;
    ok(aclrtMalloc(&small, 64, ACL_MEM_MALLOC_HUGE_FIRST));
    ok(aclrtMalloc(&large, 2 * MIB, ACL_MEM_MALLOC_HUGE_FIRST));
    ok(aclrtMallocHost(&pinned, 64));
    if (ok(aclrtHostRegisterV2(own, sizeof own, 0)))
        assert_ok(aclrtHostUnregister(own));
    if (!failed) {
        memset(own, 5, sizeof own);
        aclrtMemcpyKind any = ACL_MEMCPY_DEFAULT;
        ok(aclrtMemsetAsync(large, 2 * MIB, 1, 2 * MIB, stream));
        ok(aclrtMemcpyAsync(large, 64, own, 64, any, stream));
        ok(aclrtMemcpy2dAsync(small, 8, large, 8, 8, 8, any, stream));
        ok(aclrtSynchronizeStream(stream));
        ok(aclrtMemcpy(pinned, 64, small, 64, any));
        expect_bytes(pinned, 5, 64);
    }
    assert_ok(small ? aclrtFree(small) : 0);
    assert_ok(large ? aclrtFree(large) : 0);
    assert_ok(pinned ? aclrtFreeHost(pinned) : 0);
    assert_int_equal(free_memory(), available);
}

static void use_virtual_memory(void)
{
    aclrtPhysicalMemProp on_device = {.memAttr = ACL_HBM_MEM_HUGE,
                                      .location = {0, ACL_MEM_LOCATION_TYPE_DEVICE}};
    size_t available = free_memory();
    void *range = NULL;
    aclrtDrvMemHandle physical = NULL;
    bool has_range = ok(aclrtReserveMemAddress(&range, 4 * MIB, 0, NULL, 1));
    bool has_physical = ok(aclrtMallocPhysical(&physical, 2 * MIB, &on_device, 0));
    if (!failed && ok(aclrtMapMem(range, 2 * MIB, 0, physical, 0))) {
        ok(aclrtMemsetAsync(range, 8, 3, 8, stream));
        ok(aclrtSynchronizeStream(stream));
        expect_bytes(range, 3, 8);
        assert_ok(aclrtUnmapMem(range));
    }
    assert_ok(has_physical ? aclrtFreePhysical(physical) : 0);
    assert_ok(has_range ? aclrtReleaseMemAddress(range) : 0);
    assert_int_equal(free_memory(), available);
}

static void use_streams(void)
{
    atomic_int calls = 0;
    aclrtStream own = NULL;
    aclrtEvent event = NULL;
    aclrtContext context = NULL;
    if (ok(aclrtCreateContext(&context, 0)))
        assert_ok(aclrtDestroyContext(context));
    assert_ok(aclrtSetDevice(0));
    bool has_stream = ok(aclrtCreateStream(&own));
    bool has_event = ok(aclrtCreateEvent(&event));
    if (has_stream && has_event) {
        if (ok(aclrtValueWrite(block, 9, 0, own)))
            ok(aclrtValueWait(block, 9, ACL_STREAM_WAIT_VALUE_EQ, stream));
        ok(aclrtRecordEvent(event, own));
        ok(aclrtStreamWaitEvent(stream, event));
        ok(aclrtLaunchHostFunc(stream, count_call, &calls));
        ok(aclrtSynchronizeStream(stream));
        assert_true(failed || calls == 1);
    }
    assert_ok(has_event ? aclrtDestroyEvent(event) : 0);
    assert_ok(has_stream ? aclrtDestroyStream(own) : 0);
}

static aclTensor *bytes_at(void *data, int64_t length)
{
    return made(aclCreateTensor(&length, 1, ACL_INT8, NULL, 0, ACL_FORMAT_ND, NULL, 0, data));
}

/* Repeats the first byte 80 times from `to`. The plan is too large for the stack. */
static void launch_repeat(char *to, char *from, aclrtStream on)
{
    enum { MEMBERS = 80 };
    aclTensor *source = bytes_at(from, 1);
    aclTensor *out = bytes_at(to, MEMBERS);
    const aclTensor *members[MEMBERS];
    for (int i = 0; i < MEMBERS; i++)
        members[i] = source;
    aclTensorList *list = made(aclCreateTensorList(members, MEMBERS));
    uint64_t size;
    aclOpExecutor *executor;
    if (!failed && ok(aclnnCatGetWorkspaceSize(list, 0, out, &size, &executor))) {
        assert_ok(aclSetOutputTensorAddr(executor, 0, out, to));
        ok(aclnnCat(NULL, 0, executor, on));
    }
    assert_ok(list ? aclDestroyTensorList(list) : aclDestroyTensor(source));
    assert_ok(aclDestroyTensor(out));
}

static void use_operators(void)
{
    assert_ok(aclDestroyScalar(made(aclCreateScalar(&(float){1}, ACL_FLOAT))));
    assert_ok(aclDestroyIntArray(made(aclCreateIntArray(INTS(1), 1))));
    aclTensor *tensor = bytes_at(block, 1);
    if (tensor)
        ok(aclInitTensor(tensor, INTS(2), 1, ACL_INT8, NULL, 0, ACL_FORMAT_ND, NULL, 0, block));
    assert_ok(aclDestroyTensor(tensor));

    memset(block, 0, KIB);
    block[0] = 4;
    launch_repeat(block + 128, block, stream);
    ok(aclrtSynchronizeStream(stream));
    expect_bytes(block + 128, 4, 80);
}

static void use_host_memory(void)
{
    char *result = foothill_host_malloc(80);
    assert_ok(foothill_host_begin(NULL));
    if (result) {
        launch_repeat(result, &(char){6}, NULL);
        expect_bytes(result, 6, 80);
    }
    failed |= !result;
    assert_ok(foothill_host_end());
    foothill_host_free(result);
}

static void capture_branches(aclrtEvent event, aclrtTaskGrp *group, atomic_int *calls)
{
    if (ok(aclrtRecordEvent(event, stream)) && ok(aclrtStreamWaitEvent(other, event))) {
        ok(aclrtMemsetAsync(block, 8, 1, 8, other));
        ok(aclrtRecordEvent(event, other));
        ok(aclrtStreamWaitEvent(stream, event));
    }
    if (ok(aclmdlRICaptureTaskGrpBegin(stream))) {
        ok(aclrtMemsetAsync(block + 8, 8, 2, 8, stream));
        ok(aclmdlRICaptureTaskGrpEnd(stream, group));
    }
    ok(aclrtValueWrite(block + 16, 0, 0, stream));
    ok(aclrtLaunchHostFunc(stream, count_call, calls));
}

static void use_capture(void)
{
    static aclrtEvent event;
    event = event ? event : new_event();
    atomic_int calls = 0;
    aclmdlRI model = NULL;
    aclrtTaskGrp group = NULL;
    memset(block, 0, 16);
    if (!ok(aclmdlRICaptureBegin(stream, ACL_MODEL_RI_CAPTURE_MODE_RELAXED)))
        return;
    capture_branches(event, &group, &calls);
    if (!ok(aclmdlRICaptureEnd(stream, &model)))
        return;
    if (group && ok(aclmdlRICaptureTaskUpdateBegin(other, group))) {
        ok(aclrtMemsetAsync(block + 8, 8, 1, 8, other));
        assert_ok(aclmdlRICaptureTaskUpdateEnd(other));
    }
    ok(aclmdlRIExecuteAsync(model, stream));
    ok(aclrtSynchronizeDevice());
    expect_bytes(block, 1, 16);
    assert_ok(aclmdlRIDestroy(model));
}

/* ---- Graphs ---- */

static void receive(const foothill_tensor *tensor, void *result)
{
    memcpy(result, tensor->data, sizeof(float));
    foothill_tensor_release(tensor->owner);
}

struct nodes {
    foothill_node *items[16];
    size_t count;
};

static foothill_node *add_node(struct nodes *nodes, const char *type, foothill_node *first,
                               foothill_node *second)
{
    foothill_node *node =
        made(foothill_node_create(strcmp(type, "Variable") ? NULL : "v", type, true));
    if (node)
        nodes->items[nodes->count++] = node;
    if (first && !failed)
        ok(foothill_node_connect(node, NULL, 0, first, NULL, 0));
    if (second && !failed)
        ok(foothill_node_connect(node, NULL, 1, second, NULL, 0));
    return node;
}

static void ignore(foothill_node *node, void *context) { (void)node, (void)context; }

/* variable = -(x + x) * -(-1), with something to fold, to fuse and to keep. */
static foothill_node *build_graph(struct nodes *nodes, const foothill_desc *desc)
{
    struct {
        foothill_tensor_head head;
        float values[2];
    } ones = {{*desc, 8}, {-1, -1}};
    foothill_node *x = add_node(nodes, "Data", NULL, NULL);
    foothill_node *constant = add_node(nodes, "Const", NULL, NULL);
    foothill_node *negated = add_node(nodes, "Neg", add_node(nodes, "Add", x, x), NULL);
    foothill_node *product =
        add_node(nodes, "Mul", negated, add_node(nodes, "Neg", constant, NULL));
    foothill_node *variable = add_node(nodes, "Variable", NULL, NULL);
    foothill_node *assign = add_node(nodes, "Assign", variable, product);
    foothill_attribute value = {"value", FOOTHILL_TENSOR, false, 1, sizeof ones, &ones};
    if (failed)
        return NULL;
    ok(foothill_node_set_attribute(constant, &value, false));
    ok(foothill_node_set_desc(variable, FOOTHILL_OUTPUT, 0, desc));
    ok(foothill_node_add_control(assign, negated));
    ok(foothill_node_gather(&x, 1, ignore, NULL));
    return assign;
}

static void run_graph(foothill_session *session, const foothill_desc *desc)
{
    foothill_tensor input = {*desc, (float[]){3, 4}, 8};
    float result = 0;
    /* A second run must make up for whatever the first could not. */
    for (int run = 0; run < 2; run++)
        if (ok(foothill_session_run(session, 0, &input, 1, receive, &result)))
            assert_true(result == -6);
    if (ok(foothill_session_variable(session, "v", receive, &result)))
        assert_true(result == -6);
    input.data = memcpy(block, input.data, 8);
    foothill_tensor output = {.data = block + 8, 8};
    ok(foothill_session_run_on_stream(session, 0, stream, &input, 1, &output, 1));
}

static void use_graphs(void)
{
    const foothill_desc desc = {ACL_FLOAT, ACL_FORMAT_ND, true, true, {1, {2}}};
    struct nodes nodes = {0};
    assert_ok(foothill_graph_initialize(NULL));
    foothill_session *session = made(foothill_session_create(NULL));
    foothill_endpoint output = {build_graph(&nodes, &desc)};
    foothill_graph graph = {"graph", nodes.items, nodes.count, &output, 1};
    if (!failed && ok(foothill_graph_dump(&graph, "/dev/null")) &&
        ok(foothill_session_add(session, 0, &graph, NULL)))
        run_graph(session, &desc);
    for (size_t i = 0; i < nodes.count; i++)
        foothill_node_release(nodes.items[i]);
    foothill_session_destroy(session);
}

static void use_single_operators(void)
{
    aclTensorDesc *desc = made(aclCreateTensorDesc(ACL_FLOAT, 1, INTS(1), ACL_FORMAT_ND));
    aclDataBuffer *buffer = made(aclCreateDataBuffer(memcpy(block, &(float){2}, 4), 4));
    aclopAttr *attr = made(aclopCreateAttr());
    if (!failed && ok(aclopSetAttrFloat(attr, "value", 3)))
        ok(aclopExecuteV2("Muls", 1, &desc, &buffer, 1, &desc, &buffer, attr, stream));
    ok(aclrtSynchronizeStream(stream));
    assert_true(failed || *(float *)block == 6);
    aclopDestroyAttr(attr);
    aclDestroyDataBuffer(buffer);
    aclDestroyTensorDesc(desc);
}

/* ---- Drivers ---- */

static void start(void)
{
    stream = start_device();
    other = new_stream();
    block = device_bytes(KIB, 0);
}

static void exhaust_started(void (*scenario)(void))
{
    start();
    exhaust(NULL, scenario);
}

/* For what only a first call allocates. */
static bool first_use(void (*scenario)(void), long successes)
{
    bool refused = run_short(scenario, successes, false);
    run_short(scenario, LONG_MAX, false);
    return refused;
}

static void start_up(void)
{
    atomic_int calls = 0;
    if (!ok(aclrtSetDevice(0)) || !ok(aclrtCreateStream(&stream)))
        return;
    ok(aclrtLaunchHostFunc(stream, count_call, &calls));
    ok(aclrtSynchronizeStream(stream));
    assert_true(failed || calls == 1);
}

static bool first_start_up(long successes)
{
    assert_ok(aclInit(NULL));
    return first_use(start_up, successes);
}

static bool first_single_operator(long successes)
{
    start();
    return first_use(use_single_operators, successes);
}

static void first_calls(void) { exhaust_processes(first_start_up, NULL); }
static void memory_and_copies(void) { exhaust_started(use_memory); }
static void virtual_memory(void) { exhaust_started(use_virtual_memory); }
static void streams_and_events(void) { exhaust_started(use_streams); }
static void descriptors_and_launches(void) { exhaust_started(use_operators); }
static void calls_on_host_memory(void) { exhaust_started(use_host_memory); }
static void capture_and_replay(void) { exhaust_started(use_capture); }
static void graph_sessions(void) { exhaust_started(use_graphs); }
static void single_operators(void) { exhaust_processes(first_single_operator, NULL); }

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(first_calls, "FOOTHILL_THREADS=3"),
        TEST(memory_and_copies),
        TEST(virtual_memory),
        TEST(streams_and_events),
        TEST(descriptors_and_launches),
        TEST(calls_on_host_memory),
        TEST(capture_and_replay),
        TEST(graph_sessions),
        TEST(single_operators),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
