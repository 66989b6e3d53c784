#include "graph/handles.h"

#include "runtime/api.h"

aclError object_enter(const char *function, const char *argument, enum handle_kind kind,
                      const void *handle, void **object)
{
    *object = handle_get(kind, handle);
    aclError status = api_enter(function);
    if (status || *object)
        return status;
    fail_handle(ACL_ERROR_INVALID_PARAM, argument, kind, handle);
    return ACL_ERROR_INVALID_PARAM;
}

void *object_close(const char *function, const char *argument, enum handle_kind kind,
                   const void *handle)
{
    /* A forked child runs its parent's destructors, which is no mistake. */
    if (!handle || !api_is_usable() || api_enter(function))
        return NULL;
    void *object = handle_close(kind, handle);
    if (!object)
        fail_handle(ACL_ERROR_INVALID_PARAM, argument, kind, handle);
    return object;
}
