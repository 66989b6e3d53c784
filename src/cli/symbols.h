/* The debug-information reader. It is a module of its own, so that only a command that has a stack
 * to show needs elfutils. */
#pragma once

#include <stdint.h>

/* Any part may be null or 0. Texts stay valid. */
struct place {
    const char *function;
    const char *file;
    int line;
};

/* Finds the code at an address of a module: first its function, and then those that it was inlined
 * into. Returns how many places it gave, which is at least 1. */
int foothill_find_places(const char *module, uint64_t address, struct place *places, int capacity);
