#include "ops/shape/rearrange.h"

#include "ops/shape/boxes.h"
#include "plan/reduce.h"

/* Copies a view of self that must have the output's shape. */
static void plan_rearranged(struct plan *p, const view *out, const view *rearranged)
{
    expect_dtype_in(p, rearranged, MOVABLE);
    expect_same_dtype(p, out, rearranged);
    expect_shape(p, out, rearranged->shape, rearranged->rank);
    plan_copy(p, out, rearranged);
}

void plan_permuted_copy(struct plan *p, const view *self, const int_list *dims, const view *out)
{
    if (!expect_count(p, dims, self->rank))
        return;
    expect_dims(p, dims, self);
    int order[MAX_RANK];
    for (int i = 0; i < self->rank; i++)
        order[i] = expect_dim(p, dims->name, dims->items[i], self);
    plan_rearranged(p, out, plan_permute(p, self, order));
}

static int64_t position_within(int64_t position, int64_t extent)
{
    return position < 0 ? max_i64(position + extent, 0) : min_i64(position, extent);
}

void plan_slice_copy(struct plan *p, const view *self, int64_t dim, int64_t start, int64_t end,
                     int64_t step, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_rank(p, self, 1, MAX_RANK);
    if (!expect_range(p, "step", step, 1, INT64_MAX))
        return;
    start = position_within(start, self->shape[along]);
    end = position_within(end, self->shape[along]);
    int64_t length = end > start ? (end - start - 1) / step + 1 : 0;
    plan_rearranged(p, out, plan_slice(p, self, along, start, length, step));
}

void plan_flip(struct plan *p, const view *self, const int_list *dims, const view *out)
{
    dim_set flipped = dims->count > 0 ? expect_dims(p, dims, self) : 0;
    for (int dim = 0; dim < self->rank; dim++)
        if (flipped & one_dim(dim) && self->shape[dim] > 1)
            self = plan_slice(p, self, dim, self->shape[dim] - 1, self->shape[dim], -1);
    plan_rearranged(p, out, self);
}

void plan_flatten(struct plan *p, const view *self, int64_t axis, const view *out)
{
    expect_dtype_in(p, self, MOVABLE);
    expect_same_dtype(p, out, self);
    if (!expect_range(p, "axis", axis, -self->rank, self->rank))
        return;
    int split = (int)(axis < 0 ? axis + self->rank : axis);
    int64_t shape[] = {shape_count(self->shape, split),
                       shape_count(self->shape + split, self->rank - split)};
    if (!expect_shape(p, out, shape, 2))
        return;
    const view *unflattened = plan_try_reshape(p, out, self->shape, self->rank);
    plan_copy(p, unflattened ? unflattened : out,
              unflattened ? self : plan_reshape(p, self, shape, 2));
}

/* ---- Rolling ---- */

static void plan_shifted(struct plan *p, const view *out, const view *self, const int64_t *shifts)
{
    struct cuts cuts = {0};
    for (int dim = 0; dim < self->rank; dim++) {
        int64_t extent = self->shape[dim];
        int64_t shift = (shifts[dim] % extent + extent) % extent;
        cuts.counts[dim] = shift ? 2 : 0;
        cuts.stretches[dim][0] = (struct stretch){0, shift, extent - shift, 1};
        cuts.stretches[dim][1] = (struct stretch){shift, extent - shift, 0, 1};
    }
    plan_copy_boxes(p, &cuts, out, self);
}

void plan_roll(struct plan *p, const view *self, const int_list *shifts, const int_list *dims,
               const view *out)
{
    expect_dtype_in(p, self, MOVABLE);
    expect_like(p, out, self);
    int64_t count = view_count(self);
    if (!expect_count(p, shifts, dims->count > 0 ? dims->count : 1) || count == 0)
        return;
    if (dims->count == 0) {
        const view *dense = plan_dense_for(p, out);
        plan_shifted(p, plan_reshape(p, dense, &count, 1), plan_reshape(p, self, &count, 1),
                     shifts->items);
        plan_copy(p, out, dense);
        return;
    }
    int64_t total[MAX_RANK] = {0};
    for (int i = 0; i < dims->count; i++) {
        int dim = expect_dim(p, dims->name, dims->items[i], self);
        total[dim] += self->rank > 0 ? shifts->items[i] % self->shape[dim] : 0;
    }
    plan_shifted(p, out, self, total);
}

/* ---- Windows ---- */

void plan_unfold_backward(struct plan *p, const view *gradient, const int_list *sizes, int64_t dim,
                          int64_t size, int64_t step, const view *out)
{
    expect_dtype_in(p, gradient, STANDARD);
    expect_same_dtype(p, out, gradient);
    expect_shape(p, out, sizes->items, sizes->count);
    expect_rank(p, out, 0, MAX_RANK - 1);
    int along = expect_dim(p, "dim", dim, out);
    bool is_scalar = out->rank == 0;
    out = plan_at_least_1d(p, out);
    expect_range(p, "step", step, 1, INT64_MAX);
    if (!expect_range(p, "size", size, 0, out->shape[along]))
        return;
    int last = out->rank;
    int64_t count = (out->shape[along] - size) / step + 1;
    view windows = *out;
    windows.shape[along] = is_scalar ? 1 : count;
    windows.shape[windows.rank++] = size;
    if (!expect_shape(p, gradient, windows.shape + is_scalar, windows.rank - is_scalar))
        return;
    gradient = plan_expand(p, gradient, windows.shape, windows.rank);

    bool overlap = step < size && count > 1;
    const view *sums = overlap && dtype_in(out->dtype, HALVES) ? plan_temp_like(p, F32, out) : out;
    windows = *plan_unsqueeze(p, plan_slice(p, sums, along, 0, windows.shape[along], step), last);
    windows.shape[last] = size;
    windows.strides[last] = size > 1 ? sums->strides[along] : 0;
    plan_fill(p, sums, 0);
    /* Elements cannot meet within one window, nor within `step` positions of all windows. */
    int cut = overlap && count < ceil_div(size, step) ? along : last;
    int64_t width = cut == along ? 1 : overlap ? step : size;
    int64_t end = view_count(gradient) > 0 ? windows.shape[cut] : 0;
    if (overlap)
        expect_range(p, "the number of windows over one element", ceil_div(end, width), 0,
                     MAX_UNROLLED);
    for (int64_t at = 0; at < end && plan_ok(p); at += width) {
        int64_t length = min_i64(width, windows.shape[cut] - at);
        const view *target = plan_slice(p, &windows, cut, at, length, 1);
        const view *part = plan_slice(p, gradient, cut, at, length, 1);
        if (at == 0)
            plan_copy(p, target, part);
        else
            plan_map_step(p, out->dtype == BOOL ? MAP_OR : MAP_ADD, sums->dtype, target,
                          VIEWS(target, part));
    }
    plan_copy(p, out, sums);
}
