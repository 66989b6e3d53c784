/* The first step of every public function. */
#pragma once

#include "base/error.h"

/* Starts the library if need be, names the call for messages, and shows it to the observers.
 * The function must return a status other than success at once. */
aclError api_enter(const char *function);
/* The same for queries that also work in a forked child. */
aclError api_enter_query(const char *function);
/* For functions that cannot fail, but read the settings. */
void api_start(void);
/* False in a forked child, where any of our locks may be held for good. */
bool api_is_usable(void);
/* From now on the process has threads and locks that a fork would not carry over. */
void api_note_device_use(void);
