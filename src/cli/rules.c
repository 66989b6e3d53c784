#include "cli/rules.h"

#include <stdio.h>

static const struct {
    const char *name;
    const char *meaning;
} rules[RULE_COUNT] = {
    [RULE_LEAK_DEVICE_MEMORY] = {"leak-device-memory", "Device memory or addresses never freed"},
    [RULE_LEAK_HOST_MEMORY] = {"leak-host-memory", "Pinned memory never freed or unregistered"},
    [RULE_LEAK_STREAM] = {"leak-stream", "A stream never destroyed"},
    [RULE_LEAK_EVENT] = {"leak-event", "An event never destroyed"},
    [RULE_LEAK_CONTEXT] = {"leak-context", "A context never destroyed"},
    [RULE_LEAK_DESCRIPTOR] = {"leak-descriptor", "A tensor, scalar or array never destroyed"},
    [RULE_LEAK_LIST] = {"leak-list", "A list of tensors or scalars never destroyed"},
    [RULE_LEAK_EXECUTOR] = {"leak-executor", "An executor neither launched nor destroyed"},
    [RULE_LEAK_HANDLE] = {"leak-handle", "A session or other handle never destroyed"},
    [RULE_MISSING_RESET] = {"missing-reset", "No aclrtResetDevice after aclrtSetDevice"},
    [RULE_MISSING_FINALIZE] = {"missing-finalize",
                               "aclInit or GEInitialize that is never finalised"},
    [RULE_USE_AFTER_FREE] = {"use-after-free", "Memory or a handle used after its release"},
    [RULE_DOUBLE_FREE] = {"double-free", "Memory or a handle released twice"},
    [RULE_INVALID_FREE] = {"invalid-free", "A free of what the matching call did not return"},
    [RULE_OUT_OF_BOUNDS] = {"out-of-bounds", "A view or a copy that leaves its block or piece"},
    [RULE_SMALL_WORKSPACE] = {"small-workspace", "A workspace smaller than phase one asked for"},
    [RULE_COPY_KIND] = {"copy-kind", "A copy's kind that contradicts its pointers"},
    [RULE_HOST_AS_DEVICE] = {"host-as-device", "Host memory where device memory is needed"},
    [RULE_DEVICE_DEREFERENCE] = {"device-dereference", "Host code that touches device memory"},
    [RULE_UNWRITTEN_READ] = {"unwritten-read", "An operator that reads bytes never written"},
    [RULE_RACE] = {"race", "Two streams' accesses with nothing to order them"},
    [RULE_MISSING_SYNC] = {"missing-sync", "A blocking copy or fill that races with a stream"},
    [RULE_PENDING_COPY] = {"pending-copy", "Pinned memory touched while a copy of it is queued"},
    [RULE_RANK_MISMATCH] = {"rank-mismatch", "HCCL ranks that disagree about a call"},
    [RULE_NAN] = {"nan", "With --nan: the first NaN or infinity from finite inputs"},
    [RULE_CRASH] = {"crash", "faults: the program dies of a signal"},
    [RULE_HANG] = {"hang", "faults: the program does not end in time"},
    [RULE_IGNORED_FAILURE] = {"ignored-failure", "faults: the program exits with 0"},
};

const char *rule_name(enum rule rule) { return rules[rule].name; }

void print_rules(void)
{
    for (enum rule rule = 0; rule < RULE_COUNT; rule++)
        printf("%-20s%s\n", rules[rule].name, rules[rule].meaning);
}
