/* The lowest position at which any chunk met bad data, so that every run reports the same one. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define NO_FAULT INT64_MAX

static inline void note_fault(_Atomic int64_t *first, int64_t position)
{
    int64_t known = *first;
    while (position < known && !atomic_compare_exchange_weak(first, &known, position))
        continue;
}
