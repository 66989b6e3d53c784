/* How graph mode's entry points reach the objects behind their handles. */
#pragma once

#include "base/handle.h"

/* api_enter, and then the object behind an argument. */
aclError object_enter(const char *function, const char *argument, enum handle_kind kind,
                      const void *handle, void **object);
/* For a destructor, which returns no status: closes the handle, and returns its object or null. */
void *object_close(const char *function, const char *argument, enum handle_kind kind,
                   const void *handle);
