/* The kinds of finding. Their names are stable: suppression files and scripts depend on them. */
#pragma once

enum rule {
    RULE_LEAK_DEVICE_MEMORY,
    RULE_LEAK_HOST_MEMORY,
    RULE_LEAK_STREAM,
    RULE_LEAK_EVENT,
    RULE_LEAK_CONTEXT,
    RULE_LEAK_DESCRIPTOR,
    RULE_LEAK_LIST,
    RULE_LEAK_EXECUTOR,
    RULE_LEAK_HANDLE,
    RULE_MISSING_RESET,
    RULE_MISSING_FINALIZE,
    RULE_USE_AFTER_FREE,
    RULE_DOUBLE_FREE,
    RULE_INVALID_FREE,
    RULE_OUT_OF_BOUNDS,
    RULE_SMALL_WORKSPACE,
    RULE_COPY_KIND,
    RULE_HOST_AS_DEVICE,
    RULE_DEVICE_DEREFERENCE,
    RULE_UNWRITTEN_READ,
    RULE_RACE,
    RULE_MISSING_SYNC,
    RULE_PENDING_COPY,
    RULE_NAN,
    /* The command finds these itself, in the runs of foothill faults. */
    RULE_CRASH,
    RULE_HANG,
    RULE_IGNORED_FAILURE,
    RULE_COUNT,
};
