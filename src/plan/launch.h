/* A plan bound to memory, as a task. */
#pragma once

#include "plan/plan_internal.h"
#include "runtime/allocation.h"
#include "runtime/scheduler.h"

struct binding {
    char *address; /* as the program knows it */
    char *bytes;
    struct allocation *block;
};

/* A snapshot: the caller may destroy or readdress everything once the launch call has returned. */
struct launch {
    struct task task;
    struct plan *plan;
    bool in_any_order; /* whether its steps are independent at these addresses */
    struct binding workspace;
    struct binding arguments[];
};

/* Declares to the tools what the launch reads and writes. */
void describe_launch(const void *task);
