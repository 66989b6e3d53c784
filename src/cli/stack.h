/* The stacks of findings: from a record's addresses to functions, files and lines. */
#pragma once

#include <jansson.h>

#include "cli/symbols.h"
#include "cli/watch.h"

struct stack_frame {
    const char *module;
    uint64_t offset;
    struct place place;
};

/* Stacks are shared, and live until the command ends. */
struct stack {
    const char *call; /* the library's function, or "" for the program's own access */
    uint64_t fingerprint;
    struct stack_frame *frames;
    size_t count;
    bool resolved;
};

struct stack *take_stack(struct record *record);
/* Reads the debug information, adds the frames that were inlined, and drops those below main. */
void resolve_stack(struct stack *stack);
void print_stack(FILE *to, int indent, const char *label, const struct stack *stack);
json_t *stack_json(const char *label, const struct stack *stack);
