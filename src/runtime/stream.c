#include "runtime/stream.h"

#include "acl/acl_rt.h"
#include "base/handle.h"
#include "base/sync.h"
#include "runtime/api.h"
#include "runtime/capture.h"
#include "runtime/device.h"

enum { MAX_STREAMS = 1984 }; /* of one device: about where hardware stops */

aclError stream_find_and_lock(aclrtStream handle, struct stream **stream)
{
    int device = 0;
    aclError status = handle ? ACL_SUCCESS : device_current(&device);
    if (status)
        return status;

    scheduler_lock();
    *stream = handle ? handle_get(HANDLE_STREAM, handle) : devices[device].default_stream;
    if (*stream)
        return ACL_SUCCESS;
    scheduler_unlock();
    return fail_handle(ACL_ERROR_RT_INVALID_HANDLE, "stream", HANDLE_STREAM, handle);
}

aclError stream_enter(const char *function, aclrtStream handle, struct stream **stream)
{
    aclError status = api_enter(function);
    return status ? status : stream_find_and_lock(handle, stream);
}

aclError stream_check(aclrtStream handle)
{
    struct stream *stream;
    aclError status = stream_find_and_lock(handle, &stream);
    return status ? status : stream_leave(ACL_SUCCESS);
}

aclError stream_submit(aclrtStream handle, struct task *task, bool tiny)
{
    struct stream *stream;
    aclError status = stream_find_and_lock(handle, &stream);
    if (status) {
        task->type->destroy(task);
        return status;
    }
    if (stream->recorder) {
        status = capture_task(stream, task);
    } else if (!tiny || !stream_push_and_run(stream, task)) {
        stream_push(stream, task);
        stream_throttle(stream);
    }
    scheduler_unlock();
    if (status)
        task->type->destroy(task);
    return status;
}

aclError stream_steer(struct stream *stream, struct task *task)
{
    if (!stream->recorder) {
        stream_push(stream, task);
        return ACL_SUCCESS;
    }
    aclError status = capture_task(stream, task);
    if (status)
        task->type->destroy(task);
    return status;
}

aclError stream_expect_running(const struct stream *stream)
{
    if (!stream->recorder)
        return ACL_SUCCESS;
    return fail(ACL_ERROR_RT_STREAM_CAPTURED, "stream is being captured; end the capture first");
}

bool stream_try_run(aclrtStream handle, struct task *task)
{
    struct stream *stream;
    if (stream_find_and_lock(handle, &stream))
        return false;
    bool ran = !stream->recorder && stream_push_and_run(stream, task);
    scheduler_unlock();
    return ran;
}

aclError stream_report_fault(struct stream *stream)
{
    aclError status = stream->fault.status;
    stream->fault.status = ACL_SUCCESS;
    return status ? fail(status, "%s", stream->fault.text) : ACL_SUCCESS;
}

aclError wait_status(enum wait_result result)
{
    if (result == WAIT_TIMED_OUT)
        return fail_quietly(ACL_ERROR_RT_STREAM_SYNC_TIMEOUT, "the work did not finish in time");
    if (result == WAIT_DEADLOCK)
        return fail(ACL_ERROR_RT_PARAM_INVALID,
                    "a callback cannot wait for the stream that is waiting for it");
    return ACL_SUCCESS;
}

static aclError open_stream(int device, aclrtStream *handle)
{
    if (devices[device].stream_count == MAX_STREAMS)
        return fail(ACL_ERROR_RT_NO_STREAM_RESOURCE,
                    "device %d already has %d streams, which is its limit", device, MAX_STREAMS);
    struct stream *stream = stream_new(device);
    if (!stream)
        return fail_host_memory();
    *handle = handle_open(HANDLE_STREAM, stream);
    if (!*handle) {
        stream_release(stream);
        return fail_host_memory();
    }
    devices[device].stream_count++;
    return ACL_SUCCESS;
}

static aclError create(const char *function, aclrtStream *handle)
{
    int device = 0;
    aclError status = api_enter(function);
    if (!status)
        status = handle ? device_current(&device) : fail_null("stream");
    if (status)
        return status;

    scheduler_lock();
    status = open_stream(device, handle);
    scheduler_unlock();
    return status;
}

aclError aclrtCreateStream(aclrtStream *stream) { return create(__func__, stream); }

aclError aclrtCreateStreamWithConfig(aclrtStream *stream, uint32_t priority, uint32_t flags)
{
    /* Both only trade speed against resources on hardware. */
    (void)priority;
    (void)flags;
    return create(__func__, stream);
}

