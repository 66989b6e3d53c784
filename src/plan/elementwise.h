/* Elementwise steps, with PyTorch's broadcasting and promotion, and the copies built on them. */
#pragma once

#include "plan/views.h"
#include "steps/map.h"

/* The operands of a map are its inputs and then its scalar parameters. */

/* A whole operator: promotes the inputs, checks dtypes and shapes, and casts to the output. */
void plan_map(struct plan *p, enum map_op op, const view *out, const view *const *operands);
void plan_unary(struct plan *p, enum map_op op, const view *self, const view *out);
void plan_binary(struct plan *p, enum map_op op, const view *self, const view *other,
                 const view *out);

/* One step in a given dtype. The caller has seen to it that the inputs broadcast to the output. */
void plan_map_step(struct plan *p, enum map_op op, enum dtype dtype, const view *out,
                   const view *const *operands);

/* torch.result_type. After refusing, F32. */
enum dtype plan_promote(struct plan *p, const view *const *inputs, int count);
/* The inputs broadcast against each other, and give the output's shape. */
bool expect_broadcast(struct plan *p, const view *out, const view *const *inputs, int count);

/* Widens a shape so that v broadcasts to it. False, without refusing, if it cannot. */
bool widen_shape(view *joint, const view *v);

/* ---- Copies. A null view is passed over, and gives null. ---- */

/* Broadcasts and converts. Adds no step if both are one view. */
void plan_copy(struct plan *p, const view *to, const view *from);
void plan_fill(struct plan *p, const view *to, double value);
/* The view itself if it is dense and of that dtype, otherwise such a copy in the workspace. */
const view *plan_dense(struct plan *p, const view *v);
const view *plan_dense_as(struct plan *p, const view *v, enum dtype dtype);
/* The output itself if it is dense, otherwise a temporary, to plan_copy to it when it is written.
 */
const view *plan_dense_for(struct plan *p, const view *out);
const view *plan_dense_for_as(struct plan *p, const view *out, enum dtype dtype);

static inline bool has_dense_rows(const view *v)
{
    return v->shape[v->rank - 1] <= 1 || v->strides[v->rank - 1] == 1;
}

/* Like plan_dense and plan_dense_for, where only the last dimension must be dense. */
const view *plan_dense_rows(struct plan *p, const view *v);
const view *plan_dense_rows_for(struct plan *p, const view *out);
/* An input with another shape; copied only if strides cannot give that. */
const view *plan_reshape(struct plan *p, const view *v, const int64_t *shape, int rank);
/* A copy in the workspace that keeps the order of the strides, and those that are 0. */
const view *plan_snapshot(struct plan *p, const view *v);
