#include "ops/sort/unique.h"

#include "plan/index.h"
#include "plan/sort.h"
#include "plan/true_shape.h"

/* The distinct slices of self along a dimension. The inverse has an element for each slice. */
static void plan_distinct_slices(struct plan *p, const view *self, int dim, bool consecutive,
                                 const view *values, const view *inverse, const view *counts)
{
    expect_dtype_in(p, self, REALS);
    expect_same_dtype(p, values, self);
    expect_dtype(p, inverse, I64);
    expect_dtype(p, counts, I64);
    if (!expect_rank(p, values, self->rank, self->rank))
        return;
    view room = *self;
    room.shape[dim] = values->shape[dim];
    expect_shape(p, values, room.shape, room.rank);
    if (!expect_shape(p, counts, &room.shape[dim], 1))
        return;

    const view *slices = plan_dense(p, plan_move_dim(p, self, dim, 0));
    int64_t shape[] = {slices->shape[0], shape_count(slices->shape + 1, slices->rank - 1)};
    const view *rows = plan_reshape(p, slices, shape, 2);
    const view *firsts =
        plan_temp_like(p, I64, &(view){values->name, .rank = 1, .shape = {room.shape[dim]}});
    const view *count = plan_count(p);
    struct step step = {ENGINE_SORT, SORT_RUNS, .partial = true,
                        .out = {[RUN_FIRSTS] = firsts,
                                [RUN_COUNT] = count,
                                [RUN_MARKS] = plan_temp(p, BOOL, shape, 1),
                                [RUN_OF_ROW] = plan_dense_for(p, inverse),
                                [RUN_LENGTHS] = counts},
                        .in = {rows, consecutive ? NULL : plan_order_of_rows(p, rows)}};
    plan_step(p, &step, 0);
    plan_copy(p, inverse, step.out[RUN_OF_ROW]);

    struct selection selection;
    if (view_count(self) > 0 && select_slices(p, &selection, self, dim, firsts))
        plan_gather_step(p, values, self, &selection, count);
    plan_true_extent(p, values, dim, count);
    if (counts)
        plan_true_extent(p, counts, 0, count);
}

/* An inverse that was not asked for is a placeholder, unless it has the right shape. */
static const view *inverse_to_write(struct plan *p, bool wanted, const view *inverse,
                                    const view *model)
{
    if (wanted)
        expect_shape(p, inverse, model->shape, model->rank);
    return wanted || (inverse->dtype == I64 && same_shape(inverse, model)) ? inverse : NULL;
}

static void plan_elements(struct plan *p, const view *self, bool consecutive, bool wants_inverse,
                          const view *values, const view *inverse, const view *counts)
{
    int64_t count = view_count(self);
    inverse = inverse_to_write(p, wants_inverse, inverse, self);
    if (expect_dtype_in(p, self, REALS))
        plan_distinct_slices(p, plan_reshape(p, self, &count, 1), 0, consecutive, values, inverse,
                             counts);
}

static void plan_slices(struct plan *p, const view *self, int64_t dim, bool consecutive,
                        bool wants_inverse, const view *values, const view *inverse,
                        const view *counts)
{
    int along = expect_dim(p, "dim", dim, self);
    if (!expect_rank(p, self, 1, MAX_RANK))
        return;
    const view slices = {.rank = 1, .shape = {self->shape[along]}};
    plan_distinct_slices(p, self, along, consecutive, values,
                         inverse_to_write(p, wants_inverse, inverse, &slices), counts);
}

void plan_unique(struct plan *p, const view *self, bool sorted, bool wants_inverse,
                 const view *values, const view *inverse, const view *counts)
{
    (void)sorted; /* they always are */
    plan_elements(p, self, false, wants_inverse, values, inverse, counts);
}

void plan_unique_dim(struct plan *p, const view *self, int64_t dim, bool sorted, bool wants_inverse,
                     const view *values, const view *inverse, const view *counts)
{
    (void)sorted;
    plan_slices(p, self, dim, false, wants_inverse, values, inverse, counts);
}

void plan_unique_consecutive(struct plan *p, const view *self, int64_t dim, bool wants_inverse,
                             const view *values, const view *inverse, const view *counts)
{
    enum { NO_DIM = 1000 };
    if (dim == NO_DIM)
        plan_elements(p, self, true, wants_inverse, values, inverse, counts);
    else
        plan_slices(p, self, dim, true, wants_inverse, values, inverse, counts);
}
