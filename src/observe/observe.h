/* The seam through which tools watch the library: every fallible public call passes here. */
#pragma once

#include "base/error.h"

/* Reads the tools' settings, after settings_load. Returns whether any tool wants to see calls. */
bool observe_start(void);
/* A status other than success makes the call fail with it, having done nothing. */
aclError observe_call(const char *function);
