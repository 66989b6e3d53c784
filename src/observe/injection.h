/* FOOTHILL_FAIL: makes the Nth call of a function fail. */
#pragma once

#include "base/error.h"

/* The public functions that can report a failure, sorted. Generated. */
extern const char *const fallible_functions[];
extern const size_t fallible_function_count;

/* The name as it is in that list, or null. */
const char *find_fallible(const char *name);

/* Returns whether any failure is planned. */
bool injection_load(void);
aclError injection_check(const char *function);
/* The status that the function would most likely fail with on hardware. */
aclError injection_status(const char *function);
