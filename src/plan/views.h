/* New views: of the same memory, of the workspace, and of constants. None of these adds a step.
 * Dimensions count from 0 and must be valid; a result is never null. */
#pragma once

#include "plan/plan.h"

/* ---- Constants, which rank as scalars in promotion ---- */

const view *plan_constant(struct plan *p, const char *name, enum dtype dtype, union constant value);
const view *plan_real(struct plan *p, double value);
const view *plan_integer(struct plan *p, int64_t value);
static inline bool view_is_constant(const view *v) { return v && v->buffer == BUFFER_CONSTANT; }
/* A scalar argument's value; of a complex one, the real part. */
double scalar_real(const view *scalar);
bool scalar_equals(const view *scalar, double value);

/* ---- The workspace: dense, and uninitialised ---- */

const view *plan_temp(struct plan *p, enum dtype dtype, const int64_t *shape, int rank);
const view *plan_temp_like(struct plan *p, enum dtype dtype, const view *model);

/* ---- The same memory ---- */

const view *plan_slice(struct plan *p, const view *v, int dim, int64_t start, int64_t length,
                       int64_t step);
const view *plan_permute(struct plan *p, const view *v, const int *order);
/* Moves one dimension to another position, keeping the order of the rest. */
const view *plan_move_dim(struct plan *p, const view *v, int from, int to);
/* Exchanges the last two dimensions. */
const view *plan_transpose(struct plan *p, const view *v);
/* Fails the plan at the rank limit. */
const view *plan_unsqueeze(struct plan *p, const view *v, int dim);
/* A view of rank 0 as one of rank 1, which is how PyTorch indexes it. Null gives null. */
const view *plan_at_least_1d(struct plan *p, const view *v);
/* Drops a dimension, keeping one index of it. */
const view *plan_select(struct plan *p, const view *v, int dim, int64_t index);
const view *plan_diagonal(struct plan *p, const view *matrix);
/* Broadcasts, with strides of 0. */
const view *plan_expand(struct plan *p, const view *v, const int64_t *shape, int rank);
/* The same elements in the same order with another shape, or null if no strides can give that.
 * They always can for a dense view. */
const view *plan_try_reshape(struct plan *p, const view *v, const int64_t *shape, int rank);
/* Another dtype of the same size. */
const view *plan_reinterpret(struct plan *p, const view *v, enum dtype dtype);
/* The real (0) or imaginary (1) parts of a complex view. */
const view *plan_complex_part(struct plan *p, const view *v, int part);
