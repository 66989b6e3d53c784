/* Reporting what the checker finds. */
#pragma once

#include "observe/rules.h"
#include "observe/site.h"

struct finding {
    enum rule rule;
    /* The offender first. Those without a site are left out. */
    struct witness {
        const char *label;
        const struct site *site;
    } witnesses[MAX_FINDING_SITES];
};

/* A rule is reported once for each pair of the first two witnesses. */
void report(const struct finding *finding, const char *format, ...) PRINTF_LIKE(2);

/* How often this process has counted the key, this time included. With the lock held. */
int64_t count_occurrence(uint64_t key);
