/* Operators that rearrange or pick elements, and that torch_npu sends by name. */
#include "graph/operators/selections.h"

#include "graph/operators/shapes.h"
#include "ops/other/sequence.h"

/* ---- A transposition and a reshape ---- */

void infer_confusion(struct plan *p, view *y, const view *x, const int_list *perm,
                     const int_list *shape, bool transpose_first)
{
    view between = *y;
    between.name = x->name;
    if (transpose_first) {
        infer_transpose(p, &between, x, perm);
        infer_reshape(p, y, &between, shape);
    } else {
        infer_reshape(p, &between, x, shape);
        infer_transpose(p, y, &between, perm);
    }
}

const view *lower_confusion(struct plan *p, const view *x, const int_list *perm,
                            const int_list *shape, bool transpose_first, const view *y)
{
    if (transpose_first)
        return plan_reshape(p, lower_transpose(p, x, perm), y->shape, y->rank);
    view between = *x;
    infer_reshape(p, &between, x, shape);
    return lower_transpose(p, plan_reshape(p, x, between.shape, between.rank), perm);
}

/* ---- Strided slices ---- */

static bool has_bit(int64_t mask, int entry) { return (uint64_t)mask >> entry & 1; }

/* A bound as Python clamps it. Going backwards, -1 lies before the first element. */
static int64_t clamped_bound(int64_t bound, int64_t extent, bool backwards)
{
    bound = bound < 0 ? bound + extent : bound;
    return max_i64(-backwards, min_i64(bound, extent - backwards));
}

static const view *take_range(struct plan *p, const view *x, int dim, const struct slicing *s,
                              int entry)
{
    int64_t extent = x->shape[dim];
    if (extent == UNKNOWN_EXTENT)
        return x;
    int64_t step = max_i64(-INT64_MAX, s->strides->items[entry]);
    bool backwards = step < 0;
    int64_t begin = s->begin->items[entry];
    int64_t end = s->end->items[entry];
    if (has_bit(s->without_begin, entry))
        begin = backwards ? INT64_MAX : INT64_MIN;
    if (has_bit(s->without_end, entry))
        end = backwards ? INT64_MIN : INT64_MAX;
    begin = clamped_bound(begin, extent, backwards);
    end = clamped_bound(end, extent, backwards);
    if (backwards ? begin <= end : begin >= end)
        return plan_slice(p, x, dim, 0, 0, 1);
    return plan_slice(p, x, dim, begin, (end - begin + (backwards ? 1 : -1)) / step + 1, step);
}

static const view *take_index(struct plan *p, const view *x, int dim, int64_t index)
{
    int64_t extent = x->shape[dim];
    if (extent == UNKNOWN_EXTENT ||
        !expect_range(p, "an index in begin", index, -extent, extent - 1))
        return plan_select(p, x, dim, 0);
    return plan_select(p, x, dim, index < 0 ? index + extent : index);
}

/* Returns the number of dimensions that no entry names, for which the ellipsis stands. */
static int expect_slicing(struct plan *p, const view *x, const struct slicing *s)
{
    expect_count(p, s->end, s->begin->count);
    expect_count(p, s->strides, s->begin->count);
    int unnamed = x->rank;
    int ellipses = 0;
    for (int entry = 0; entry < s->begin->count && plan_ok(p); entry++) {
        if (s->strides->items[entry] == 0)
            plan_refuse(p, "strides[%d] is 0", entry);
        ellipses += has_bit(s->ellipsis, entry);
        unnamed -= !has_bit(s->ellipsis | s->new_axis, entry);
    }
    if (ellipses > 1)
        plan_refuse(p, "ellipsis_mask is %#lx, but may have only one bit", s->ellipsis);
    if (unnamed < 0)
        plan_refuse(p, "begin indexes %d dimensions, but x is %s", x->rank - unnamed,
                    extents_text(x).chars);
    return unnamed;
}

/* It also serves inference, since extents that are unknown stay so. */
const view *lower_strided_slice(struct plan *p, const view *x, const struct slicing *s)
{
    int unnamed = expect_slicing(p, x, s);
    int dim = 0;
    for (int entry = 0; entry < s->begin->count && plan_ok(p); entry++) {
        if (has_bit(s->ellipsis, entry))
            dim += unnamed;
        else if (has_bit(s->new_axis, entry))
            x = plan_unsqueeze(p, x, dim++);
        else if (has_bit(s->single_index, entry))
            x = take_index(p, x, dim, s->begin->items[entry]);
        else
            x = take_range(p, x, dim++, s, entry);
    }
    return x;
}

void infer_strided_slice(struct plan *p, view *y, const view *x, const struct slicing *s)
{
    if (s->begin && s->end && s->strides && x->rank != UNKNOWN_RANK)
        infer_like(p, y, lower_strided_slice(p, x, s));
}

/* ---- One-hot codes and extremes ---- */

void infer_one_hot(struct plan *p, view *y, const view *x, int64_t depth, int64_t axis)
{
    if (!expect_range(p, "depth", depth, 0, INT32_MAX) ||
        !expect_known_rank(p, x, 0, MAX_RANK - 1) ||
        !expect_range(p, "axis", axis, -x->rank - 1, x->rank))
        return;
    int dim = (int)(axis < 0 ? axis + x->rank + 1 : axis);
    infer_like(p, y, plan_unsqueeze(p, x, dim));
    y->shape[dim] = depth;
}

void lower_one_hot(struct plan *p, const view *x, const view *on, const view *off, int64_t axis,
                   const view *y)
{
    int dim = expect_dim(p, "axis", axis, y);
    const view *classes = plan_temp(p, I64, &y->shape[dim], 1);
    plan_range(p, plan_integer(p, 0), plan_integer(p, y->shape[dim]), plan_integer(p, 1), false,
               classes);
    y = plan_move_dim(p, y, dim, y->rank - 1);
    const view *hot =
        lower_map(p, MAP_EQUAL, I64, y, VIEWS(plan_unsqueeze(p, x, x->rank), classes));
    plan_map_step(p, MAP_WHERE, y->dtype, y, VIEWS(hot, lower_single(p, on), lower_single(p, off)));
}

void infer_extremes(struct plan *p, view *indices, view *values, const view *x, int64_t dim,
                    bool keep)
{
    if (x->rank != UNKNOWN_RANK)
        infer_reduced(p, values, x, one_dim(expect_dim(p, "dimension", dim, x)), keep);
    infer_as(p, indices, values, I32);
}
