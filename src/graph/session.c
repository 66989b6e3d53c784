/* Start-up, sessions, and the calls on their graphs. */
#include <stdlib.h>
#include <string.h>

#include "acl/acl_rt.h"
#include "base/sync.h"
#include "graph/program.h"
#include "runtime/api.h"
#include "runtime/device.h"

struct entry {
    uint32_t id;
    bool optimize;
    struct graph graph;
    struct program *program; /* null until it has compiled */
    struct entry *next;
};

struct foothill_session {
    pthread_mutex_t mutex;
    uint64_t id;
    bool optimize;
    struct entry *entries;
    struct variables variables;
};

static atomic_bool initialised;
static atomic_bool optimize_by_default;

/* The vendor's other options choose among compilers, kernels and precisions that we do not have. */
static aclError read_options(const char *const *options, bool *optimize)
{
    for (; options && options[0] && options[1]; options += 2) {
        const char *value = options[1];
        if (strcmp(options[0], "ge.exec.deviceId") == 0) {
            char *end;
            long id = strtol(value, &end, 10);
            aclError status = device_check_id("ge.exec.deviceId", *end || !*value ? -1 : id);
            if (status)
                return status;
        } else if (strcmp(options[0], "foothill.optimize") == 0) {
            if (strcmp(value, "0") != 0 && strcmp(value, "1") != 0)
                return fail(ACL_ERROR_INVALID_PARAM,
                            "foothill.optimize is \"%s\", but must be 0 or 1", value);
            *optimize = value[0] == '1';
        }
    }
    return ACL_SUCCESS;
}

int foothill_initialize(const char *const *options)
{
    bool optimize = true;
    aclError status = api_enter("GEInitialize");
    if (!status)
        status = read_options(options, &optimize);
    if (!status) {
        optimize_by_default = optimize;
        initialised = true;
    }
    return status;
}

int foothill_finalize(void)
{
    aclError status = api_enter("GEFinalize");
    if (!status)
        initialised = false;
    return status;
}

/* ---- Sessions ---- */

static aclError enter_library(const char *function)
{
    aclError status = api_enter(function);
    if (status || initialised)
        return status;
    return fail(ACL_ERROR_UNINITIALIZE, "GEInitialize has not been called, or GEFinalize has");
}

foothill_session *foothill_session_create(const char *const *options)
{
    static _Atomic uint64_t sessions_made;
    if (enter_library("Session"))
        return NULL;
    bool optimize = optimize_by_default;
    if (read_options(options, &optimize))
        return NULL;
    foothill_session *session = malloc(sizeof *session);
    if (!session) {
        fail_host_memory();
        return NULL;
    }
    *session = (foothill_session){PTHREAD_MUTEX_INITIALIZER, sessions_made++, optimize};
    host_blocks_keep_spare(true);
    return session;
}

static void remove_entry(struct entry **link)
{
    struct entry *entry = *link;
    *link = entry->next;
    program_free(entry->program);
    graph_free(&entry->graph);
    free(entry);
}

/* Every run has ended before its call returns, so there is nothing to wait for. */
void foothill_session_destroy(foothill_session *session)
{
    if (!session || !api_is_usable())
        return;
    while (session->entries)
        remove_entry(&session->entries);
    variables_free(&session->variables);
    host_blocks_keep_spare(false);
    pthread_mutex_destroy(&session->mutex);
    free(session);
}

uint64_t foothill_session_id(const foothill_session *session) { return session ? session->id : 0; }

/* Takes the session's lock on success. */
static aclError enter(const char *function, foothill_session *session)
{
    aclError status = enter_library(function);
    if (status)
        return status;
    if (!session) {
        fail(ACL_ERROR_INVALID_PARAM, "the session could not be created");
        return ACL_ERROR_INVALID_PARAM;
    }
    lock(&session->mutex);
    return ACL_SUCCESS;
}

/* The subject may be a node's label, which does not outlive its program. */
static aclError leave(const char *function, foothill_session *session, aclError status)
{
    error_set_subject(function);
    unlock(&session->mutex);
    return status;
}

