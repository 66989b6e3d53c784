#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>

static _Thread_local struct {
    const char *subject;
    aclError runtime_status;
    char message[MESSAGE_SIZE];
} recent;

/* The id that Ascend prints before this kind of failure, where it is known. */
static const char *message_id(aclError status)
{
    switch (status) {
    case ACLNN_ERR_PARAM_NULLPTR:
    case ACLNN_ERR_PARAM_INVALID: return "EZ1001: ";
    case ACL_ERROR_RT_CONTEXT_NULL: return "EE1001: ";
    case ACL_ERROR_RT_MEMORY_ALLOCATION: return "EL0004: ";
    case ACL_ERROR_RT_NO_STREAM_RESOURCE: return "EL0009: ";
    default: return "";
    }
}

static bool is_runtime_status(aclError status) { return status / 1000 % 100 == 7; }

static void record(enum log_level level, aclError status, const char *format, va_list arguments)
{
    char text[MESSAGE_SIZE - 128];
    vsnprintf(text, sizeof text, format, arguments);
    snprintf(recent.message, sizeof recent.message, "%s%s: %s (%d)", message_id(status),
             recent.subject ? recent.subject : "foothill", text, status);
    log_line(level, "%s", recent.message);
    /* torch_npu reports this status in place of the one it was given, so none may be stale. */
    recent.runtime_status = level == LOG_ERROR && is_runtime_status(status) ? status : ACL_SUCCESS;
}

void error_set_subject(const char *function) { recent.subject = function; }

aclError fail(aclError status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(LOG_ERROR, status, format, arguments);
    va_end(arguments);
    return status;
}

aclError fail_quietly(aclError status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(LOG_INFO, status, format, arguments);
    va_end(arguments);
    return status;
}

aclError fail_host_memory(void) { return fail(ACL_ERROR_BAD_ALLOC, "the host is out of memory"); }

const char *error_message(void) { return recent.message; }

aclError error_last_runtime_status(bool clear)
{
    aclError status = recent.runtime_status;
    if (clear)
        recent.runtime_status = ACL_SUCCESS;
    return status;
}

void fault_set(struct fault *fault, aclError status, const char *format, ...)
{
    fault->status = status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fault->text, sizeof fault->text, format, arguments);
    va_end(arguments);
}
