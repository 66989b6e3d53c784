/* An image's columns are a view of the padded image, so the map engine does all the work. */
#include "ops/conv/columns.h"

#include "plan/window.h"

enum { HEIGHT = 1, WIDTH = 2 }; /* among a window's axes */
/* Columns and windows as [N, C, taps down, taps across, windows down, windows across]. */
enum { TAPS = 2, WINDOWS = 4, UNFOLDED_RANK = 6 };

struct unfolding {
    struct window window;
    int64_t shape[UNFOLDED_RANK];
    const view *image; /* with a batch */
};

static bool expect_columns(struct plan *p, struct unfolding *u, const view *image,
                           const view *columns)
{
    if (!expect_rank(p, image, 3, 4) || !expect_channels_first(p, image))
        return false;
    u->image = image->rank == 3 ? plan_unsqueeze(p, image, 0) : image;
    int64_t *shape = u->shape;
    for (int dim = 0; dim < 2; dim++) {
        shape[dim] = u->image->shape[dim];
        shape[TAPS + dim] = u->window.axes[HEIGHT + dim].size;
        shape[WINDOWS + dim] = u->image->shape[2 + dim];
    }
    if (!expect_windows_fit(p, &u->window, false, image->name, shape, UNFOLDED_RANK))
        return false;
    int64_t flat[] = {shape[0], 0, 0};
    if (__builtin_mul_overflow(shape[1], shape[TAPS] * shape[TAPS + 1], &flat[1]) ||
        __builtin_mul_overflow(shape[WINDOWS], shape[WINDOWS + 1], &flat[2]))
        return plan_refuse(p, "%s would be larger than any memory", columns->name);
    return expect_shape(p, columns, flat + 4 - image->rank, image->rank - 1);
}

static bool has_padding(const struct unfolding *u)
{
    return u->window.axes[HEIGHT].before + u->window.axes[WIDTH].before > 0;
}

static const view *padded_temp(struct plan *p, const struct unfolding *u, enum dtype dtype)
{
    view model = *u->image;
    for (int dim = 0; dim < 2; dim++)
        model.shape[2 + dim] += 2 * u->window.axes[HEIGHT + dim].before;
    return plan_temp_like(p, dtype, &model);
}

static const view *interior_of(struct plan *p, const struct unfolding *u, const view *padded)
{
    for (int dim = 2; dim < 4; dim++)
        padded =
            plan_slice(p, padded, dim, u->window.axes[dim - 1].before, u->image->shape[dim], 1);
    return padded;
}

static const view *windows_of(struct plan *p, const struct unfolding *u, const view *padded)
{
    view *windows = plan_alloc(p, sizeof *windows);
    if (!windows)
        return padded;
    *windows = *padded;
    windows->rank = UNFOLDED_RANK;
    for (int dim = TAPS; dim < UNFOLDED_RANK; dim++) {
        const struct window_axis *axis = &u->window.axes[HEIGHT + dim % 2];
        int64_t step = dim < WINDOWS ? axis->dilation : axis->stride;
        windows->shape[dim] = u->shape[dim];
        windows->strides[dim] = u->shape[dim] > 1 ? padded->strides[2 + dim % 2] * step : 0;
    }
    return windows;
}

void plan_image_to_columns(struct plan *p, const view *self, const int_list *size,
                           const int_list *dilation, const int_list *padding,
                           const int_list *stride, const view *out)
{
    struct unfolding u = {.window = expect_window(p, 2, size, stride, padding, dilation)};
    expect_dtype_in(p, self, STANDARD);
    expect_same_dtype(p, out, self);
    if (!expect_columns(p, &u, self, out) || view_count(out) == 0)
        return;
    const view *padded = u.image;
    if (has_padding(&u)) {
        padded = padded_temp(p, &u, self->dtype);
        plan_fill(p, padded, 0);
        plan_copy(p, interior_of(p, &u, padded), u.image);
    }
    const view *windows = windows_of(p, &u, padded);
    if (plan_ok(p))
        plan_copy(p, plan_try_reshape(p, out, u.shape, UNFOLDED_RANK), windows);
}

/* So many neighbouring taps never meet the same element, and can be added in one step. */
static int64_t disjoint_taps(const struct unfolding *u, int dim)
{
    const struct window_axis *axis = &u->window.axes[HEIGHT + dim];
    return u->shape[WINDOWS + dim] == 1 ? axis->size : ceil_div(axis->stride, axis->dilation);
}

static const view *some_taps(struct plan *p, const struct unfolding *u, const view *v,
                             const int64_t first[2])
{
    for (int dim = 0; dim < 2; dim++) {
        int64_t count = min_i64(disjoint_taps(u, dim), u->shape[TAPS + dim] - first[dim]);
        v = plan_slice(p, v, TAPS + dim, first[dim], count, 1);
    }
    return v;
}

void plan_columns_to_image(struct plan *p, const view *columns, const int_list *image_size,
                           const int_list *size, const int_list *dilation, const int_list *padding,
                           const int_list *stride, const view *out)
{
    struct unfolding u = {.window = expect_window(p, 2, size, stride, padding, dilation)};
    int64_t extents[SPATIAL_DIMS];
    expect_dtype_in(p, columns, INEXACT | SET(BOOL));
    expect_same_dtype(p, out, columns);
    if (!expect_per_axis(p, image_size, 2, 0, extents) || !expect_rank(p, out, 3, 4))
        return;
    view model = *out;
    model.shape[out->rank - 2] = extents[HEIGHT];
    model.shape[out->rank - 1] = extents[WIDTH];
    if (!expect_shape(p, out, model.shape, model.rank) || !expect_columns(p, &u, out, columns) ||
        view_count(out) == 0)
        return;

    enum dtype dtype = dtype_in(out->dtype, HALVES) ? F32 : out->dtype;
    const view *sums = has_padding(&u) || dtype != out->dtype ? padded_temp(p, &u, dtype) : u.image;
    const view *windows = windows_of(p, &u, sums);
    columns = plan_try_reshape(p, columns, u.shape, UNFOLDED_RANK);
    plan_fill(p, sums, 0);
    int64_t passes = ceil_div(u.shape[TAPS], disjoint_taps(&u, 0)) *
                     ceil_div(u.shape[TAPS + 1], disjoint_taps(&u, 1));
    expect_range(p, "the number of windows over one element", passes, 0, MAX_UNROLLED);
    int64_t first[2];
    for (first[0] = 0; first[0] < u.shape[TAPS] && plan_ok(p); first[0] += disjoint_taps(&u, 0)) {
        for (first[1] = 0; first[1] < u.shape[TAPS + 1] && plan_ok(p);
             first[1] += disjoint_taps(&u, 1)) {
            const view *target = some_taps(p, &u, windows, first);
            enum map_op add = dtype == BOOL ? MAP_MAXIMUM : MAP_ADD;
            plan_binary(p, add, target, some_taps(p, &u, columns, first), target);
        }
    }
    if (sums != u.image)
        plan_copy(p, u.image, interior_of(p, &u, sums));
}
