/* FOOTHILL_FAIL: makes the Nth call of a function fail. */
#pragma once

#include "base/error.h"

/* The public functions that can report a failure, ending in null. Generated. */
extern const char *const fallible_functions[];

/* Returns whether any failure is planned. */
bool injection_load(void);
aclError injection_check(const char *function);
/* The status that the function would most likely fail with on hardware. */
aclError injection_status(const char *function);
