/* Which bytes a view covers, and whether two views share any. */
#pragma once

#include "steps/view.h"

/* In bytes from the buffer's address. The view must not be empty. */
struct span {
    int64_t begin;
    int64_t end;
};

struct span view_span(const view *v);

enum overlap {
    OVERLAP_NONE,
    OVERLAP_SAME, /* each element of the one lies exactly on its counterpart in the other */
    OVERLAP_PARTIAL,
};

/* Exact, except that layouts too tangled to settle quickly count as overlapping. */
enum overlap views_overlap(const view *a, const char *a_address, const view *b,
                           const char *b_address);
bool view_overlaps_itself(const view *v);
