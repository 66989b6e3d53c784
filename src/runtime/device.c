/* Choosing a device: aclrtSetDevice, contexts, reset and synchronise. */
#include "runtime/device.h"

#include "acl/acl_rt.h"
#include "base/handle.h"
#include "base/sync.h"
#include "observe/observe.h"
#include "runtime/api.h"
#include "runtime/stream.h"

/* A context is a handle to its device, and has no other state. */
struct device devices[MAX_DEVICES];

static _Thread_local aclrtContext thread_context;
static _Atomic(aclrtContext) default_context;

static aclrtContext current_context(void)
{
    return thread_context ? thread_context : default_context;
}

aclError device_check_id(const char *argument, int64_t id)
{
    if (id >= 0 && id < settings.device_count)
        return ACL_SUCCESS;
    return fail(ACL_ERROR_RT_INVALID_DEVICEID,
                "%s is %ld, but the number of visible devices is %d; see FOOTHILL_DEVICES and "
                "ASCEND_RT_VISIBLE_DEVICES",
                argument, id, settings.device_count);
}

static const char *no_context_reason(void)
{
    return thread_context ? "this thread's context was destroyed"
                          : "this thread has no context; call aclrtSetDevice on it first";
}

aclError device_current(int *id)
{
    const struct device *device = handle_get(HANDLE_CONTEXT, current_context());
    *id = device ? (int)(device - devices) : 0;
    return device ? ACL_SUCCESS : fail(ACL_ERROR_RT_CONTEXT_NULL, "%s", no_context_reason());
}

aclError device_charge(int id, size_t bytes)
{
    size_t used = devices[id].memory_used;
    do {
        if (bytes > settings.device_memory - used)
            return fail(ACL_ERROR_RT_MEMORY_ALLOCATION,
                        "Failed to allocate %s: device %d has %s free of %s; see FOOTHILL_MEMORY",
                        text_of_bytes(bytes).chars, id,
                        text_of_bytes(settings.device_memory - used).chars,
                        text_of_bytes(settings.device_memory).chars);
    } while (!atomic_compare_exchange_weak(&devices[id].memory_used, &used, used + bytes));
    if (bytes > 0)
        observe_memory_used(id, used + bytes);
    return ACL_SUCCESS;
}

void device_refund(int id, size_t bytes)
{
    observe_memory_used(id, atomic_fetch_sub(&devices[id].memory_used, bytes) - bytes);
}

aclError device_drain_all(void)
{
    aclError status = ACL_SUCCESS;
    scheduler_lock();
    for (int id = 0; id < settings.device_count && !status; id++)
        status = wait_status(device_wait(id, NO_DEADLINE));
    scheduler_unlock();
    return status;
}

/* Makes, on first use, what a device keeps for the life of the process. */
static aclError activate(int id, aclrtContext *primary)
{
    aclError status = device_check_id("deviceId", id);
    if (status)
        return status;

    api_note_device_use();
    struct device *device = &devices[id];
    scheduler_lock();
    if (!device->default_stream)
        device->default_stream = stream_new(id);
    if (device->default_stream && !device->primary_context)
        device->primary_context = handle_open(HANDLE_CONTEXT, device);
    *primary = device->primary_context;
    device->activations += *primary != NULL;
    scheduler_unlock();
    return *primary
               ? ACL_SUCCESS
               : fail(ACL_ERROR_RT_RESOURCE_ALLOC_FAIL, "the host is out of memory or threads");
}

aclError device_set_default(int id)
{
    aclrtContext context = NULL;
    aclError status = id < 0 ? ACL_SUCCESS : activate(id, &context);
    default_context = context;
    return status;
}

aclError aclrtSetDevice(int32_t deviceId)
{
    aclrtContext context = NULL;
    aclError status = api_enter(__func__);
    if (!status)
        status = activate(deviceId, &context);
    if (status)
        return status;
    thread_context = context;
    observe_device_set(deviceId, true);
    return ACL_SUCCESS;
}

