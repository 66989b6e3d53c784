/* Captured models: their life, and their replay. */
#include "runtime/model.h"

#include <assert.h>
#include <stdlib.h>

#include "base/handle.h"
#include "runtime/api.h"
#include "runtime/stream.h"
#include "runtime/watch.h"

/* ---- Segments ---- */

struct segment *segment_new(void)
{
    struct segment *segment = malloc(sizeof *segment);
    if (segment)
        *segment = (struct segment){.references = 1, .in_use = PTHREAD_MUTEX_INITIALIZER};
    return segment;
}

static void destroy_tasks(struct task *task)
{
    for (struct task *next; task; task = next) {
        next = task->next;
        task->type->destroy(task);
    }
}

/* Under both locks, so that either lets one read the list. */
void segment_replace_tasks(struct segment *segment, struct task *tasks)
{
    lock(&segment->in_use);
    scheduler_lock();
    struct task *old = segment->tasks;
    segment->tasks = tasks;
    scheduler_unlock();
    unlock(&segment->in_use);
    destroy_tasks(old);
}

void segment_release(struct segment *segment)
{
    if (--segment->references > 0)
        return;
    destroy_tasks(segment->tasks);
    pthread_mutex_destroy(&segment->in_use);
    free(segment);
}

/* ---- Models ---- */

struct model *model_new(void)
{
    static uint32_t models_made;
    struct model *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    model->id = ++models_made;
    model->handle = handle_open(HANDLE_MODEL, model);
    if (model->handle)
        return model;
    free(model);
    return NULL;
}

bool model_append(struct model *model, struct node node)
{
    if (model->node_count == model->node_capacity) {
        int64_t capacity = 2 * model->node_capacity + 4;
        struct node *larger = realloc(model->nodes, (size_t)capacity * sizeof *larger);
        if (!larger)
            return false;
        model->nodes = larger;
        model->node_capacity = capacity;
    }
    model->nodes[model->node_count++] = node;
    return true;
}

void model_destroy_and_unlock(struct model *model)
{
    handle_close(HANDLE_MODEL, model->handle);
    for (int64_t i = 0; i < model->node_count; i++) {
        const struct node *node = &model->nodes[i];
        if (node->kind == NODE_STEERING)
            node->steering->type->destroy(node->steering);
        if (node->kind == NODE_SEGMENT)
            handle_close(HANDLE_TASK_GROUP, node->segment->group);
    }
    scheduler_unlock();

    for (int64_t i = 0; i < model->node_count; i++)
        if (model->nodes[i].kind == NODE_SEGMENT)
            segment_release(model->nodes[i].segment);
    free(model->nodes);
    free(model);
}

/* ---- The tasks of a replay ---- */

struct segment_task {
    struct task task;
    struct segment *segment;
    bool stop_on_failure;
};

/* Between two replays, the operators' own data has pushed the tasks out of the caches. */
static void prefetch_after(const struct task *task)
{
    enum { USUAL_TASK_BYTES = 4 * CACHE_LINE };
    const struct task *next = task->next;
    if (next && next->type->prefetch)
        next->type->prefetch(next);
    for (uintptr_t at = 0; next && at < USUAL_TASK_BYTES; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)next->next + at));
}

static void compute_segment(struct task *task, struct fault *first_fault)
{
    const struct segment_task *self = (struct segment_task *)task;
    struct fault later_fault;
    lock(&self->segment->in_use);
    for (struct task *it = self->segment->tasks; it; it = it->next) {
        if (first_fault->status && self->stop_on_failure)
            break;
        later_fault.status = ACL_SUCCESS;
        prefetch_after(it);
        task_compute(it, task->stream, first_fault->status ? &later_fault : first_fault);
    }
    unlock(&self->segment->in_use);
}

static void describe_segment(const void *task)
{
    const struct segment *segment = ((const struct segment_task *)task)->segment;
    for (const struct task *it = segment->tasks; it; it = it->next) {
        observe_part(NULL, it->site);
        if (it->type->describe)
            it->type->describe(it);
        else
            observe_hidden_order();
    }
}

static void destroy_segment_task(struct task *task)
{
    segment_release(((struct segment_task *)task)->segment);
    free(task);
}

static aclError push_segment(struct stream *stream, struct segment *segment)
{
    static const struct task_type type = {.compute = compute_segment,
                                          .destroy = destroy_segment_task,
                                          .describe = describe_segment,
                                          .has_parts = true};
    struct segment_task *task = malloc(sizeof *task);
    if (!task)
        return fail_host_memory();
    *task = (struct segment_task){{.type = &type}, segment, stream->options.stop_on_failure};
    segment->references++;
    stream_push(stream, &task->task);
    return ACL_SUCCESS;
}

struct wait_task {
    struct task task;
    struct point awaited;
    bool takes_fault;
};

