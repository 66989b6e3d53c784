/* Handles: the numbers that stand for our objects in the caller's hands.
 *
 * A handle holds a kind, a slot and the slot's generation. It is never dereferenced, so a stale,
 * foreign or invented one is recognised safely. All functions are thread-safe; keeping an object
 * alive after handle_get is the business of its owner. */
#pragma once

#include "base/error.h"

enum handle_kind {
    HANDLE_CONTEXT = 1,
    HANDLE_STREAM,
    HANDLE_EVENT,
    HANDLE_MODEL,
    HANDLE_TASK_GROUP,
    HANDLE_PHYSICAL_MEMORY,
    HANDLE_TENSOR,
    HANDLE_SCALAR,
    HANDLE_INT_ARRAY,
    HANDLE_FLOAT_ARRAY,
    HANDLE_BOOL_ARRAY,
    HANDLE_TENSOR_LIST,
    HANDLE_SCALAR_LIST,
    HANDLE_EXECUTOR,
    HANDLE_TENSOR_DESC,
    HANDLE_DATA_BUFFER,
    HANDLE_ATTRIBUTES,
    HANDLE_KEPT_CALL,
    HANDLE_SESSION,
    HANDLE_COMMUNICATOR,
    HANDLE_KIND_END,
};

/* Null if the host is out of memory. */
void *handle_open(enum handle_kind kind, void *object);
/* Null unless the handle is open and of this kind. */
void *handle_get(enum handle_kind kind, const void *handle);
/* Like handle_get, and closes the handle: of two racing callers, one gets the object. */
void *handle_close(enum handle_kind kind, const void *handle);
/* Swaps the object behind an open handle. */
void handle_replace(const void *handle, void *object);
/* Calls a short function on the object if the handle is open, and keeps it open meanwhile. */
void handle_visit(enum handle_kind kind, const void *handle,
                  void (*visit)(void *object, const void *context), const void *context);

/* Once, at the start: keeps the table usable in a forked child. */
void handle_survive_forks(void);

/* Lets the checker see every handle that is opened, closed, or refused for being closed. */
struct handle_watcher {
    void (*opened)(enum handle_kind kind, const void *handle);
    void (*closed)(enum handle_kind kind, const void *handle);
    void (*stale)(enum handle_kind kind, const void *handle);
};

/* Before the first handle is opened. */
void handle_watch(const struct handle_watcher *new_watcher);
/* A small number that no other open handle has. */
uint32_t handle_slot(const void *handle);

/* Why handle_get gave null, to follow the argument's name: "was already destroyed". */
const char *handle_problem(enum handle_kind kind, const void *handle);

/* Fails with that reason. Inline, so that analysers see that it is no success. */
static inline aclError fail_handle(aclError status, const char *argument, enum handle_kind kind,
                                   const void *handle)
{
    fail(status, "%s %s", argument, handle_problem(kind, handle));
    return status;
}