aclError aclrtGetDevice(int32_t *deviceId)
{
    aclError status = api_enter_query(__func__);
    if (status)
        return status;
    if (!deviceId)
        return fail_null("deviceId");
    /* Clients ask in order to learn whether a device is set. */
    if (!handle_get(HANDLE_CONTEXT, current_context()))
        return fail_quietly(ACL_ERROR_RT_CONTEXT_NULL, "%s", no_context_reason());
    return device_current(deviceId);
}

/* Clients free memory and destroy streams after a reset, so it invalidates nothing. */
static aclError reset(const char *function, int id, int64_t activations_undone)
{
    aclError status = api_enter(function);
    if (!status)
        status = device_check_id("deviceId", id);
    if (status)
        return status;

    scheduler_lock();
    status = wait_status(device_wait(id, NO_DEADLINE));
    devices[id].activations -= min_i64(activations_undone, devices[id].activations);
    scheduler_unlock();
    observe_device_set(id, false);
    return status;
}

aclError aclrtResetDevice(int32_t deviceId) { return reset(__func__, deviceId, 1); }

aclError aclrtResetDeviceForce(int32_t deviceId) { return reset(__func__, deviceId, INT64_MAX); }

static aclError synchronize(const char *function, int32_t timeout)
{
    int id = 0;
    aclError status = api_enter(function);
    if (!status)
        status = device_current(&id);
    if (status)
        return status;

    scheduler_lock();
    status = wait_status(device_wait(id, deadline_in(timeout)));
    struct stream *faulty = status ? NULL : device_faulty_stream(id);
    if (faulty)
        status = stream_report_fault(faulty);
    scheduler_unlock();
    return status;
}

aclError aclrtSynchronizeDevice(void) { return synchronize(__func__, -1); }

aclError aclrtSynchronizeDeviceWithTimeout(int32_t timeout)
{
    return synchronize(__func__, timeout);
}

aclError aclrtCreateContext(aclrtContext *context, int32_t deviceId)
{
    aclrtContext primary;
    aclError status = api_enter(__func__);
    if (!status)
        status = context ? activate(deviceId, &primary) : fail_null("context");
    if (status)
        return status;

    *context = handle_open(HANDLE_CONTEXT, &devices[deviceId]);
    if (!*context)
        return fail_host_memory();
    thread_context = *context;
    return ACL_SUCCESS;
}

aclError aclrtDestroyContext(aclrtContext context)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;

    scheduler_lock();
    struct device *device = handle_get(HANDLE_CONTEXT, context);
    if (!device) {
        status = fail_handle(ACL_ERROR_RT_CONTEXT_NULL, "context", HANDLE_CONTEXT, context);
    } else if (context == device->primary_context) {
        status = fail(ACL_ERROR_RT_PARAM_INVALID,
                      "context is the one that aclrtSetDevice made; use aclrtResetDevice");
    } else {
        handle_close(HANDLE_CONTEXT, context);
        device->activations -= device->activations > 0;
        status = wait_status(device_wait((int)(device - devices), NO_DEADLINE));
    }
    scheduler_unlock();
    return status;
}

aclError aclrtSetCurrentContext(aclrtContext context)
{
    aclError status = api_enter(__func__);
    if (status)
        return status;
    if (!handle_get(HANDLE_CONTEXT, context))
        return fail_handle(ACL_ERROR_RT_CONTEXT_NULL, "context", HANDLE_CONTEXT, context);
    thread_context = context;
    return ACL_SUCCESS;
}

aclError aclrtGetCurrentContext(aclrtContext *context)
{
    aclError status = api_enter_query(__func__);
    if (status)
        return status;
    if (!context)
        return fail_null("context");
    *context = handle_get(HANDLE_CONTEXT, current_context()) ? current_context() : NULL;
    return *context ? ACL_SUCCESS
                    : fail_quietly(ACL_ERROR_RT_CONTEXT_NULL, "%s", no_context_reason());
}

aclError aclrtGetPrimaryCtxState(int32_t deviceId, uint32_t *flags, int32_t *active)
{
    aclError status = api_enter(__func__);
    if (!status)
        status = active ? device_check_id("deviceId", deviceId) : fail_null("active");
    if (status)
        return status;

    if (flags)
        *flags = 0;
    scheduler_lock();
    *active = devices[deviceId].activations > 0;
    scheduler_unlock();
    return ACL_SUCCESS;
}
