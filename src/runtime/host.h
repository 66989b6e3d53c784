/* Computing on plain host memory, with no device: see foothill/host.h. */
#pragma once

#include "base/error.h"

/* Whether this thread is between foothill_host_begin and foothill_host_end. */
bool host_is_chosen(void);
/* api_enter for operators and their descriptors, which a forked child may use on the host. */
aclError operator_enter(const char *function);
/* Runs work where kernels can run, and waits for it: on this thread's team, or else on the pool. */
aclError host_compute(void (*work)(void *), void *argument);
