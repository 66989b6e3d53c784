/* The graph engine under the sanitizers: huge graphs, random ones, and several threads. */
#include <math.h>

#include "ge/foothill_session.h"
#include "support.h"

enum { MOST_NODES = 100001 };

struct builder {
    foothill_session *session;
    foothill_node *nodes[MOST_NODES];
    size_t count;
};

static struct builder *start_graph(void)
{
    struct builder *b = calloc(1, sizeof *b);
    assert_ok(foothill_graph_initialize(NULL));
    b->session = foothill_session_create(NULL);
    assert_non_null(b->session);
    return b;
}

static void end_graph(struct builder *b)
{
    foothill_session_destroy(b->session);
    free(b);
}

static foothill_desc described(int type, int rank, const int64_t *shape)
{
    foothill_desc desc = {type, ACL_FORMAT_ND, true, true, {rank}};
    for (int dim = 0; dim < rank; dim++)
        desc.shape.dims[dim] = shape[dim];
    return desc;
}

static foothill_node *unary(const char *type, foothill_node *source)
{
    foothill_node *node = foothill_node_create(NULL, type, true);
    assert_ok(foothill_node_connect(node, NULL, 0, source, NULL, FOOTHILL_ONLY_OUTPUT));
    return node;
}

static void collect(foothill_node *node, void *context)
{
    struct builder *b = context;
    b->nodes[b->count++] = node;
}

static int add_graph(struct builder *b, uint32_t id, foothill_node *start, foothill_node *output)
{
    b->count = 0;
    assert_ok(foothill_node_gather(&start, 1, collect, b));
    foothill_graph graph = {"graph", b->nodes, b->count, &(foothill_endpoint){output, 0}, 1};
    return foothill_session_add(b->session, id, &graph, NULL);
}

/* Reads every byte, and keeps the first four. */
static void receive(const foothill_tensor *tensor, void *first)
{
    for (size_t i = tensor->bytes; i-- > 0;)
        ((char *)first)[i % sizeof(float)] = ((const char *)tensor->data)[i];
    foothill_tensor_release(tensor->owner);
}

static float run_on(struct builder *b, float value)
{
    foothill_tensor input = {described(ACL_FLOAT, 1, INTS(2)), (float[]){value, 0}, 8};
    float result = 0;
    assert_ok(foothill_session_run(b->session, 0, &input, 1, receive, &result));
    return result;
}

/* Only the edges keep the nodes in between alive. */
static struct builder *negations(int count)
{
    struct builder *b = start_graph();
    foothill_node *data = foothill_node_create("x", "Data", true);
    foothill_node *last = data;
    foothill_node_retain(last);
    for (int i = 0; i < count; i++) {
        foothill_node *next = unary("Neg", last);
        foothill_node_release(last);
        last = next;
    }
    assert_ok(add_graph(b, 0, data, last));
    foothill_node_release(data);
    foothill_node_release(last);
    return b;
}

/* Recursion would overflow the stack, and quadratic work would outlast the watchdog. */
static void a_huge_graph_is_built_run_and_destroyed(void)
{
    const int count = SANITIZED ? 2000 : MOST_NODES - 1;
    struct builder *b = negations(count);
    assert_true(run_on(b, 3) == 3);
    foothill_summary summary;
    assert_ok(foothill_session_summary(b->session, 0, &summary));
    assert_int_equal(summary.nodes, count + 1);
    assert_true(summary.steps <= count / 30);
    assert_true(summary.workspace_bytes <= 256);
    end_graph(b);
}

static void *run_often(void *b)
{
    for (int i = 0; i < 50; i++)
        assert_true(run_on(b, (float)i) == (float)-i);
    return NULL;
}

static void threads_share_a_session(void)
{
    struct builder *b = negations(3);
    pthread_t other = start_thread(run_often, b);
    run_often(b);
    pthread_join(other, NULL);
    end_graph(b);
}

static void a_run_on_a_stream_follows_its_earlier_work(void)
{
    aclrtStream stream = start_device();
    struct builder *b = negations(1);
    foothill_tensor input = {described(ACL_INT8, 1, INTS(4)), device_bytes(4, 0), 4};
    foothill_tensor output = {.data = device_bytes(4, 0), 3};
    assert_ok(aclrtMemsetAsync(input.data, 4, 5, 4, stream));
    assert_fails(foothill_session_run_on_stream(b->session, 0, stream, &input, 1, &output, 1),
                 ACL_ERROR_INVALID_PARAM, "output 0 has 3 bytes");
    output.bytes = 4;
    assert_ok(foothill_session_run_on_stream(b->session, 0, stream, &input, 1, &output, 1));
    assert_int_equal(output.desc.type, ACL_INT8);
    assert_device_filled(output.data, -5, 4);
    end_graph(b);
}

