/* Start-up, sessions, and the graphs that they hold. */
#include "graph/session.h"

#include <stdlib.h>
#include <string.h>

#include "graph/handles.h"
#include "observe/observe.h"
#include "runtime/api.h"
#include "runtime/device.h"

enum { MAX_GRAPH_NODES = 1 << 20 };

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
        } else if (strncmp(options[0], "foothill.", strlen("foothill.")) == 0) {
            return fail(ACL_ERROR_INVALID_PARAM,
                        "%s is not an option; Foothill's only one is foothill.optimize",
                        options[0]);
        }
    }
    return ACL_SUCCESS;
}

int foothill_graph_initialize(const char *const *options)
{
    bool optimize = true;
    aclError status = api_enter("GEInitialize");
    if (!status)
        status = read_options(options, &optimize);
    if (!status) {
        optimize_by_default = optimize;
        initialised = true;
        observe_graph_mode(true);
    }
    return status;
}

int foothill_graph_finalize(void)
{
    aclError status = api_enter("GEFinalize");
    if (!status) {
        initialised = false;
        observe_graph_mode(false);
    }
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
    struct session *session = malloc(sizeof *session);
    foothill_session *handle = session ? handle_open(HANDLE_SESSION, session) : NULL;
    if (!handle) {
        free(session);
        fail_host_memory();
        return NULL;
    }
    *session = (struct session){PTHREAD_MUTEX_INITIALIZER, sessions_made++, optimize};
    host_blocks_keep_spare(true);
    return handle;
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
    struct session *it = object_close("~Session", "the session", HANDLE_SESSION, session);
    if (!it)
        return;
    while (it->entries)
        remove_entry(&it->entries);
    variables_free(&it->variables);
    host_blocks_keep_spare(false);
    pthread_mutex_destroy(&it->mutex);
    free(it);
}

uint64_t foothill_session_id(const foothill_session *session)
{
    const struct session *it = handle_get(HANDLE_SESSION, session);
    return it ? it->id : 0;
}

/* ---- Turns ---- */

aclError turn_begin(struct turn *turn, const char *function, const foothill_session *handle)
{
    *turn = (struct turn){function, handle_get(HANDLE_SESSION, handle)};
    aclError status = enter_library(function);
    if (status)
        return status;
    if (!turn->session) {
        fail(ACL_ERROR_INVALID_PARAM, "the session %s",
             handle ? handle_problem(HANDLE_SESSION, handle) : "could not be created");
        return ACL_ERROR_INVALID_PARAM;
    }
    lock(&turn->session->mutex);
    return ACL_SUCCESS;
}

/* The subject may be a node's label, which does not outlive its program. */
aclError turn_end(const struct turn *turn, aclError status)
{
    error_set_subject(turn->function);
    unlock(&turn->session->mutex);
    return status;
}

static struct entry **link_to(struct session *session, uint32_t id)
{
    struct entry **link = &session->entries;
    while (*link && (*link)->id != id)
        link = &(*link)->next;
    return link;
}

aclError turn_begin_with_graph(struct turn *turn, const char *function,
                               const foothill_session *handle, uint32_t id)
{
    aclError status = turn_begin(turn, function, handle);
    if (status)
        return status;
    turn->entry = *link_to(turn->session, id);
    if (turn->entry)
        return ACL_SUCCESS;
    fail(ACL_ERROR_INVALID_PARAM, "the session has no graph %u", id);
    return turn_end(turn, ACL_ERROR_INVALID_PARAM);
}

aclError turn_compile(const struct turn *turn, const foothill_tensor *inputs, size_t count)
{
    struct entry *entry = turn->entry;
    if (entry->program)
        return ACL_SUCCESS;
    return program_new(&entry->program, &entry->graph, entry->optimize, &turn->session->variables,
                       inputs, count);
}

/* ---- Graphs ---- */

static aclError add_entry(struct session *session, uint32_t id, const foothill_graph *graph,
                          const char *const *options)
{
    if (*link_to(session, id)) {
        log_line(LOG_WARNING, "AddGraph: the session already has a graph %u, and keeps it", id);
        return ACL_SUCCESS;
    }
    if (graph->node_count == 0)
        return fail(ACL_ERROR_INVALID_PARAM, "graph %s has no nodes; SetInputs gathers them",
                    graph->name);
    if (graph->node_count > MAX_GRAPH_NODES)
        return fail(ACL_ERROR_INVALID_PARAM, "graph %s has %zu nodes, but the limit is %d",
                    graph->name, graph->node_count, MAX_GRAPH_NODES);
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
    struct turn turn;
    aclError status = turn_begin(&turn, "AddGraph", session);
    return status ? status : turn_end(&turn, add_entry(turn.session, id, graph, options));
}

int foothill_session_remove(foothill_session *session, uint32_t id)
{
    struct turn turn;
    aclError status = turn_begin_with_graph(&turn, "RemoveGraph", session, id);
    if (status)
        return status;
    remove_entry(link_to(turn.session, id));
    return turn_end(&turn, ACL_SUCCESS);
}

int foothill_session_compile(foothill_session *session, uint32_t id, const foothill_tensor *inputs,
                             size_t input_count)
{
    struct turn turn;
    aclError status = turn_begin_with_graph(&turn, "CompileGraph", session, id);
    if (status)
        return status;
    status = turn_compile(&turn, inputs, input_count);
    if (!status)
        status = program_prepare(turn.entry->program, inputs, input_count);
    return turn_end(&turn, status);
}

int foothill_session_summary(foothill_session *session, uint32_t id, foothill_summary *summary)
{
    struct turn turn;
    aclError status = turn_begin_with_graph(&turn, __func__, session, id);
    if (status)
        return status;
    *summary = turn.entry->program ? turn.entry->program->summary : (foothill_summary){0};
    return turn_end(&turn, ACL_SUCCESS);
}
