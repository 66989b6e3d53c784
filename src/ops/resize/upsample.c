/* Interpolation is separable, so each axis is a step of its own, unless elements only move. */
#include "ops/resize/upsample.h"

static bool is_nearest(enum filter filter)
{
    return filter == FILTER_NEAREST || filter == FILTER_NEAREST_EXACT;
}

static struct resample_axis axis_of(const struct upsampling *how, int index, int64_t sources,
                                    int64_t results)
{
    double scale =
        how->scales[index] > 0 ? 1 / how->scales[index] : (double)sources / (double)results;
    if (how->align_corners)
        scale = results > 1 ? (double)(sources - 1) / (double)(results - 1) : 0;
    return (struct resample_axis){how->filter, how->align_corners, false, sources, results, scale};
}

static const view *plan_around(struct plan *p, const view *dense, int dim)
{
    int64_t shape[] = {shape_count(dense->shape, dim), dense->shape[dim],
                       shape_count(dense->shape + dim + 1, dense->rank - dim - 1)};
    return plan_try_reshape(p, dense, shape, 3);
}

static void plan_axis(struct plan *p, const struct resample_axis *axis, int dim, const view *to,
                      const view *from)
{
    int64_t room[] = {axis->results * resample_taps(axis) +
                      to->shape[dim] * (int64_t)(sizeof(struct window) / sizeof(int64_t))};
    const view *table = plan_temp(p, I64, room, 1);
    if (!plan_ok(p))
        return;
    struct step step = {ENGINE_RESAMPLE, RESAMPLE_AXIS, .out = {plan_around(p, to, dim), table},
                        .in = {plan_around(p, from, dim)}, .attributes = axis};
    plan_step(p, &step, sizeof *axis);
}

/* `from` and `to` are in the order of memory, with the axes from dimension `first` on. */
static void plan_axes(struct plan *p, const struct upsampling *how, bool backward, int first,
                      const view *to, const view *from)
{
    /* The innermost axis is the slowest, so it gets its turn while the tensor is small. */
    bool grows = view_count(to) > view_count(from);
    struct resample_axis axes[MAX_RESAMPLED_AXES];
    int dims[MAX_RESAMPLED_AXES];
    int count = 0;
    for (int i = 0; i < how->axes; i++) {
        int index = grows ? how->axes - 1 - i : i;
        int dim = dims[count] = first + index;
        axes[count] = backward ? axis_of(how, index, to->shape[dim], from->shape[dim])
                               : axis_of(how, index, from->shape[dim], to->shape[dim]);
        axes[count].transposed = backward;
        count += !resample_changes_nothing(&axes[count]);
    }

    enum dtype dtype = lane_dtype(from);
    const view *current = count > 0 ? plan_dense_as(p, from, dtype) : from;
    for (int i = 0; i < count && plan_ok(p); i++) {
        view model = *current;
        model.shape[dims[i]] = to->shape[dims[i]];
        const view *next = i + 1 < count ? plan_temp_like(p, dtype, &model) : plan_dense_for(p, to);
        plan_axis(p, &axes[i], dims[i], next, current);
        current = next;
    }
    plan_copy(p, to, current);
}

/* As five dimensions: those before the axes, three axes, and those after them. */
static const view *plan_around_axes(struct plan *p, const view *dense, int first, int axes)
{
    int end = first + axes;
    int64_t shape[] = {shape_count(dense->shape, first), 1, 1, 1,
                       shape_count(dense->shape + end, dense->rank - end)};
    for (int i = 0; i < axes; i++)
        shape[MAX_RESAMPLED_AXES - i] = dense->shape[end - 1 - i];
    return plan_try_reshape(p, dense, shape, COUNT_OF(shape));
}

/* The views are as for plan_axes. */
static void plan_nearest(struct plan *p, const struct upsampling *how, int first, const view *to,
                         const view *from)
{
    struct resample_axis axes[MAX_RESAMPLED_AXES];
    int64_t results = 0;
    for (int i = 0; i < MAX_RESAMPLED_AXES; i++) {
        int index = i - (MAX_RESAMPLED_AXES - how->axes);
        axes[i] = (struct resample_axis){how->filter, .sources = 1, .results = 1};
        if (index >= 0)
            axes[i] = axis_of(how, index, from->shape[first + index], to->shape[first + index]);
        results += axes[i].results;
    }
    const view *source = plan_dense(p, from);
    const view *result = plan_dense_for(p, to);
    const view *table = plan_temp(p, I64, &results, 1);
    if (!plan_ok(p))
        return;
    struct step step = {ENGINE_RESAMPLE, RESAMPLE_NEAREST,
                        .out = {plan_around_axes(p, result, first, how->axes), table},
                        .in = {plan_around_axes(p, source, first, how->axes)}, .attributes = axes};
    plan_step(p, &step, sizeof axes);
    plan_copy(p, to, result);
}

static void plan_resampling(struct plan *p, const struct upsampling *how, bool backward,
                            const view *to, const view *from)
{
    if (!plan_ok(p) || view_count(to) == 0)
        return;
    int first = 2;
    const view *channels_last = plan_move_dim(p, to, 1, to->rank - 1);
    if (view_is_dense(channels_last) && !view_is_dense(to)) {
        first = 1;
        from = plan_move_dim(p, from, 1, to->rank - 1);
        to = channels_last;
    }
    if (is_nearest(how->filter) && !backward)
        plan_nearest(p, how, first, to, from);
    else
        plan_axes(p, how, backward, first, to, from);
}

/* Of the tensors before and after a forward interpolation. */
static bool expect_sizes(struct plan *p, const struct upsampling *how, const view *before,
                         const int_list *output_size, const view *after)
{
    int rank = how->axes + 2;
    expect_rank(p, before, rank, rank);
    expect_channels_first(p, before);
    expect_same_dtype(p, after, before);
    if (!expect_count(p, output_size, how->axes))
        return false;

    int64_t shape[MAX_RANK] = {before->shape[0], before->shape[1]};
    for (int i = 0; i < how->axes; i++) {
        shape[2 + i] = output_size->items[i];
        if (shape[2 + i] < 1 || before->shape[2 + i] < 1)
            return plan_refuse(p, "%s is %s and %s is %s, but all spatial sizes must be positive",
                               before->name, shape_text(before).chars, output_size->name,
                               text_of_ints(output_size->items, how->axes).chars);
        if (how->scales[i] > 0 && how->scales[i] < 0x1p-40)
            return plan_refuse(p, "a scale is %g, which is too small for any size", how->scales[i]);
    }
    return expect_shape(p, after, shape, rank);
}

void plan_upsample(struct plan *p, struct upsampling how, const view *self,
                   const int_list *output_size, const view *out)
{
    expect_dtype_in(p, self, ALL_FLOATS | (is_nearest(how.filter) ? SET(U8) : 0));
    if (expect_sizes(p, &how, self, output_size, out))
        plan_resampling(p, &how, false, out, self);
}

void plan_upsample_backward(struct plan *p, struct upsampling how, const view *grad_output,
                            const int_list *output_size, const int_list *input_size,
                            const view *grad_input)
{
    expect_dtype_in(p, grad_output, ALL_FLOATS);
    if (expect_count(p, input_size, how.axes + 2) &&
        expect_shape(p, grad_input, input_size->items, input_size->count) &&
        expect_sizes(p, &how, grad_input, output_size, grad_output))
        plan_resampling(p, &how, true, grad_input, grad_output);
}