static void a_session_needs_the_library_initialised(void)
{
    assert_null(foothill_session_create(NULL));
    assert_non_null(strstr(foothill_last_error(), "GEInitialize has not been called"));
    assert_fails(foothill_graph_initialize((const char *[]){"ge.exec.deviceId", "9", NULL}),
                 ACL_ERROR_RT_INVALID_DEVICEID, "ge.exec.deviceId");
    struct builder *b = negations(1);
    assert_int_equal(foothill_session_id(b->session), 0);
    assert_fails(foothill_session_variable(b->session, "v", receive, NULL), ACL_ERROR_INVALID_PARAM,
                 "variable v");
    assert_fails(foothill_session_remove(b->session, 7), ACL_ERROR_INVALID_PARAM, "no graph 7");
    assert_ok(foothill_graph_finalize());
    assert_fails(foothill_session_compile(b->session, 0, NULL, 0), ACL_ERROR_UNINITIALIZE, "GEF");
    assert_fails(foothill_report_error("Layer", "text"), ACL_ERROR_GE_FAILURE, "Layer: text");
    end_graph(b);
}

/* ---- Random graphs, most of them wrong ---- */

enum { MOST_FUZZED = 8, INPUT_BYTES = 4 * KIB };

struct random_tensor {
    foothill_tensor_head head;
    int64_t data[INPUT_BYTES / sizeof(int64_t)];
};

#define ONE_OF(...) (INTS(__VA_ARGS__)[random_below(COUNT_OF(INTS(__VA_ARGS__)))])

static int64_t random_number(void)
{
    return random_below(12) ? ONE_OF(0, 1, 1, 1, 2, 2, -1)
                            : ONE_OF(-2, 3, 27, INT32_MAX, 1LL << 47, INT64_MAX, INT64_MIN);
}

static foothill_desc random_desc(int64_t usual_type)
{
    int64_t type =
        random_below(4) ? usual_type : ONE_OF(0, 1, 2, 3, 4, 9, 9, 12, 13, 16, 27, 30, 33);
    int64_t shape[9];
    int rank = (int)ONE_OF(0, 1, 1, 1, 1, 2, 2, 2, 3, 4, 4, random_below(10));
    for (int dim = 0; dim < rank; dim++)
        shape[dim] = random_below(60) ? ONE_OF(2, 2, 2, 2, 2, 2, 1, 1, 4, 0) : random_number();
    foothill_desc desc = described((int)type, rank, shape);
    desc.format = (int)(random_below(10) ? ACL_FORMAT_ND : ONE_OF(0, 1, 3, 16, 30, 99));
    return desc;
}

/* Values stay small, so that a shape made of them does not need much memory. */
static void fill_tensor(struct random_tensor *tensor, int64_t usual_type)
{
    tensor->head = (foothill_tensor_head){random_desc(usual_type), INPUT_BYTES};
    memset(tensor->data, 0, sizeof tensor->data);
    bool narrow = tensor->head.desc.type == ACL_INT32;
    for (size_t i = 0; i < 16; i++) {
        int64_t value =
            random_below(50) ? ONE_OF(0, 0, 1, 1, 2, 2, -1) : ONE_OF(INT64_MAX, INT64_MIN);
        if (tensor->head.desc.type == ACL_FLOAT)
            ((float *)tensor->data)[i] = (float)random_below(9) / 4 - 1;
        else if (narrow)
            ((int32_t *)tensor->data)[i] = (int32_t)value;
        else
            tensor->data[i] = value;
    }
}

