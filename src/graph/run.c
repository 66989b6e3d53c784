/* A session's runs, and how their results and its variables reach the program. */
#include <stdlib.h>

#include "acl/acl_rt.h"
#include "graph/session.h"
#include "observe/observe.h"
#include "runtime/api.h"

struct results {
    struct datum *items;
    size_t count;
};

/* The device memory that a program has given for the results. */
struct room {
    foothill_tensor *tensors;
    size_t count;
};

static void results_free(struct results *results)
{
    for (size_t i = 0; i < results->count; i++)
        datum_release(&results->items[i]);
    free(results->items);
}

/* Through copies that the runtime checks. */
static aclError store(const struct room *room, const struct results *results)
{
    if (room->count != results->count)
        return fail(ACL_ERROR_INVALID_PARAM, "%zu outputs are given, but the graph has %zu",
                    room->count, results->count);
    foothill_tensor *outputs = room->tensors;
    for (size_t i = 0; i < room->count; i++)
        if (outputs[i].bytes < type_bytes(&results->items[i].type))
            return fail(ACL_ERROR_INVALID_PARAM, "output %zu has %zu bytes, but its result is %s",
                        i, outputs[i].bytes, type_text(&results->items[i].type).chars);
    aclError status = ACL_SUCCESS;
    for (size_t i = 0; i < room->count && !status; i++) {
        const struct datum *result = &results->items[i];
        write_desc(&outputs[i].desc, result);
        if (result->data)
            status = aclrtMemcpy(outputs[i].data, outputs[i].bytes, result->data,
                                 type_bytes(&result->type), ACL_MEMCPY_DEFAULT);
    }
    return status;
}

/* Ends the turn. The room may be null. */
static aclError run(const struct turn *turn, const foothill_tensor *inputs, size_t count,
                    const struct room *room, struct results *results)
{
    aclError status = turn_compile(turn, inputs, count);
    if (status)
        return turn_end(turn, status);
    size_t output_count = (size_t)turn->entry->graph.output_count;
    results->items = calloc(output_count + 1, sizeof *results->items);
    if (!results->items)
        return turn_end(turn, fail_host_memory());

    status = program_run(turn->entry->program, inputs, count, results->items);
    results->count = status ? 0 : output_count;
    error_set_subject(turn->function);
    if (!status && room)
        status = store(room, results);
    program_end_updates(turn->entry->program, !status);
    return turn_end(turn, status);
}

/* ---- On host memory ---- */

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
    struct turn turn;
    struct results results = {0};
    aclError status = turn_begin_with_graph(&turn, "RunGraph", session, id);
    if (!status)
        status = run(&turn, inputs, input_count, NULL, &results);
    for (size_t i = 0; i < results.count; i++)
        deliver(&results.items[i], receive, context);
    free(results.items);
    return status;
}

int foothill_session_variable(foothill_session *session, const char *name,
                              foothill_receiver receive, void *context)
{
    struct turn turn;
    aclError status = turn_begin(&turn, "GetVariables", session);
    if (status)
        return status;
    const struct variable *variable = variables_find(&turn.session->variables, name, false);
    if (!variable || !variable->has_value)
        return turn_end(&turn,
                        fail(ACL_ERROR_INVALID_PARAM, "no graph has assigned a variable %s", name));
    struct datum copy = datum_share(&variable->value);
    status = turn_end(&turn, datum_make_private(&copy));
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

/* ---- On device memory ---- */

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

static const char run_on_stream_name[] = "RunGraphWithStreamAsync";

/* It waits before it takes its turn, since a callback on the stream may use the session. */
static aclError run_on_stream(foothill_session *session, uint32_t id, void *stream,
                              const foothill_tensor *inputs, size_t input_count,
                              const struct room *room)
{
    aclError status = aclrtSynchronizeStream(stream);
    if (status)
        return status;
    foothill_tensor *copies = calloc(input_count + 1, sizeof *copies);
    if (!copies)
        return fail_host_memory();
    for (size_t i = 0; i < input_count && !status; i++)
        status = fetch(&copies[i], &inputs[i]);

    struct turn turn;
    struct results results = {0};
    if (!status)
        status = turn_begin_with_graph(&turn, run_on_stream_name, session, id);
    if (!status)
        status = run(&turn, copies, input_count, room, &results);
    results_free(&results);
    for (size_t i = 0; i < input_count; i++)
        host_block_release(copies[i].owner);
    free(copies);
    return status;
}

int foothill_session_run_on_stream(foothill_session *session, uint32_t id, void *stream,
                                   const foothill_tensor *inputs, size_t input_count,
                                   foothill_tensor *outputs, size_t output_count)
{
    aclError status = api_enter(run_on_stream_name);
    if (status)
        return status;
    observe_inner_calls_begin();
    status = run_on_stream(session, id, stream, inputs, input_count,
                           &(struct room){outputs, output_count});
    observe_inner_calls_end();
    return status;
}
