/* Operators on lists: each member gets the steps of the operator on one tensor. */
#pragma once

#include "ops/ops.h"
#include "ops/optim/scaler.h"

/* A null-terminated array of lists. */
#define LISTS(...) ((const view_list *const[]){__VA_ARGS__, NULL})

/* Each gives a list as long as `model`, and never null. */

/* The same scalar, or tensor of one element, for every member. */
const view_list *plan_for_all(struct plan *p, const view *scalar, const view_list *model);
/* The elements of a vector, one for each member. */
const view_list *plan_one_each(struct plan *p, const view *scalars, const view_list *model);

/* The lists are the map's operands. MAP_ADD and MAP_SUB may have alpha as a third. */
void plan_foreach(struct plan *p, enum map_op op, const view_list *out,
                  const view_list *const *operands);
void plan_foreach_round(struct plan *p, const view_list *x, const view *mode, const view_list *out);
void plan_foreach_norm(struct plan *p, const view_list *x, const view *order, const view_list *out);
void plan_foreach_zero(struct plan *p, const view_list *x);
