/* The workspace as steps use it: ranges of bytes that no view crosses. For the plan layer alone. */
#pragma once

#include "plan/direct.h"
#include "plan/overlap.h"
#include "plan/plan_internal.h"

struct region {
    struct span span;
    int64_t last_step; /* that reads or writes it */
    int64_t last_read; /* -1 if no step does */
};

struct regions {
    struct region *items; /* in the order of their offsets; free it */
    int64_t count;
};

/* False, with the plan failed, if the host is out of memory. */
bool find_regions(struct plan *p, struct regions *regions);
/* Null for a view that is null, empty or not of the workspace. */
struct region *workspace_region(const struct regions *regions, const view *v);

/* Replaces runs of map steps by chains. */
void fuse_maps(struct plan *p, const struct regions *regions);
