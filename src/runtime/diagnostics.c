/* The program's view of errors and the log. */
#include <stdarg.h>
#include <stdio.h>

#include "acl/acl.h"
#include "base/settings.h"
#include "runtime/api.h"

const char *aclGetRecentErrMsg(void) { return error_message(); }

static aclError last_error(const char *function, aclrtLastErrLevel level, bool clear)
{
    aclError status = api_enter_query(function);
    if (!status && level != ACL_RT_THREAD_LEVEL)
        status = fail(ACL_ERROR_INVALID_PARAM, "level is %d, but must be 0", level);
    return status ? status : error_last_runtime_status(clear);
}

aclError aclrtPeekAtLastError(aclrtLastErrLevel level)
{
    return last_error(__func__, level, false);
}

aclError aclrtGetLastError(aclrtLastErrLevel level) { return last_error(__func__, level, true); }

void aclAppLog(aclLogLevel level, const char *func, const char *file, uint32_t line,
               const char *format, ...)
{
    /* Clients log at every level as a matter of course, into a file that nobody sees unasked. */
    api_start();
    if (!settings.log_level_given || (unsigned)level > ACL_ERROR || !format ||
        !log_enabled((enum log_level)level))
        return;

    char message[MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    log_line((enum log_level)level, "%s:%u: %s: %s", file ? file : "?", line, func ? func : "?",
             message);
}
