#include "ops/shape/repeat.h"

#include "ops/index/gather.h"
#include "ops/index/scatter.h"

/* ---- Copies whose dimensions are split in two, and so may be more than a view has ---- */

struct split_copy {
    int rank;
    struct split_dim {
        int64_t extent, to_stride, from_stride;
    } dims[2 * MAX_RANK];
};

static void add_dim(struct split_copy *copy, int64_t extent, int64_t to_stride, int64_t from_stride)
{
    if (extent > 1)
        copy->dims[copy->rank++] = (struct split_dim){extent, to_stride, from_stride};
}

/* Of the views, only the memory and the dtype count. */
static void plan_split_copy(struct plan *p, view to, view from, struct split_copy copy)
{
    if (copy.rank <= MAX_RANK) {
        to.rank = from.rank = copy.rank;
        for (int dim = 0; dim < copy.rank; dim++) {
            to.shape[dim] = from.shape[dim] = copy.dims[dim].extent;
            to.strides[dim] = copy.dims[dim].to_stride;
            from.strides[dim] = copy.dims[dim].from_stride;
        }
        plan_copy(p, plan_expand(p, &to, to.shape, to.rank),
                  plan_expand(p, &from, from.shape, from.rank));
        return;
    }
    int shortest = 0;
    for (int dim = 1; dim < copy.rank; dim++)
        shortest = copy.dims[dim].extent < copy.dims[shortest].extent ? dim : shortest;
    struct split_dim unrolled = copy.dims[shortest];
    copy.dims[shortest] = copy.dims[--copy.rank];
    for (int64_t i = 0; i < unrolled.extent && plan_ok(p); i++) {
        plan_split_copy(p, to, from, copy);
        to.offset += unrolled.to_stride * dtype_size(to.dtype);
        from.offset += unrolled.from_stride * dtype_size(from.dtype);
    }
}

static int64_t saturated_product(int64_t a, int64_t b)
{
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? INT64_MAX : product;
}

/* Whether there is anything to copy. */
static bool expect_result(struct plan *p, const view *out, const view *self, const view *result)
{
    expect_dtype_in(p, self, MOVABLE);
    expect_same_dtype(p, out, self);
    return expect_shape(p, out, result->shape, result->rank) && view_count(out) > 0;
}

void plan_repeat(struct plan *p, const view *self, const int_list *repeats, const view *out)
{
    if (repeats->count < self->rank || repeats->count > MAX_RANK) {
        plan_refuse(p, "%s has %d entries, but must have %d to %d, as %s is %s", repeats->name,
                    repeats->count, self->rank, MAX_RANK, self->name, shape_text(self).chars);
        return;
    }
    while (self->rank < repeats->count)
        self = plan_unsqueeze(p, self, 0);
    view result = *self;
    for (int dim = 0; dim < self->rank; dim++) {
        expect_range(p, "an entry of repeats", repeats->items[dim], 0, INT64_MAX);
        result.shape[dim] = saturated_product(self->shape[dim], repeats->items[dim]);
    }
    if (!expect_result(p, out, self, &result))
        return;

    struct split_copy copy = {0};
    for (int dim = 0; dim < self->rank; dim++) {
        add_dim(&copy, repeats->items[dim], out->strides[dim] * self->shape[dim], 0);
        add_dim(&copy, self->shape[dim], out->strides[dim], self->strides[dim]);
    }
    plan_split_copy(p, *out, *self, copy);
}

void plan_channel_shuffle(struct plan *p, const view *self, int64_t groups, const view *out)
{
    expect_rank(p, self, 3, MAX_RANK);
    expect_channels_first(p, self);
    if (expect_range(p, "groups", groups, 1, INT64_MAX) && self->shape[1] % groups != 0)
        plan_refuse(p, "groups is %ld, which does not divide the %ld channels of %s", groups,
                    self->shape[1], self->name);
    if (!expect_result(p, out, self, self))
        return;

    int64_t members = self->shape[1] / groups;
    struct split_copy copy = {0};
    add_dim(&copy, members, out->strides[1] * groups, self->strides[1]);
    add_dim(&copy, groups, out->strides[1], self->strides[1] * members);
    for (int dim = 0; dim < self->rank; dim++)
        if (dim != 1)
            add_dim(&copy, self->shape[dim], out->strides[dim], self->strides[dim]);
    plan_split_copy(p, *out, *self, copy);
}

