/* Hands a task's declarations to the tool that asked for them. */
#pragma once

#include "observe/observe.h"

/* The first member of a tool's own struct. */
struct listener {
    void (*operand)(struct listener *self, const struct operand *operand);
    /* If null, a copy is heard as its two operands. */
    void (*copy)(struct listener *self, const struct operand *to, const struct operand *from);

    const char *function;
    const struct site *site;
    int64_t flops;
    /* Null unless the task is being submitted to the checker. */
    struct lane *lane;
    uint64_t ticket;
};

void listen_to(struct listener *listener, const struct work *work);

/* nan.c */
bool inputs_are_finite(const struct work *work);
void check_outputs_finite(const struct work *work);

/* profile.c */
void profile_run(const struct run *run, int64_t end);