static enum task_progress steer_wait(struct task *task)
{
    const struct wait_task *self = (struct wait_task *)task;
    struct stream *other = self->awaited.stream;
    if (point_blocks(self->awaited, task))
        return TASK_BLOCKED;
    if (self->takes_fault) {
        if (!task->stream->fault.status)
            task->stream->fault = other->fault;
        other->fault.status = ACL_SUCCESS;
    }
    return TASK_DONE;
}

static void describe_wait(const void *task)
{
    struct point awaited = ((const struct wait_task *)task)->awaited;
    observe_after(awaited.stream->lane, awaited.ticket);
}

static void destroy_wait(struct task *task)
{
    stream_release(((struct wait_task *)task)->awaited.stream);
    free(task);
}

static aclError push_wait(struct stream *stream, struct point awaited, bool takes_fault)
{
    static const struct task_type type = {
        .steer = steer_wait, .destroy = destroy_wait, .describe = describe_wait};
    struct wait_task *task = malloc(sizeof *task);
    if (!task)
        return fail_host_memory();
    *task = (struct wait_task){{.type = &type}, awaited, takes_fault};
    stream_retain(awaited.stream);
    stream_push(stream, &task->task);
    return ACL_SUCCESS;
}

/* ---- Replaying ---- */

static aclError push_node(const struct node *node, struct stream *lane, struct point *marks)
{
    switch (node->kind) {
    case NODE_SEGMENT: return push_segment(lane, node->segment);
    case NODE_STEERING: return node->steering->type->repeat(node->steering, lane);
    case NODE_MARK: marks[node->mark] = stream_end(lane); return ACL_SUCCESS;
    case NODE_WAIT:
        assert(marks[node->mark].stream);
        return push_wait(lane, marks[node->mark], false);
    }
    return ACL_SUCCESS;
}

/* Every further lane gets a stream of its own, so that a wait in one holds up no other. */
static aclError push_lanes(const struct model *model, struct stream **lanes, struct point *marks)
{
    aclError status = ACL_SUCCESS;
    for (int i = 1; i < model->lane_count && !status; i++) {
        lanes[i] = stream_new(lanes[0]->device);
        if (lanes[i]) {
            lanes[i]->options = lanes[0]->options;
            lanes[i]->id = NO_STREAM - i;
        } else {
            status = fail_host_memory();
        }
    }
    for (int64_t i = 0; i < model->node_count && !status; i++)
        status = push_node(&model->nodes[i], lanes[model->nodes[i].lane], marks);
    for (int i = 1; i < model->lane_count && lanes[i]; i++) {
        if (!status)
            status = push_wait(lanes[0], stream_end(lanes[i]), true);
        stream_release(lanes[i]);
    }
    return status;
}

static aclError replay(const struct model *model, struct stream *stream)
{
    struct stream **lanes = calloc((size_t)model->lane_count, sizeof(struct stream *));
    struct point *marks = calloc((size_t)model->mark_count + 1, sizeof *marks);
    if (lanes)
        lanes[0] = stream;
    aclError status = lanes && marks ? push_lanes(model, lanes, marks) : fail_host_memory();
    free(lanes);
    free(marks);
    return status;
}

/* ---- Entry points ---- */

static aclError find(aclmdlRI handle, struct model **model)
{
    *model = handle_get(HANDLE_MODEL, handle);
    if (*model)
        return ACL_SUCCESS;
    return fail_handle(handle ? ACL_ERROR_RT_INVALID_HANDLE : ACL_ERROR_INVALID_PARAM, "model",
                       HANDLE_MODEL, handle);
}

static aclError find_finished(aclmdlRI handle, struct model **model)
{
    aclError status = find(handle, model);
    if (*model && (*model)->capturing)
        return fail(ACL_ERROR_RT_MODEL_CAPTURED, "model is still being captured");
    return status;
}

aclError aclmdlRIExecuteAsync(aclmdlRI model, aclrtStream stream)
{
    struct stream *target;
    aclError status = stream_enter(__func__, stream, &target);
    if (status)
        return status;

    struct model *found;
    status = find_finished(model, &found);
    if (!status)
        status = stream_expect_running(target);
    if (!status)
        status = replay(found, target);
    return stream_leave_throttled(target, status);
}

aclError aclmdlRIDestroy(aclmdlRI model)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;

    struct model *found;
    scheduler_lock();
    status = find_finished(model, &found);
    if (status)
        scheduler_unlock();
    else
        model_destroy_and_unlock(found);
    return status;
}

aclError aclmdlRIGetId(aclmdlRI model, uint32_t *id)
{
    aclError status = api_enter(__func__);
    if (status || !id)
        return status ? status : fail_null("id");

    struct model *found;
    scheduler_lock();
    status = find(model, &found);
    if (found)
        *id = found->id;
    scheduler_unlock();
    return status;
}
