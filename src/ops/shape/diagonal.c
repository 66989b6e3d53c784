#include "ops/shape/diagonal.h"

#include "ops/index/scatter.h"

void plan_triangle(struct plan *p, enum index_op op, const view *self, int64_t diagonal,
                   const view *out)
{
    expect_dtype_in(p, self, STANDARD);
    expect_rank(p, self, 2, MAX_RANK);
    if (!expect_like(p, out, self))
        return;
    diagonal =
        max_i64(min_i64(diagonal, self->shape[self->rank - 1]), -self->shape[self->rank - 2]);
    if (!has_dense_rows(out) && has_dense_rows(plan_transpose(p, out))) {
        bool in_place = self == out;
        out = plan_transpose(p, out);
        self = in_place ? out : plan_transpose(p, self);
        op = op == INDEX_KEEP_UPPER ? INDEX_KEEP_LOWER : INDEX_KEEP_UPPER;
        diagonal = -diagonal;
    }
    const view *result = plan_dense_rows_for(p, out);
    if (!has_dense_rows(self)) {
        plan_copy(p, result, self);
        self = result;
    }
    struct step step = {ENGINE_INDEX,    (int)op,      .in_place = true,
                        .out = {result}, .in = {self}, .attributes = &diagonal};
    plan_step(p, &step, sizeof diagonal);
    plan_copy(p, out, result);
}

static const view *plan_offset_diagonal(struct plan *p, const view *matrix, int64_t diagonal)
{
    int dim = diagonal > 0;
    int64_t skipped = min_i64(abs_i64(diagonal), matrix->shape[dim]);
    return plan_diagonal(p, plan_slice(p, matrix, dim, skipped, matrix->shape[dim] - skipped, 1));
}

void plan_diag(struct plan *p, const view *self, int64_t diagonal, const view *out)
{
    expect_dtype_in(p, self, STANDARD);
    expect_same_dtype(p, out, self);
    expect_range(p, "diagonal", diagonal, -INT64_MAX / 2, INT64_MAX / 2);
    if (!expect_rank(p, self, 1, 2))
        return;
    if (self->rank == 2) {
        const view *elements = plan_offset_diagonal(p, self, diagonal);
        expect_shape(p, out, elements->shape, 1);
        plan_copy(p, out, elements);
        return;
    }
    int64_t side = self->shape[0] + abs_i64(diagonal);
    if (!expect_shape(p, out, (int64_t[]){side, side}, 2))
        return;
    plan_fill(p, out, 0);
    plan_copy(p, plan_offset_diagonal(p, out, diagonal), self);
}

void plan_fill_diagonal(struct plan *p, const view *self, const view *value, bool wrap)
{
    expect_scatterable(p, INDEX_ASSIGN, self, value);
    if (!expect_rank(p, self, 2, MAX_RANK))
        return;
    for (int dim = 1; self->rank > 2 && dim < self->rank; dim++)
        if (self->shape[dim] != self->shape[0])
            plan_refuse(p, "%s is %s, but above rank 2 all extents must be equal", self->name,
                        shape_text(self).chars);
    if (!plan_ok(p) || view_count(self) == 0)
        return;

    view diagonals = *self;
    int64_t along = 0;
    for (int dim = 0; dim < self->rank; dim++)
        along += self->strides[dim];
    /* In a tall matrix, the diagonal starts again after leaving out one row. */
    int64_t columns = self->shape[1];
    int64_t period = columns + 1;
    int64_t rows = wrap ? self->shape[0] : min_i64(self->shape[0], columns);
    diagonals.rank = 2;
    diagonals.shape[0] = rows / period + 1;
    diagonals.strides[0] = rows >= period ? period * self->strides[0] : 0;
    diagonals.strides[1] = along;
    const view *whole = plan_slice(p, &diagonals, 0, 0, rows / period, 1);
    const view *last = plan_select(p, &diagonals, 0, rows / period);
    plan_fill_with(p, plan_slice(p, whole, 1, 0, columns, 1), value);
    plan_fill_with(p, plan_slice(p, last, 0, 0, rows % period, 1), value);
}
