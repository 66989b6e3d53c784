#include "runtime/capture.h"

#include <stdlib.h>

#include "base/handle.h"
#include "observe/observe.h"
#include "runtime/api.h"
#include "runtime/model.h"
#include "runtime/stream.h"

/* Either one lane of a capture, or the update of a task group. */
struct recorder {
    struct stream *stream;
    struct segment *segment;   /* the latest, or the one that is being updated */
    struct task **segment_end; /* where the next computing task goes; null if in a new segment */

    struct model *model;
    int lane;
    bool in_group;
    aclmdlRICaptureMode mode; /* RELAXED in all lanes but the first */
    pthread_t thread;

    struct task *replacements;

    LIST_ENTRY(recorder) link;
};

static LIST_HEAD(, recorder) recorders;
static atomic_int recorder_count;
static _Thread_local aclmdlRICaptureMode thread_mode;

static struct recorder *attach_recorder(struct stream *stream)
{
    struct recorder *recorder = malloc(sizeof *recorder);
    if (!recorder)
        return NULL;
    *recorder = (struct recorder){
        .stream = stream, .mode = ACL_MODEL_RI_CAPTURE_MODE_RELAXED, .thread = pthread_self()};
    stream->recorder = recorder;
    LIST_INSERT_HEAD(&recorders, recorder, link);
    recorder_count++;
    return recorder;
}

static void join(struct recorder *recorder, struct model *model)
{
    recorder->model = model;
    recorder->lane = model->lane_count++;
}

static void detach_recorder(struct recorder *recorder)
{
    recorder->stream->recorder = NULL;
    LIST_REMOVE(recorder, link);
    recorder_count--;
    free(recorder);
}

/* ---- Modes ---- */

static bool forbids_this_thread(const struct recorder *recorder)
{
    if (pthread_equal(recorder->thread, pthread_self()))
        return recorder->mode != ACL_MODEL_RI_CAPTURE_MODE_RELAXED;
    return recorder->mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL &&
           thread_mode == ACL_MODEL_RI_CAPTURE_MODE_GLOBAL;
}

aclError capture_allow_blocking_call(void)
{
    if (recorder_count == 0 || thread_mode == ACL_MODEL_RI_CAPTURE_MODE_RELAXED)
        return ACL_SUCCESS;
    scheduler_lock();
    const struct recorder *recorder = LIST_FIRST(&recorders);
    while (recorder && !forbids_this_thread(recorder))
        recorder = LIST_NEXT(recorder, link);
    scheduler_unlock();
    if (!recorder)
        return ACL_SUCCESS;
    return fail(ACL_ERROR_RT_CAPTURE_MODE_NOT_SUPPORT,
                "a stream is being captured, and a blocking call would not be part of the model; "
                "use the Async form, or ACL_MODEL_RI_CAPTURE_MODE_RELAXED");
}

static aclError expect_mode(aclmdlRICaptureMode mode)
{
    if ((unsigned)mode <= ACL_MODEL_RI_CAPTURE_MODE_RELAXED)
        return ACL_SUCCESS;
    return fail(ACL_ERROR_INVALID_PARAM, "mode is %d, but must be 0 to 2", mode);
}

aclError aclmdlRICaptureThreadExchangeMode(aclmdlRICaptureMode *mode)
{
    aclError status = api_enter(__func__);
    if (!status)
        status = mode ? expect_mode(*mode) : fail_null("mode");
    if (status)
        return status;
    aclmdlRICaptureMode old = thread_mode;
    thread_mode = *mode;
    *mode = old;
    return ACL_SUCCESS;
}

/* ---- Recording ---- */

static aclError add_node(struct recorder *recorder, struct node node)
{
    if (recorder->in_group)
        return fail(ACL_ERROR_STREAM_TASK_GROUP_STATUS,
                    "the stream is inside a task group, which takes only operators and copies");
    node.lane = recorder->lane;
    if (!model_append(recorder->model, node))
        return fail_host_memory();
    recorder->segment_end = NULL;
    return ACL_SUCCESS;
}

static aclError open_segment(struct recorder *recorder)
{
    struct segment *segment = segment_new();
    if (!segment)
        return fail_host_memory();
    aclError status = add_node(recorder, (struct node){NODE_SEGMENT, .segment = segment});
    if (status) {
        segment_release(segment);
        return status;
    }
    recorder->segment = segment;
    recorder->segment_end = &segment->tasks;
    return ACL_SUCCESS;
}

