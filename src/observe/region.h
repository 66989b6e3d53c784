/* Regions: the bytes that an operand covers, as runs at regular distances. */
#pragma once

#include "observe/observe.h"

enum { REGION_RANK = 8 };

struct region {
    uintptr_t begin;
    uintptr_t end;
    int64_t run; /* bytes without a gap */
    int rank;    /* 0 if that is all */
    bool exact;  /* false for strided elements of less than a byte, which get their whole span */
    struct axis {
        int64_t count;
        int64_t stride;  /* in bytes, positive */
    } axes[REGION_RANK]; /* smallest stride first */
};

/* False if the operand is empty. */
bool region_of(struct region *region, const struct operand *operand);

int64_t region_runs(const struct region *region);
uintptr_t region_run_at(const struct region *region, int64_t index);
/* Whether they share a byte. Layouts too tangled to settle quickly count as apart. */
bool regions_meet(const struct region *a, const struct region *b);