static aclError destroy(const char *function, aclrtStream handle, bool wait)
{
    int device = 0;
    struct stream *stream = NULL;
    aclError status = api_enter(function);
    if (!status)
        status = handle ? device_current(&device) : fail_null("stream");
    if (!status)
        status = stream_find_and_lock(handle, &stream);
    if (status)
        return status;

    status = stream_expect_running(stream);
    if (stream->device != device)
        status =
            fail(ACL_ERROR_RT_STREAM_CONTEXT,
                 "stream belongs to device %d, but device %d is current", stream->device, device);
    if (!status) {
        handle_close(HANDLE_STREAM, handle);
        devices[device].stream_count--;
        if (wait)
            point_wait(stream_end(stream), NO_DEADLINE);
        stream_release(stream);
    }
    return stream_leave(status);
}

aclError aclrtDestroyStream(aclrtStream stream) { return destroy(__func__, stream, true); }

aclError aclrtDestroyStreamForce(aclrtStream stream) { return destroy(__func__, stream, false); }

static aclError synchronize(const char *function, aclrtStream handle, int32_t timeout)
{
    struct stream *stream;
    aclError status = stream_enter(function, handle, &stream);
    if (status)
        return status;

    stream_retain(stream);
    status = stream_expect_running(stream);
    if (!status)
        status = wait_status(point_wait(stream_end(stream), deadline_in(timeout)));
    if (!status)
        status = stream_report_fault(stream);
    stream_release(stream);
    return stream_leave(status);
}

aclError aclrtSynchronizeStream(aclrtStream stream) { return synchronize(__func__, stream, -1); }

aclError aclrtSynchronizeStreamWithTimeout(aclrtStream stream, int32_t timeout)
{
    return synchronize(__func__, stream, timeout);
}

aclError aclrtStreamQuery(aclrtStream stream, aclrtStreamStatus *status)
{
    struct stream *found;
    aclError error = stream_enter(__func__, stream, &found);
    if (error)
        return error;
    bool complete = point_query(stream_end(found));
    error = status ? stream_expect_running(found) : fail_null("status");
    scheduler_unlock();
    if (error)
        return error;
    *status = complete ? ACL_STREAM_STATUS_COMPLETE : ACL_STREAM_STATUS_NOT_READY;
    return ACL_SUCCESS;
}

aclError aclrtStreamGetId(aclrtStream stream, int32_t *id)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    if (id)
        *id = found->id;
    scheduler_unlock();
    return id ? ACL_SUCCESS : fail_null("id");
}

static aclError apply_attribute(struct stream_options *options, aclrtStreamAttr attribute,
                                const aclrtStreamAttrValue *value)
{
    if (!value)
        return fail_null("value");
    switch (attribute) {
    case ACL_STREAM_ATTR_FAILURE_MODE:
        if (value->failureMode > ACL_STOP_ON_FAILURE)
            return fail(ACL_ERROR_RT_PARAM_INVALID, "the failure mode is %lu, but must be 0 or 1",
                        value->failureMode);
        options->stop_on_failure = value->failureMode == ACL_STOP_ON_FAILURE;
        return ACL_SUCCESS;
    case ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK:
        options->overflow_switch = value->overflowSwitch;
        return ACL_SUCCESS;
    case ACL_STREAM_ATTR_USER_CUSTOM_TAG:
    case ACL_STREAM_ATTR_CACHE_OP_INFO: return ACL_SUCCESS; /* for the vendor's profiler */
    }
    return fail(ACL_ERROR_RT_PARAM_INVALID, "attribute is %d, but must be 1 to 4", attribute);
}

static aclError set_attribute(const char *function, aclrtStream handle, aclrtStreamAttr attribute,
                              const aclrtStreamAttrValue *value)
{
    struct stream *stream;
    aclError status = stream_enter(function, handle, &stream);
    return status ? status : stream_leave(apply_attribute(&stream->options, attribute, value));
}

aclError aclrtSetStreamAttribute(aclrtStream stream, aclrtStreamAttr attribute,
                                 aclrtStreamAttrValue *value)
{
    return set_attribute(__func__, stream, attribute, value);
}

aclError aclrtSetStreamFailureMode(aclrtStream stream, uint64_t mode)
{
    return set_attribute(__func__, stream, ACL_STREAM_ATTR_FAILURE_MODE,
                         &(aclrtStreamAttrValue){.failureMode = mode});
}

aclError aclrtSetStreamOverflowSwitch(aclrtStream stream, uint32_t flag)
{
    return set_attribute(__func__, stream, ACL_STREAM_ATTR_FLOAT_OVERFLOW_CHECK,
                         &(aclrtStreamAttrValue){.overflowSwitch = flag});
}

aclError aclrtGetStreamOverflowSwitch(aclrtStream stream, uint32_t *flag)
{
    struct stream *found;
    aclError status = stream_enter(__func__, stream, &found);
    if (status)
        return status;
    if (flag)
        *flag = found->options.overflow_switch;
    scheduler_unlock();
    return flag ? ACL_SUCCESS : fail_null("flag");
}
