/* What a plan function works with: the plan, its arguments, and steps.
 *
 * A plan keeps its first error and owns all memory that it hands out, so a plan function has no
 * cleanup path. After an error, checks and steps do nothing; but test plan_ok before relying on
 * what a check established. Plan functions never see tensor data.
 *
 * Overlap between arguments needs no care: an input that a step would read after another
 * argument's write has clobbered it is first copied to the workspace. */
#pragma once

#include "steps/step.h"

struct plan;

/* A tensor has fewer elements than this, counting an empty dimension as 1. */
#define MAX_ELEMENTS ((int64_t)1 << 56)
/* The largest extent for which a plan may hold something for each index, such as a step. */
enum { MAX_UNROLLED = 1000000 };

/* An optional argument that is absent is null, and so may a member of a list be. */
typedef struct view_list {
    const char *name;
    int count;
    const view **items;
} view_list;

/* An aclIntArray or an aclBoolArray. */
typedef struct int_list {
    const char *name;
    int count;
    const int64_t *items;
} int_list;

/* A null-terminated array of views. */
#define VIEWS(...) ((const view *const[]){__VA_ARGS__, NULL})

bool plan_ok(const struct plan *p);
/* Refuses the call with 161002. Always returns false. */
bool plan_refuse(struct plan *p, const char *format, ...) PRINTF_LIKE(2) __attribute__((cold));
/* Refuses with 161001 an optional argument that turns out to be needed. */
bool expect_present(struct plan *p, const void *argument, const char *name);

/* Memory that lives as long as the plan. Null, with the plan failed, if the host has none. */
void *plan_alloc(struct plan *p, size_t bytes);
/* Appends a copy of the step and of its attributes. A step whose outputs are all empty is dropped.
 */
void plan_step(struct plan *p, const struct step *step, size_t attributes_size);
/* Lets two outputs be the very same elements, which is otherwise refused. The later write wins. */
void plan_allow_overlap(struct plan *p, const view *a, const view *b);
/* Whether two outputs overlap in part, so that neither could hold its result. An operator that
 * accepts this must then write neither, and the executor refuses new addresses for them. */
bool plan_discard_if_overlapping(struct plan *p, const view *a, const view *b);