aclError capture_task(struct stream *stream, struct task *task)
{
    struct recorder *recorder = stream->recorder;
    task->site = observe_site();
    if (task->type->steer && !task->type->repeat)
        return fail(ACL_ERROR_RT_STREAM_CAPTURED, "this call cannot be captured");
    if (task->type->steer)
        return add_node(recorder, (struct node){NODE_STEERING, .steering = task});

    aclError status = recorder->segment_end ? ACL_SUCCESS : open_segment(recorder);
    if (status || !recorder->segment_end)
        return status;
    task->next = NULL;
    *recorder->segment_end = task;
    recorder->segment_end = &task->next;
    return ACL_SUCCESS;
}

bool capture_mark_is_live(struct capture_mark mark)
{
    const struct model *model = handle_get(HANDLE_MODEL, mark.model);
    return model && model->capturing;
}

aclError capture_set_mark(struct stream *stream, struct capture_mark *mark)
{
    struct model *model = stream->recorder->model;
    int64_t index = model ? model->mark_count : 0;
    aclError status = add_node(stream->recorder, (struct node){NODE_MARK, .mark = index});
    if (!status && model)
        *mark = (struct capture_mark){model->handle, model->mark_count++};
    return status;
}

aclError capture_wait_for_mark(struct stream *stream, struct capture_mark mark)
{
    struct model *model = handle_get(HANDLE_MODEL, mark.model);
    if (!stream->recorder) {
        if (!attach_recorder(stream))
            return fail_host_memory();
        join(stream->recorder, model);
    }
    if (stream->recorder->model && stream->recorder->model != model)
        return fail(ACL_ERROR_STREAM_CAPTURE_CONFLICT,
                    "event was recorded in one capture, and stream belongs to another");
    return add_node(stream->recorder, (struct node){NODE_WAIT, .mark = mark.index});
}

/* ---- Beginning and ending ---- */

static aclError begin_capture(struct stream *stream, aclmdlRICaptureMode mode)
{
    aclError status = expect_mode(mode);
    if (!status)
        status = stream_expect_running(stream);
    if (status)
        return status;

    struct recorder *recorder = attach_recorder(stream);
    if (!recorder)
        return fail_host_memory();
    struct model *model = model_new();
    if (!model) {
        detach_recorder(recorder);
        return fail_host_memory();
    }
    join(recorder, model);
    recorder->mode = mode;
    model->capturing = true;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureBegin(aclrtStream stream, aclmdlRICaptureMode mode)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    return status ? status : stream_leave(begin_capture(found, mode));
}

/* Walks back from the end of lane 0, along the waits, and must meet every task. */
static aclError expect_joined(const struct model *model)
{
    bool *lane_joined = calloc((size_t)(model->lane_count + model->mark_count), sizeof(bool));
    if (!lane_joined)
        return fail_host_memory();
    bool *mark_joined = lane_joined + model->lane_count;
    lane_joined[0] = true;

    bool joined = true;
    for (int64_t i = model->node_count - 1; i >= 0 && joined; i--) {
        const struct node *node = &model->nodes[i];
        if (node->kind == NODE_WAIT)
            mark_joined[node->mark] |= lane_joined[node->lane];
        else if (node->kind == NODE_MARK)
            lane_joined[node->lane] |= mark_joined[node->mark];
        else
            joined = lane_joined[node->lane];
    }
    free(lane_joined);
    if (joined)
        return ACL_SUCCESS;
    return fail(ACL_ERROR_RT_STREAM_UNJOINED,
                "another stream has captured work that this one never waited for; record an event "
                "there, and wait for it here");
}

static aclError expect_captured(const struct stream *stream)
{
    if (stream->recorder && stream->recorder->model)
        return ACL_SUCCESS;
    fail(ACL_ERROR_RT_STREAM_NOT_CAPTURED, "stream is not being captured");
    return ACL_ERROR_RT_STREAM_NOT_CAPTURED;
}

