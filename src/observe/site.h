/* Sites: a public function and the stack that called it, stored once however often it recurs. */
#pragma once

#include "base/util.h"
#include "observe/records.h"

struct site {
    const char *function;
    /* The same in every run of a program, wherever its modules are loaded. */
    uint64_t fingerprint;
    int depth;
    struct frame {
        const char *module;
        uintptr_t offset; /* of the call instruction */
    } frames[MAX_FRAMES];

    uint64_t key; /* of the raw stack */
    struct site *next;
};

/* Without stacks, a site is only its function. */
void sites_start(bool with_stacks);
void site_enter_call(const char *function);
/* The function that this thread entered last. */
const char *site_function(void);
/* Neither returns null. The second is for a signal handler: the code that it interrupted. */
const struct site *site_of_call(void);
const struct site *site_of_trap(void);

void record_site(const struct site *site);

static inline uint64_t hash_in(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9E3779B97F4A7C15;
    return hash ^ hash >> 32;
}