static void set_random_attributes(foothill_node *node)
{
    static const char *const numbers[] = {"index",        "axis",          "quant_axis", "dst_type",
                                          "num_groups",   "groups",        "keep_dims",  "adj_x1",
                                          "reversed_box", "col_block_size"};
    static const char *const lists[] = {"axes", "axis", "strides", "pads", "dilations"};
    const char *type = foothill_node_type(node);
    bool slides = strncmp(type, "Conv", 4) == 0;
    int64_t values[6];
    for (size_t i = 0; i < COUNT_OF(numbers) + COUNT_OF(lists); i++) {
        bool is_list = i >= COUNT_OF(numbers);
        const char *name = is_list ? lists[i - COUNT_OF(numbers)] : numbers[i];
        const foothill_attribute *known = foothill_node_attribute(node, name);
        if (known ? known->is_list != is_list || random_below(2) : random_below(2) && !slides)
            continue;
        int64_t count = !is_list ? 1 : slides ? ONE_OF(4, 4, 4, 5, 6) : random_below(3);
        for (int j = 0; j < count; j++)
            values[j] = slides && random_below(12) ? 1 : random_number();
        foothill_attribute it = {name, FOOTHILL_INT, is_list, count, (size_t)count * 8, values};
        assert_ok(foothill_node_set_attribute(node, &it, !known));
    }
    static const float reals[] = {0.5F, 0.5F, 0.5F, 0, -1, INFINITY, NAN};
    const float *real = &reals[random_below(COUNT_OF(reals))];
    foothill_attribute value = {"value", FOOTHILL_FLOAT, false, 1, sizeof *real, real};
    foothill_attribute reduce = {"reduce", FOOTHILL_STRING, false, 1, 7, "update"};
    assert_ok(foothill_node_set_attribute(node, &value, true));
    assert_ok(foothill_node_set_attribute(node, &reduce, true));
}

static foothill_node *random_source(int64_t usual_type)
{
    static struct random_tensor constant;
    const char *type = random_below(3) ? "Const" : random_below(9) ? "Data" : "Variable";
    foothill_node *node = foothill_node_create(random_below(2) ? "shared" : NULL, type, true);
    fill_tensor(&constant, usual_type);
    foothill_attribute value = {"value", FOOTHILL_TENSOR, false, 1, sizeof constant, &constant};
    if (type[0] == 'C')
        assert_ok(foothill_node_set_attribute(node, &value, false));
    else if (random_below(4) == 0)
        assert_ok(foothill_node_set_desc(node, FOOTHILL_OUTPUT, 0, &constant.head.desc));
    return node;
}

static void wire_randomly(foothill_node *node, foothill_node **others, int count,
                          int64_t usual_type)
{
    foothill_node *source = NULL;
    for (int input = 0; input < foothill_node_port_count(node, FOOTHILL_INPUT); input++) {
        int32_t output = 0;
        if (!source || random_below(2))
            source = count > 0 && random_below(2) ? others[random_below(count)] : NULL;
        foothill_node *fresh = source ? NULL : random_source(usual_type);
        source = source ? source : fresh;
        if (random_below(100) > 0)
            foothill_node_connect(node, NULL, input, source, NULL, random_below(30) ? 0 : 1);
        source = foothill_node_source(node, input, &output);
        foothill_node_release(fresh);
    }
}

static void spoil(foothill_node *node, foothill_node *other)
{
    foothill_desc desc = random_desc(ACL_FLOAT);
    switch (random_below(40)) {
    case 0: foothill_node_connect(other, NULL, 0, node, NULL, 0); break;
    case 1: foothill_node_add_control(node, other); break;
    case 2: foothill_node_disconnect(node, other); break;
    case 3: foothill_node_set_desc(node, (foothill_side)random_below(2), 0, &desc); break;
    case 4: foothill_node_infer(node); break;
    case 5: foothill_node_verify(node); break;
    case 6: foothill_node_connect(node, "none", 0, other, NULL, 0); break;
    case 7:
        foothill_node_add_port(node, FOOTHILL_INPUT, foothill_node_name(other));
        foothill_node_connect(
            node, NULL, foothill_node_find_port(node, FOOTHILL_INPUT, foothill_node_name(other)),
            other, NULL, 0);
        break;
    default: foothill_node_get_desc(node, FOOTHILL_INPUT, (int32_t)random_below(3), &desc);
    }
}

static void keep(const foothill_tensor *tensor, void *kept) { *(foothill_tensor *)kept = *tensor; }

