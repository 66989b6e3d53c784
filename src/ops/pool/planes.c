#include "ops/pool/planes.h"

#include <string.h>

int64_t plane_size(const view *v, int dims) { return shape_count(v->shape + v->rank - dims, dims); }

bool expect_planes(struct plan *p, const view *self, int dims)
{
    expect_dtype_in(p, self, POOLED_DTYPES);
    expect_channels_first(p, self);
    if (expect_rank(p, self, dims + 1, dims + 2) && plane_size(self, dims) == 0)
        plan_refuse(p, "%s is %s, but its last %d dimensions must not be empty", self->name,
                    shape_text(self).chars, dims);
    return plan_ok(p);
}

bool expect_planes_of_size(struct plan *p, const view *v, const view *self, const int_list *size,
                           int dims)
{
    int64_t extents[SPATIAL_DIMS];
    if (!expect_count(p, size, dims) || !expect_per_axis(p, size, dims, 0, extents))
        return false;
    view model = *self;
    memcpy(model.shape + model.rank - dims, size->items, (size_t)dims * sizeof(int64_t));
    return expect_shape(p, v, model.shape, model.rank);
}

bool expect_same_planes(struct plan *p, const view *v, const view *self, int dims)
{
    if (!expect_rank(p, v, self->rank, self->rank))
        return false;
    view model = *v;
    memcpy(model.shape, self->shape, (size_t)(self->rank - dims) * sizeof(int64_t));
    return expect_shape(p, v, model.shape, model.rank);
}

bool expect_pooled(struct plan *p, const view *v, const view *self, const struct window *window,
                   bool ceil_mode)
{
    view model = *self;
    return expect_windows_fit(p, window, ceil_mode, self->name, model.shape, model.rank) &&
           expect_shape(p, v, model.shape, model.rank);
}

struct window expect_pool_window(struct plan *p, int dims, const int_list *size,
                                 const int_list *stride, const int_list *padding,
                                 const int_list *dilation)
{
    struct window window =
        expect_window(p, dims, size, stride->count > 0 ? stride : size, padding, dilation);
    for (const struct window_axis *it = window.axes; it < window.axes + SPATIAL_DIMS; it++)
        if (it->before > window_span(it) / 2)
            plan_refuse(p, "%s has %ld, which is more than half of a window that spans %ld",
                        padding->name, it->before, window_span(it));
    return window;
}

struct window_attributes sliding(const struct window *window)
{
    struct window_attributes attributes = {0};
    memcpy(attributes.axes, window->axes, sizeof attributes.axes);
    return attributes;
}

/* ---- Steps ---- */

static enum dtype arithmetic_for(enum dtype dtype)
{
    if (dtype_in(dtype, FLOATS))
        return F32;
    return dtype == F64 ? F64 : I64;
}

static const view *batched(struct plan *p, const view *v, int dims)
{
    return v && v->rank == dims + 1 ? plan_unsqueeze(p, v, 0) : v;
}

/* Where strides allow it, all planes become the channels of one image, which fills more lanes. */
static void join_images(struct plan *p, const view **operands[3])
{
    const view *joined[3] = {0};
    for (int i = 0; i < 3 && *operands[i]; i++) {
        view model = **operands[i];
        model.shape[1] *= model.shape[0];
        model.shape[0] = 1;
        joined[i] = plan_try_reshape(p, *operands[i], model.shape, model.rank);
        if (!joined[i])
            return;
    }
    for (int i = 0; i < 3; i++)
        *operands[i] = joined[i];
}

void plan_pooling(struct plan *p, enum window_op op, struct window_attributes attributes, int dims,
                  const view *in, const view *out, const view *indices)
{
    if (!plan_ok(p) || view_count(out) == 0)
        return;
    if (view_count(in) == 0) {
        plan_fill(p, out, 0);
        return;
    }
    for (int dim = in->rank - dims; attributes.adaptive && dim < in->rank; dim++)
        if (in->shape[dim] > INT64_MAX / 2 / out->shape[dim])
            plan_refuse(p, "%s is %s, which is too long to divide into %ld windows", in->name,
                        shape_text(in).chars, out->shape[dim]);
    attributes.dtype = arithmetic_for(in->dtype);
    /* Positions are counted in lanes as wide as the values'. */
    if (indices && attributes.dtype == F32 && plane_size(in, dims) > INT32_MAX)
        attributes.dtype = F64;
    struct step step = {
        ENGINE_WINDOW,
        (int)op,
        .out = {plan_spatial(p, batched(p, out, dims), dims),
                plan_spatial(p, batched(p, indices, dims), dims)},
        .in = {plan_spatial(p, batched(p, in, dims), dims)},
        .attributes = &attributes,
    };
    join_images(p, (const view **[]){&step.in[0], &step.out[0], &step.out[1]});
    plan_step(p, &step, sizeof attributes);
}

/* As [N, C, positions], or null if the strides cannot give that. */
static const view *flattened(struct plan *p, const view *v, int dims)
{
    v = batched(p, v, dims);
    return plan_try_reshape(p, v, (int64_t[]){v->shape[0], v->shape[1], plane_size(v, dims)}, 3);
}

static const view *flattened_input(struct plan *p, const view *v, int dims)
{
    const view *flat = flattened(p, v, dims);
    return flat ? flat : flattened(p, plan_dense(p, v), dims);
}

void plan_move_by_index(struct plan *p, enum window_op op, int dims, const view *in,
                        const view *indices, const view *out)
{
    if (!plan_ok(p))
        return;
    if (view_count(indices) == 0) {
        plan_fill(p, out, 0);
        return;
    }
    const view *planes = op == WINDOW_GATHER ? in : out;
    if (view_count(planes) == 0) {
        plan_refuse(p, "%s is %s, in which %s can name no position", planes->name,
                    shape_text(planes).chars, indices->name);
        return;
    }
    const view *result = flattened(p, out, dims) ? out : plan_dense_for(p, out);
    struct window_attributes attributes = {.dtype = arithmetic_for(in->dtype)};
    struct step step = {
        ENGINE_WINDOW,
        (int)op,
        .partial = op == WINDOW_GATHER,
        .out = {flattened(p, result, dims)},
        .in = {flattened_input(p, in, dims), flattened_input(p, indices, dims)},
        .attributes = &attributes,
    };
    join_images(p, (const view **[]){&step.in[0], &step.in[1], &step.out[0]});
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, result);
}
