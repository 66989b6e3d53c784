#include "ops/reduce/extreme.h"

static void plan_search(struct plan *p, enum reduce_op op, const view *self, dim_set dims,
                        const view *out, const view *second_out)
{
    expect_dtype_in(p, self, ORDERED);
    expect_filled_slices(p, self, dims);
    expect_same_dtype(p, out, self);
    if (op == REDUCE_ARGMAX || op == REDUCE_ARGMIN)
        expect_positions(p, second_out, slice_length(self, dims));
    else
        expect_same_dtype(p, second_out, self);
    plan_reduction(
        p, &(struct reduction){op, self, dims, self->dtype, .out = out, .second_out = second_out});
}

void plan_extremes(struct plan *p, enum reduce_op op, const view *self, const int_list *dims,
                   bool keep, const view *out, const view *second_out)
{
    dim_set reduced = expect_dims(p, dims, self);
    expect_reduced_shape(p, out, self, reduced, keep);
    expect_reduced_shape(p, second_out, self, reduced, keep);
    plan_search(p, op, self, reduced, out, second_out);
}

void plan_extremes_of_all(struct plan *p, enum reduce_op op, const view *self, const view *out,
                          const view *second_out)
{
    expect_one_element(p, out);
    expect_one_element(p, second_out);
    plan_search(p, op, self, all_dims(self), out, second_out);
}

void plan_extremes_along(struct plan *p, enum reduce_op op, const view *self, int64_t dim,
                         bool keep, const view *out, const view *second_out)
{
    expect_dim(p, "dim", dim, self);
    plan_extremes(p, op, self, &(int_list){"dim", 1, &dim}, keep, out, second_out);
}

void plan_quantifier(struct plan *p, enum reduce_op op, const view *self, const int_list *dims,
                     bool keep, const view *out)
{
    dim_set reduced = expect_dims(p, dims, self);
    expect_dtype_in(p, self, STANDARD);
    expect_dtype_in(p, out, SET(BOOL) | SET(U8));
    expect_reduced_shape(p, out, self, reduced, keep);
    plan_reduction(p, &(struct reduction){op, self, reduced, BOOL, .out = out});
}

void plan_tensors_equal(struct plan *p, const view *self, const view *other, const view *out)
{
    enum dtype dtype = plan_promote(p, VIEWS(self, other), 2);
    expect_dtype(p, out, BOOL);
    expect_one_element(p, out);
    if (!same_shape(self, other)) {
        plan_fill(p, out, false);
        return;
    }
    const view *matches = plan_temp_like(p, BOOL, self);
    plan_map_step(p, MAP_EQUAL, dtype, matches, VIEWS(self, other));
    plan_reduce(p, REDUCE_MIN, out, matches, all_dims(matches));
}
