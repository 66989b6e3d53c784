#include "ops/other/sparse.h"

#include "ops/index/scatter.h"

void plan_coalesce(struct plan *p, const view *distinct, const view *targets, const view *indices,
                   const view *values, const view *new_indices, const view *new_values)
{
    expect_rank(p, distinct, 1, 1);
    expect_rank(p, targets, 1, 1);
    expect_dtype_in(p, indices, INDEX_DTYPES);
    expect_rank(p, indices, 2, 2);
    expect_same_dtype(p, new_indices, indices);
    expect_scatterable(p, INDEX_ADD, values, new_values);
    if (!expect_rank(p, values, 1, MAX_RANK))
        return;
    view result = *values;
    result.shape[0] = distinct->shape[0];
    expect_shape(p, new_values, result.shape, result.rank);
    if (!expect_shape(p, new_indices, (int64_t[]){distinct->shape[0], indices->shape[1]}, 2))
        return;
    plan_fill(p, new_indices, 0);
    plan_index_assign(p, new_indices, 0, targets, indices, new_indices);
    plan_fill(p, new_values, 0);
    plan_index_add(p, new_values, 0, targets, values, plan_integer(p, 1), new_values);
}
