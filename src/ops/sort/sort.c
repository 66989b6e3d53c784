#include "ops/sort/sort.h"

#include "plan/index.h"
#include "plan/reduce.h"
#include "plan/sort.h"

/* `kept` elements of each slice, whose ranks begin at 0. */
static void plan_first_ranks(struct plan *p, const view *self, int dim, int64_t kept,
                             bool descending, const view *values, const view *indices)
{
    view result = *self;
    result.shape[dim] = kept;
    expect_dtype_in(p, self, REALS);
    expect_same_dtype(p, values, self);
    expect_shape(p, values, result.shape, result.rank);
    expect_positions(p, indices, slice_length(self, one_dim(dim)));
    if (expect_shape(p, indices, result.shape, result.rank))
        plan_sorting(p, plan_at_least_1d(p, values), plan_at_least_1d(p, indices),
                     plan_at_least_1d(p, self), dim, descending, 0);
}

void plan_sort(struct plan *p, const view *self, bool stable, int64_t dim, bool descending,
               const view *values, const view *indices)
{
    (void)stable; /* it always is */
    int along = expect_dim(p, "dim", dim, self);
    plan_first_ranks(p, self, along, self->shape[along], descending, values, indices);
}

void plan_topk(struct plan *p, const view *self, int64_t k, int64_t dim, bool largest, bool sorted,
               const view *values, const view *indices)
{
    (void)sorted; /* they always are */
    int along = expect_dim(p, "dim", dim, self);
    if (expect_range(p, "k", k, 0, slice_length(self, one_dim(along))))
        plan_first_ranks(p, self, along, k, largest, values, indices);
}

void plan_kthvalue(struct plan *p, const view *self, int64_t k, int64_t dim, bool keep,
                   const view *values, const view *indices)
{
    int along = expect_dim(p, "dim", dim, self);
    dim_set dims = one_dim(along);
    int64_t length = slice_length(self, dims);
    expect_dtype_in(p, self, REALS);
    expect_range(p, "k", k, 1, length);
    expect_same_dtype(p, values, self);
    expect_reduced_shape(p, values, self, dims, keep);
    expect_positions(p, indices, length);
    if (!expect_reduced_shape(p, indices, self, dims, keep))
        return;
    self = plan_at_least_1d(p, self);
    plan_sorting(p, plan_keep_dims(p, values, self, dims), plan_keep_dims(p, indices, self, dims),
                 self, along, false, k - 1);
}

/* ---- Searching ---- */

/* As dense rows, rounded to the dtype in which PyTorch compares, in one that the engine takes. */
static const view *plan_comparable(struct plan *p, const view *v, enum dtype common, int64_t rows)
{
    enum dtype dtype = dtype_in(common, FLOATS) ? F32 : common == F64 ? F64 : I64;
    if (v->dtype != common)
        v = plan_dense_as(p, v, common);
    return plan_reshape(p, plan_dense_as(p, v, dtype), (int64_t[]){rows, view_count(v) / rows}, 2);
}

static bool expect_same_leading_shape(struct plan *p, const view *v, const view *model)
{
    bool same = v->rank == model->rank;
    for (int dim = 0; same && dim < v->rank - 1; dim++)
        same = v->shape[dim] == model->shape[dim];
    if (same)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but must differ from %s, which is %s, only in its last extent",
                       v->name, shape_text(v).chars, model->name, shape_text(model).chars);
}

void plan_search(struct plan *p, const view *sequence, const view *self, bool narrow, bool right,
                 const view *sorter, const view *out)
{
    expect_dtype_in(p, sequence, ORDERED);
    expect_dtype_in(p, self, ORDERED);
    expect_same_shape(p, sorter, sequence);
    expect_dtype(p, out, narrow ? I32 : I64);
    expect_same_shape(p, out, self);
    if (!expect_rank(p, sequence, 1, MAX_RANK))
        return;
    int last = sequence->rank - 1;
    expect_positions(p, out, sequence->shape[last] + 1);
    if (last > 0)
        expect_same_leading_shape(p, self, sequence);
    enum dtype common = plan_promote(p, VIEWS(sequence, self), 2);
    if (!plan_ok(p) || view_count(sequence) == 0 || view_count(self) == 0) {
        plan_fill(p, out, 0);
        return;
    }

    struct selection selection;
    if (sorter && select_elements(p, &selection, sequence, last, sorter)) {
        const view *sorted = plan_temp_like(p, sequence->dtype, sequence);
        plan_gather_step(p, sorted, sequence, &selection, NULL);
        sequence = sorted;
    }
    int64_t rows = shape_count(sequence->shape, last);
    struct step step = {
        ENGINE_SORT, right ? SORT_SEARCH_RIGHT : SORT_SEARCH_LEFT,
        .out = {plan_dense_for_as(p, out, I64)},
        .in = {plan_comparable(p, sequence, common, rows), plan_comparable(p, self, common, rows)}};
    plan_step(p, &step, 0);
    plan_copy(p, out, step.out[0]);
}

void plan_bucketize(struct plan *p, const view *self, const view *boundaries, bool narrow,
                    bool right, const view *out)
{
    if (expect_rank(p, boundaries, 1, 1))
        plan_search(p, boundaries, self, narrow, right, NULL, out);
}
