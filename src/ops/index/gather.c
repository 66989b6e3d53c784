#include "ops/index/gather.h"

static void plan_selected(struct plan *p, const view *out, const view *table,
                          const struct selection *selection)
{
    expect_dtype_in(p, table, MOVABLE);
    expect_same_dtype(p, out, table);
    if (expect_shape(p, out, selection->shape, selection->rank))
        plan_gather_step(p, out, table, selection, NULL);
}

static void plan_slices(struct plan *p, const view *self, int dim, const view *index, bool wraps,
                        const view *out)
{
    struct selection selection;
    if (!select_slices(p, &selection, plan_at_least_1d(p, self), dim, index))
        return;
    selection.attributes.wraps = wraps;
    plan_selected(p, out, plan_at_least_1d(p, self), &selection);
}

void plan_take_slices(struct plan *p, const view *self, int64_t dim, const view *index,
                      const view *out)
{
    plan_slices(p, self, expect_dim(p, "dim", dim, self), index, true, out);
}

void plan_index_select(struct plan *p, const view *self, int64_t dim, const view *index,
                       const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_rank(p, index, 0, 1);
    plan_slices(p, self, along, plan_at_least_1d(p, index), false,
                self->rank == 0 ? plan_at_least_1d(p, out) : out);
}

void plan_take(struct plan *p, const view *self, const view *index, const view *out)
{
    int64_t count = view_count(self);
    if (expect_dtype_in(p, self, MOVABLE))
        plan_slices(p, plan_reshape(p, self, &count, 1), 0, index, true, out);
}

void plan_embedding(struct plan *p, const view *weight, const view *indices, const view *out)
{
    expect_rank(p, weight, 2, 2);
    plan_slices(p, weight, 0, indices, false, out);
}

void plan_gather(struct plan *p, const view *self, int64_t dim, const view *index, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_dtype_in(p, self, MOVABLE);
    expect_same_dtype(p, out, self);
    /* PyTorch asks nothing of an empty index. */
    if (!expect_same_shape(p, out, index) || view_count(index) == 0)
        return;
    self = plan_at_least_1d(p, self);
    struct selection selection;
    if (select_elements(p, &selection, self, along, plan_at_least_1d(p, index)))
        plan_gather_step(p, plan_at_least_1d(p, out), self, &selection, NULL);
}
