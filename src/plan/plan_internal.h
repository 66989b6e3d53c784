/* The inside of a plan, for the plan layer alone. */
#pragma once

#include <stdatomic.h>

#include "plan/entry.h"

/* One tensor argument, or one member of a list of them. */
struct buffer {
    const view *view;       /* null for an absent optional tensor */
    const void *descriptor; /* the aclTensor that it was planned with */
    char *address;
    unsigned role;
    int parameter;      /* its position in the prototype, shared by the members of a list */
    bool channels_last; /* by its format's tag */
    bool used;
    bool written;
    bool filled;          /* with one value, by steps that allow for its overlapping itself */
    bool discarded;       /* an output that the plan leaves out because of where it lies */
    uint64_t may_overlap; /* a bit for each of the first buffers */
};

struct step_node {
    struct step step;
    int output_count; /* one past the last that is present */
    int input_count;
    const char *origin; /* in a plan for several operators, the one that added the step */
    struct step_node *next;
};

struct arena_block;

/* Constant once phase one has ended, apart from the buffers' addresses, which launches copy. */
struct plan {
    struct operator_info *info;
    aclnnStatus status;
    bool importing; /* until the plan function is called */
    dtype_set refused_dtypes;

    struct buffer *buffers;
    int buffer_count;
    int buffer_capacity;
    int parameter_count;

    struct step_node *steps;
    struct step_node **steps_end;
    const char *origin; /* of the next steps */
    int64_t elements;   /* of all steps' operands: a measure of the work */
    int64_t workspace_size;
    const struct true_shape *true_shapes; /* of outputs whose shape depends on data */

    /* All steps, if they are many maps of which none touches what another writes; else null. */
    const struct step_node **independent_steps;
    int64_t independent_count;

    bool repeatable;
    bool readdressed;
    atomic_int references; /* the executor's handle, and each queued launch */

    char *arena_next;
    char *arena_end;
    struct arena_block *arena_blocks;
};

struct plan *plan_new(struct operator_info *info);
void plan_release(struct plan *p);
bool plan_fail(struct plan *p, aclnnStatus status, const char *format, ...) PRINTF_LIKE(3)
    __attribute__((cold));
/* A copy that the caller may change until it hands it on. Never null. */
view *plan_clone(struct plan *p, const view *v);
