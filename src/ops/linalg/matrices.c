#include "ops/linalg/matrices.h"

bool expect_matrices(struct plan *p, const view *v, dtype_set dtypes)
{
    expect_dtype_in(p, v, dtypes);
    return expect_rank(p, v, 2, MAX_RANK);
}

bool expect_square(struct plan *p, const view *v)
{
    if (!plan_ok(p) || rows_of(v) == columns_of(v))
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but its matrices must be square", v->name,
                       shape_text(v).chars);
}

bool expect_matrices_like(struct plan *p, const view *v, const view *model, int64_t rows,
                          int64_t columns)
{
    view wanted = with_matrices(model, rows, columns);
    expect_same_dtype(p, v, model);
    return expect_shape(p, v, wanted.shape, wanted.rank);
}

bool expect_batches(struct plan *p, const view *out, const view *a, const view *b, int64_t rows,
                    int64_t columns)
{
    view first = with_matrices(a, rows, columns);
    view second = with_matrices(b, rows, columns);
    expect_same_dtype(p, b, a);
    expect_same_dtype(p, out, a);
    return expect_broadcast(p, out, VIEWS(&first, &second), 2);
}

const view *plan_for_batch(struct plan *p, const view *v, const view *model, enum dtype dtype)
{
    view wanted = with_matrices(model, rows_of(v), columns_of(v));
    return plan_dense_as(p, plan_expand(p, v, wanted.shape, wanted.rank), dtype);
}
