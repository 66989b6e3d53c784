/* Failures: a status for the caller, and a message for aclGetRecentErrMsg and the log. */
#pragma once

#include "acl/acl_base.h"
#include "aclnn/acl_meta.h"
#include "base/log.h"

enum { MESSAGE_SIZE = 1024 };

/* Names the public function that this thread's next messages are about. */
void error_set_subject(const char *function);

/* Records "EZ1001: subject: text (status)" for this thread, logs it, and returns the status. */
aclError fail(aclError status, const char *format, ...) PRINTF_LIKE(2) __attribute__((cold));
/* The same at level INFO, for answers that correct programs ask for, such as a timeout. */
aclError fail_quietly(aclError status, const char *format, ...) PRINTF_LIKE(2);
aclError fail_host_memory(void);

/* The runtime's refusal of a null pointer. Inline, so that analysers see that it is no success. */
static inline aclError fail_null(const char *argument)
{
    fail(ACL_ERROR_INVALID_PARAM, "%s is null", argument);
    return ACL_ERROR_INVALID_PARAM;
}

const char *error_message(void);
aclError error_last_runtime_status(bool clear);

/* A failure of queued work, kept until a synchronise reports it. */
struct fault {
    aclError status;
    char text[MESSAGE_SIZE / 2];
};

void fault_set(struct fault *fault, aclError status, const char *format, ...) PRINTF_LIKE(3);
