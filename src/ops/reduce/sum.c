#include "ops/reduce/sum.h"

/* Sums or multiplies in the output's dtype. */
static void plan_accumulation(struct plan *p, enum reduce_op op, const view *self, dim_set dims,
                              const view *out)
{
    expect_dtype_in(p, self, op == REDUCE_NANSUM ? REALS : STANDARD);
    expect_dtype_in(p, out, op == REDUCE_MEAN ? INEXACT : op == REDUCE_NANSUM ? REALS : STANDARD);
    if (op == REDUCE_NANSUM && !dtype_in(self->dtype, ALL_FLOATS))
        op = REDUCE_SUM;
    if (op == REDUCE_NANSUM)
        expect_dtype_in(p, out, ALL_FLOATS);
    if (out->dtype == BOOL)
        op = op == REDUCE_PROD ? REDUCE_MIN : REDUCE_MAX;
    /* A half that is widened anyway is best read as it is. */
    bool only_widens = dtype_in(self->dtype, HALVES) && out->dtype == F32;
    enum dtype dtype = only_widens ? self->dtype : out->dtype;
    plan_reduction(p, &(struct reduction){op, self, dims, dtype, .out = out});
}

void plan_sum(struct plan *p, enum reduce_op op, const view *self, const int_list *dims, bool keep,
              enum dtype dtype, const view *out)
{
    dim_set reduced = expect_dims(p, dims, self);
    expect_dtype_attribute(p, "dtype", dtype, out);
    expect_reduced_shape(p, out, self, reduced, keep);
    plan_accumulation(p, op, self, reduced, out);
}

void plan_prod(struct plan *p, const view *self, enum dtype dtype, const view *out)
{
    expect_dtype_attribute(p, "dtype", dtype, out);
    expect_one_element(p, out);
    plan_accumulation(p, REDUCE_PROD, self, all_dims(self), out);
}

void plan_prod_dim(struct plan *p, const view *self, int64_t dim, bool keep, enum dtype dtype,
                   const view *out)
{
    dim_set reduced = one_dim(expect_dim(p, "dim", dim, self));
    expect_dtype_attribute(p, "dtype", dtype, out);
    expect_reduced_shape(p, out, self, reduced, keep);
    plan_accumulation(p, REDUCE_PROD, self, reduced, out);
}

void plan_trace(struct plan *p, const view *self, const view *out)
{
    expect_rank(p, self, 2, 2);
    expect_castable(p, dtype_in(self->dtype, INTS_AND_BOOL) ? I64 : self->dtype, out);
    if (!expect_one_element(p, out))
        return;
    const view *diagonal = plan_diagonal(p, self);
    plan_accumulation(p, REDUCE_SUM, diagonal, all_dims(diagonal), out);
}