/* Frees every stream of the capture, also if the model turns out to be of no use. */
static aclError end_capture(struct model *model)
{
    bool group_open = false;
    for (struct recorder *it = LIST_FIRST(&recorders), *next; it; it = next) {
        next = LIST_NEXT(it, link);
        if (it->model == model) {
            group_open |= it->in_group;
            detach_recorder(it);
        }
    }
    model->capturing = false;
    if (group_open)
        return fail(ACL_ERROR_STREAM_TASK_GROUP_STATUS, "a task group was begun and not ended");
    return expect_joined(model);
}

aclError aclmdlRICaptureEnd(aclrtStream stream, aclmdlRI *model)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    status = model ? expect_captured(found) : fail_null("model");
    if (!status && found->recorder->lane != 0)
        status = fail(ACL_ERROR_RT_STREAM_CAPTURE_UNMATCHED,
                      "stream joined the capture, but did not begin it");
    if (status)
        return stream_leave(status);

    struct model *captured = found->recorder->model;
    status = end_capture(captured);
    *model = status ? NULL : captured->handle;
    if (status)
        model_destroy_and_unlock(captured);
    else
        scheduler_unlock();
    return status;
}

aclError aclmdlRICaptureGetInfo(aclrtStream stream, aclmdlRICaptureStatus *status, aclmdlRI *model)
{
    struct stream *found;
    aclError error = stream_enter(__func__, stream, &found);
    if (error)
        return error;
    aclmdlRI handle =
        found->recorder && found->recorder->model ? found->recorder->model->handle : NULL;
    scheduler_unlock();

    if (status)
        *status = handle ? ACL_MODEL_RI_CAPTURE_STATUS_ACTIVE : ACL_MODEL_RI_CAPTURE_STATUS_NONE;
    if (model)
        *model = handle;
    return ACL_SUCCESS;
}

/* ---- Task groups ---- */

static aclError begin_group(struct stream *stream)
{
    aclError status = expect_captured(stream);
    if (!status)
        status = open_segment(stream->recorder);
    if (!status)
        stream->recorder->in_group = true;
    return status;
}

aclError aclmdlRICaptureTaskGrpBegin(aclrtStream stream)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    return status ? status : stream_leave(begin_group(found));
}

static aclError end_group(struct stream *stream, aclrtTaskGrp *group)
{
    aclError status = group ? expect_captured(stream) : fail_null("group");
    if (status)
        return status;
    struct recorder *recorder = stream->recorder;
    if (!recorder->in_group)
        return fail(ACL_ERROR_STREAM_TASK_GROUP_STATUS, "no task group was begun on the stream");
    *group = recorder->segment->group = handle_open(HANDLE_TASK_GROUP, recorder->segment);
    if (!*group)
        return fail_host_memory();
    recorder->in_group = false;
    recorder->segment_end = NULL;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureTaskGrpEnd(aclrtStream stream, aclrtTaskGrp *group)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    return status ? status : stream_leave(end_group(found, group));
}

static aclError begin_update(struct stream *stream, aclrtTaskGrp group)
{
    aclError status = stream_expect_running(stream);
    if (status)
        return status;
    struct segment *segment = handle_get(HANDLE_TASK_GROUP, group);
    if (!segment)
        return fail_handle(ACL_ERROR_RT_INVALID_HANDLE, "group", HANDLE_TASK_GROUP, group);
    struct recorder *recorder = attach_recorder(stream);
    if (!recorder)
        return fail_host_memory();
    segment->references++;
    recorder->segment = segment;
    recorder->segment_end = &recorder->replacements;
    recorder->in_group = true;
    return ACL_SUCCESS;
}

aclError aclmdlRICaptureTaskUpdateBegin(aclrtStream stream, aclrtTaskGrp group)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    return status ? status : stream_leave(begin_update(found, group));
}

aclError aclmdlRICaptureTaskUpdateEnd(aclrtStream stream)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    if (!found->recorder || found->recorder->model)
        return stream_leave(
            fail(ACL_ERROR_STREAM_TASK_GROUP_STATUS, "no update was begun on the stream"));

    struct segment *segment = found->recorder->segment;
    struct task *replacements = found->recorder->replacements;
    detach_recorder(found->recorder);
    scheduler_unlock();
    segment_replace_tasks(segment, replacements);
    segment_release(segment);
    return ACL_SUCCESS;
}
