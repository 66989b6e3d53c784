/* Sets of addresses, as sorted ranges that do not touch. */
#pragma once

#include "base/util.h"

struct range {
    uintptr_t begin;
    uintptr_t end;
};

struct ranges {
    struct range *items;
    size_t count;
    size_t capacity;
};

/* Where a set would grow too large, it errs towards holding less. */
void ranges_add(struct ranges *set, uintptr_t begin, uintptr_t end);
void ranges_remove(struct ranges *set, uintptr_t begin, uintptr_t end);
/* The first part of begin to end that is in the set. Empty, and at `end`, if there is none. */
struct range ranges_first(const struct ranges *set, uintptr_t begin, uintptr_t end);
