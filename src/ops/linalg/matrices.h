/* Batches of matrices: the last two dimensions of a view. */
#pragma once

#include "ops/ops.h"
#include "plan/matmul.h"
#include "steps/linalg.h"

static inline int64_t rows_of(const view *v) { return v->shape[v->rank - 2]; }
static inline int64_t columns_of(const view *v) { return v->shape[v->rank - 1]; }

/* The shape of the same batch with other matrices. Only the shape means anything. */
static inline view with_matrices(const view *v, int64_t rows, int64_t columns)
{
    view model = *v;
    model.shape[v->rank - 2] = rows;
    model.shape[v->rank - 1] = columns;
    return model;
}

bool expect_matrices(struct plan *p, const view *v, dtype_set dtypes);
bool expect_square(struct plan *p, const view *v);
/* Of the model's dtype and batch. */
bool expect_matrices_like(struct plan *p, const view *v, const view *model, int64_t rows,
                          int64_t columns);
/* The batches of a and b broadcast to the output's, whose matrices have this size. */
bool expect_batches(struct plan *p, const view *out, const view *a, const view *b, int64_t rows,
                    int64_t columns);
/* A dense copy or view in that dtype, broadcast to the model's batch. */
const view *plan_for_batch(struct plan *p, const view *v, const view *model, enum dtype dtype);