/* Fused steps may round floats differently. */
static void assert_same_result(const foothill_tensor *a, const foothill_tensor *b)
{
    assert_int_equal(a->desc.type, b->desc.type);
    assert_int_equal(a->desc.shape.rank, b->desc.shape.rank);
    for (int dim = 0; dim < a->desc.shape.rank; dim++)
        assert_int_equal(a->desc.shape.dims[dim], b->desc.shape.dims[dim]);
    if (a->desc.type == ACL_INT32 || a->desc.type == ACL_INT64 || a->desc.type == ACL_BOOL)
        assert_memory_equal(a->data, b->data, a->bytes);
    for (size_t i = 0; a->desc.type == ACL_FLOAT && i < a->bytes / sizeof(float); i++) {
        float x = ((const float *)a->data)[i];
        float y = ((const float *)b->data)[i];
        assert_true(x == y || (isnan(x) && isnan(y)) || fabsf(x - y) <= 1e-4F * (1 + fabsf(x)));
    }
}

/* Returns whether the optimised graph gave a result. */
static bool run_both(foothill_session *optimised, foothill_session *literal,
                     const foothill_tensor *inputs)
{
    foothill_tensor results[2] = {0};
    bool ran = !foothill_session_run(optimised, 0, inputs, MOST_FUZZED, keep, &results[0]);
    if (!ran)
        assert_non_null(strstr(foothill_last_error(), "node "));
    if (!foothill_session_run(literal, 0, inputs, MOST_FUZZED, keep, &results[1]) && ran)
        assert_same_result(&results[0], &results[1]);
    foothill_tensor_release(results[0].owner);
    foothill_tensor_release(results[1].owner);
    return ran;
}

/* Returns whether it gave a result. */
static bool try_random_graph(struct builder *b, foothill_session *literal, size_t types)
{
    int64_t usual_type = ONE_OF(ACL_FLOAT, ACL_FLOAT, ACL_FLOAT16, ACL_INT32, ACL_INT64);
    foothill_node *nodes[MOST_FUZZED];
    int count = (int)ONE_OF(1, 1, 1, 2, 3, MOST_FUZZED);
    for (int i = 0; i < count; i++) {
        const char *type = foothill_built_in_type((size_t)random_below((int64_t)types + 1));
        nodes[i] = foothill_node_create(NULL, type, true);
        set_random_attributes(nodes[i]);
        wire_randomly(nodes[i], nodes, i, usual_type);
        spoil(nodes[i], nodes[random_below(i + 1)]);
    }
    assert_ok(add_graph(b, 0, nodes[count - 1], nodes[count - 1]));
    foothill_graph graph = {"g", b->nodes, b->count, &(foothill_endpoint){nodes[count - 1]}, 1};
    assert_ok(foothill_session_add(literal, 0, &graph, NULL));
    if (random_below(50) == 0)
        assert_ok(foothill_graph_dump(&graph, "/dev/null"));
    for (int i = 0; i < count; i++)
        foothill_node_release(nodes[i]);

    static struct random_tensor fed[MOST_FUZZED];
    foothill_tensor inputs[MOST_FUZZED];
    if (random_below(4) == 0)
        foothill_session_compile(b->session, 0, NULL, 0);
    bool ran = false;
    for (int run = 0; run < 2; run++) {
        for (int i = 0; i < MOST_FUZZED; i++) {
            fill_tensor(&fed[i], usual_type);
            inputs[i] = (foothill_tensor){fed[i].head.desc, fed[i].data, INPUT_BYTES};
        }
        ran = run_both(b->session, literal, inputs);
    }
    assert_ok(foothill_session_remove(b->session, 0));
    assert_ok(foothill_session_remove(literal, 0));
    return ran;
}

static void a_random_graph_gives_a_result_or_names_a_node(void)
{
    const char *seed = getenv("FOOTHILL_TEST_SEED");
    random_seed(seed ? strtoull(seed, NULL, 10) : 1);
    struct builder *b = start_graph();
    foothill_session *literal =
        foothill_session_create((const char *[]){"foothill.optimize", "0", NULL});
    size_t types = 0;
    while (foothill_built_in_type(types))
        types++;
    int graphs = getenv("FOOTHILL_TEST_FULL") ? 30000 : 600;
    int results = 0;
    for (int i = 0; i < graphs; i++)
        results += try_random_graph(b, literal, types);
    assert_in_range(results, graphs / 20, graphs - graphs / 20);
    foothill_session_destroy(literal);
    end_graph(b);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_huge_graph_is_built_run_and_destroyed),
        TEST(threads_share_a_session),
        TEST(a_run_on_a_stream_follows_its_earlier_work),
        TEST(a_session_needs_the_library_initialised),
        TEST(a_random_graph_gives_a_result_or_names_a_node),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