/* ---- Repeating each slice ---- */

const view *plan_flattened(struct plan *p, const view *v)
{
    int64_t count = view_count(v);
    return expect_dtype_in(p, v, MOVABLE) ? plan_reshape(p, v, &count, 1) : v;
}

void plan_interleave_evenly(struct plan *p, const view *self, int64_t repeats, int64_t dim,
                            int64_t length, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_range(p, "repeats", repeats, 0, INT64_MAX);
    if (self->rank == 0) {
        self = plan_at_least_1d(p, self);
        out = plan_at_least_1d(p, out);
    }
    view result = *self;
    result.shape[along] = saturated_product(self->shape[along], repeats);
    if (!expect_result(p, out, self, &result))
        return;
    if (length != result.shape[along])
        plan_refuse(p, "outputSize is %ld, but the result has %ld positions along dim", length,
                    result.shape[along]);

    struct split_copy copy = {0};
    for (int i = 0; i < self->rank; i++)
        add_dim(&copy, self->shape[i], out->strides[i] * (i == along ? repeats : 1),
                self->strides[i]);
    add_dim(&copy, repeats, out->strides[along], 0);
    plan_split_copy(p, *out, *self, copy);
}

/* A temporary with each position up to `extent` as often as `repeats` says. */
static const view *plan_repeated_positions(struct plan *p, const view *repeats, int64_t extent,
                                           int64_t length)
{
    expect_dtype_in(p, repeats, INDEX_DTYPES);
    expect_rank(p, repeats, 0, 1);
    if (view_count(repeats) != 1)
        expect_shape(p, repeats, &extent, 1);
    if (!expect_range(p, "outputSize", length, 0, INT64_MAX))
        return NULL;
    /* A spare output keeps the step, and so its check of the sum, when the result is empty. */
    const view *positions = plan_temp(p, I64, &length, 1);
    struct step step = {ENGINE_INDEX, INDEX_REPEAT, .partial = length == 0,
                        .out = {positions, length == 0 ? plan_temp(p, U8, NULL, 0) : NULL},
                        .in = {plan_dense_as(p, plan_expand(p, repeats, &extent, 1), I64)}};
    plan_step(p, &step, 0);
    return plan_ok(p) ? positions : NULL;
}

void plan_interleave(struct plan *p, const view *self, const view *repeats, int64_t dim,
                     int64_t length, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    const view *positions =
        plan_repeated_positions(p, repeats, plan_at_least_1d(p, self)->shape[along], length);
    if (positions)
        plan_index_select(p, self, along, positions, out);
}

void plan_interleave_positions(struct plan *p, const view *repeats, int64_t length, const view *out)
{
    expect_dtype_in(p, out, INDEX_DTYPES);
    expect_shape(p, out, &length, 1);
    const view *positions = plan_repeated_positions(p, repeats, view_count(repeats), length);
    if (positions)
        plan_copy(p, out, positions);
}

void plan_interleave_backward(struct plan *p, const view *gradient, const view *repeats,
                              int64_t dim, const view *out)
{
    int along = expect_dim(p, "dim", dim, gradient);
    expect_dtype_in(p, gradient, INEXACT);
    expect_rank(p, gradient, 1, MAX_RANK);
    if (!expect_rank(p, out, gradient->rank, gradient->rank))
        return;
    view result = *gradient;
    result.shape[along] = view_count(repeats) == 1 ? out->shape[along] : view_count(repeats);
    expect_same_dtype(p, out, gradient);
    expect_shape(p, out, result.shape, result.rank);
    const view *positions =
        plan_repeated_positions(p, repeats, out->shape[along], gradient->shape[along]);
    if (!positions)
        return;
    plan_fill(p, out, 0);
    plan_index_add(p, out, along, positions, gradient, plan_integer(p, 1), out);
}
