/* Checks of arguments. Each refuses the plan with a message that shows the values, and returns
 * plan_ok. A null view is an absent optional argument, and passes. */
#pragma once

#include "plan/plan.h"

enum {
    INDEX_DTYPES = SET(I32) | SET(I64),
    /* Those that can be moved, though some have no arithmetic. */
    MOVABLE = STANDARD | SET(C32) | SET(F8_E4M3) | SET(F8_E5M2) | SET(F8_E8M0) | SET(HIF8),
};

/* "[2, 3]" */
struct text shape_text(const view *v);
bool same_shape(const view *a, const view *b);

/* Null for an optional argument that is given as an empty one. */
static inline const view *unless_empty(const view *v) { return v && view_count(v) > 0 ? v : NULL; }

static inline const int_list *unless_empty_list(const int_list *list)
{
    return list && list->count > 0 ? list : NULL;
}

/* Shape [0], which clients pass for "nothing" where other empty shapes have a meaning. */
static inline bool is_placeholder(const view *v) { return v->rank == 1 && v->shape[0] == 0; }

bool expect_dtype(struct plan *p, const view *v, enum dtype dtype);
bool expect_dtype_in(struct plan *p, const view *v, dtype_set dtypes);
bool expect_same_dtype(struct plan *p, const view *v, const view *model);
/* torch.can_cast from a result's dtype to an output's. */
bool expect_castable(struct plan *p, enum dtype result, const view *out);
/* A dtype attribute that must describe an output. */
bool expect_dtype_attribute(struct plan *p, const char *name, enum dtype dtype, const view *out);

bool expect_rank(struct plan *p, const view *v, int low, int high);
bool expect_shape(struct plan *p, const view *v, const int64_t *shape, int rank);
bool expect_same_shape(struct plan *p, const view *v, const view *model);
/* The same shape and dtype. */
bool expect_like(struct plan *p, const view *v, const view *model);
/* For a shape that is put together from several arguments: no tensor could be larger. */
bool expect_countable(struct plan *p, const char *name, const int64_t *shape, int rank);
bool expect_broadcasts_to(struct plan *p, const view *v, const view *model);
/* For operators whose channels are dimension 1, which a format such as NHWC would contradict. */
bool expect_channels_first(struct plan *p, const view *v);
/* The output if a mask asks for it, and then it must be present; otherwise null. */
const view *wanted_output(struct plan *p, bool wanted, const view *out, const char *name);

/* Returns the dimension counted from 0, or 0 after refusing. Rank 0 is taken as rank 1. */
int expect_dim(struct plan *p, const char *name, int64_t dim, const view *v);
bool expect_range(struct plan *p, const char *name, int64_t value, int64_t low, int64_t high);
bool expect_count(struct plan *p, const int_list *list, int64_t count);
/* A list with at least one member, and none of them null. */
bool expect_members(struct plan *p, const view_list *list);
/* The same, and as long as the model. */
bool expect_parallel(struct plan *p, const view_list *list, const view_list *model);

/* Returns the index of the text among the choices, or 0 after refusing. */
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})
int expect_choice(struct plan *p, const char *name, const char *text, const char *const *choices);