static struct entry **link_to(foothill_session *session, uint32_t id)
{
    struct entry **link = &session->entries;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

static aclError enter_graph(const char *function, foothill_session *session, uint32_t id,
                            struct entry **entry)
{
    aclError status = enter(function, session);
    if (status)
        return status;
    *entry = *link_to(session, id);
    if (*entry)
        return ACL_SUCCESS;
    fail(ACL_ERROR_INVALID_PARAM, "the session has no graph %u", id);
    return leave(function, session, ACL_ERROR_INVALID_PARAM);
}

/* ---- Graphs ---- */

static aclError add_entry(foothill_session *session, uint32_t id, const foothill_graph *graph,
                          const char *const *options)
{
    if (*link_to(session, id)) {
        log_line(LOG_WARNING, "AddGraph: the session already has a graph %u, and keeps it", id);
        return ACL_SUCCESS;
    }
    if (graph->node_count == 0)
        return fail(ACL_ERROR_INVALID_PARAM, "graph %s has no nodes; SetInputs gathers them",
                    graph->name);
    struct entry made = {id, session->optimize, .next = session->entries};
    aclError status = read_options(options, &made.optimize);
    if (!status)
        status = graph_copy(&made.graph, graph);
    if (status)
        return status;
    struct entry *entry = malloc(sizeof *entry);
    if (!entry) {
        graph_free(&made.graph);
        return fail_host_memory();
    }
    *entry = made;
    session->entries = entry;
    return ACL_SUCCESS;
}

int foothill_session_add(foothill_session *session, uint32_t id, const foothill_graph *graph,
                         const char *const *options)
{
    aclError status = enter("AddGraph", session);
    return status ? status : leave("AddGraph", session, add_entry(session, id, graph, options));
}

int foothill_session_remove(foothill_session *session, uint32_t id)
{
    struct entry *entry;
    aclError status = enter_graph("RemoveGraph", session, id, &entry);
    if (status)
        return status;
    remove_entry(link_to(session, id));
    return leave("RemoveGraph", session, ACL_SUCCESS);
}

static aclError compile(foothill_session *session, struct entry *entry,
                        const foothill_tensor *inputs, size_t count)
{
    if (entry->program)
        return ACL_SUCCESS;
    return program_new(&entry->program, &entry->graph, entry->optimize, &session->variables, inputs,
                       count);
}

int foothill_session_compile(foothill_session *session, uint32_t id, const foothill_tensor *inputs,
                             size_t input_count)
{
    struct entry *entry;
    aclError status = enter_graph("CompileGraph", session, id, &entry);
    if (status)
        return status;
    status = compile(session, entry, inputs, input_count);
    if (!status)
        status = program_prepare(entry->program, inputs, input_count);
    return leave("CompileGraph", session, status);
}

int foothill_session_summary(foothill_session *session, uint32_t id, foothill_summary *summary)
{
    struct entry *entry;
    aclError status = enter_graph(__func__, session, id, &entry);
    if (status)
        return status;
    *summary = entry->program ? entry->program->summary : (foothill_summary){0};
    return leave(__func__, session, ACL_SUCCESS);
}

/* ---- Runs ---- */

struct results {
    struct datum *items;
    size_t count;
};

static aclError run(const char *function, foothill_session *session, uint32_t id,
                    const foothill_tensor *inputs, size_t count, struct results *results)
{
    struct entry *entry;
    *results = (struct results){0};
    aclError status = enter_graph(function, session, id, &entry);
    if (status)
        return status;
    status = compile(session, entry, inputs, count);
    if (!status) {
        results->items = calloc((size_t)entry->graph.output_count + 1, sizeof *results->items);
        status = results->items ? program_run(entry->program, inputs, count, results->items)
                                : fail_host_memory();
    }
    results->count = status || !results->items ? 0 : (size_t)entry->graph.output_count;
    return leave(function, session, status);
}

static void deliver(const struct datum *datum, foothill_receiver receive, void *context)
{
    foothill_tensor tensor = {.data = datum->data, type_bytes(&datum->type), datum->block};
    write_desc(&tensor.desc, datum);
    tensor.desc.size = (int64_t)tensor.bytes;
    receive(&tensor, context);
}

int foothill_session_run(foothill_session *session, uint32_t id, const foothill_tensor *inputs,
                         size_t input_count, foothill_receiver receive, void *context)
{
    struct results results;
    aclError status = run("RunGraph", session, id, inputs, input_count, &results);
    for (size_t i = 0; i < results.count; i++)
        deliver(&results.items[i], receive, context);
    free(results.items);
    return status;
}

int foothill_session_variable(foothill_session *session, const char *name,
                              foothill_receiver receive, void *context)
{
    aclError status = enter("GetVariables", session);
    if (status)
        return status;
    const struct variable *variable = variables_find(&session->variables, name, false);
    if (!variable || !variable->has_value)
        return leave("GetVariables", session,
                     fail(ACL_ERROR_INVALID_PARAM, "no graph has assigned a variable %s", name));
    struct datum copy = datum_share(&variable->value);
    status = leave("GetVariables", session, datum_make_private(&copy));
    if (status)
        datum_release(&copy);
    else
        deliver(&copy, receive, context);
    return status;
}

void foothill_tensor_release(void *owner)
{
    if (api_is_usable())
        host_block_release(owner);
}

/* ---- Runs on device memory, through copies that the runtime checks ---- */

static aclError fetch(foothill_tensor *copy, const foothill_tensor *tensor)
{
    *copy = (foothill_tensor){tensor->desc, .bytes = tensor->data ? tensor->bytes : 0};
    if (copy->bytes == 0)
        return ACL_SUCCESS;
    aclError status =
        host_block_new((struct host_block **)&copy->owner, (char **)&copy->data, copy->bytes);
    if (status)
        return status;
    return aclrtMemcpy(copy->data, copy->bytes, tensor->data, copy->bytes, ACL_MEMCPY_DEFAULT);
}

static aclError store(foothill_tensor *outputs, size_t count, const struct results *results)
{
    if (count != results->count)
        return fail(ACL_ERROR_INVALID_PARAM, "%zu outputs are given, but the graph has %zu", count,
                    results->count);
    for (size_t i = 0; i < count; i++)
        if (outputs[i].bytes < type_bytes(&results->items[i].type))
            return fail(ACL_ERROR_INVALID_PARAM, "output %zu has %zu bytes, but its result is %s",
                        i, outputs[i].bytes, type_text(&results->items[i].type).chars);
    aclError status = ACL_SUCCESS;
    for (size_t i = 0; i < count && !status; i++) {
        const struct datum *result = &results->items[i];
        write_desc(&outputs[i].desc, result);
        if (result->data)
            status = aclrtMemcpy(outputs[i].data, outputs[i].bytes, result->data,
                                 type_bytes(&result->type), ACL_MEMCPY_DEFAULT);
    }
    return status;
}

int foothill_session_run_on_stream(foothill_session *session, uint32_t id, void *stream,
                                   const foothill_tensor *inputs, size_t input_count,
                                   foothill_tensor *outputs, size_t output_count)
{
    aclError status = aclrtSynchronizeStream(stream);
    if (status)
        return status;
    foothill_tensor *copies = calloc(input_count + 1, sizeof *copies);
    if (!copies)
        return fail_host_memory();
    for (size_t i = 0; i < input_count && !status; i++)
        status = fetch(&copies[i], &inputs[i]);

    struct results results = {0};
    if (!status)
        status = run("RunGraphWithStreamAsync", session, id, copies, input_count, &results);
    if (!status)
        status = store(outputs, output_count, &results);
    for (size_t i = 0; i < results.count; i++)
        datum_release(&results.items[i]);
    for (size_t i = 0; i < input_count; i++)
        host_block_release(copies[i].owner);
    free(results.items);
    free(copies);
    return status;
}
