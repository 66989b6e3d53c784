#include "plan/window.h"

#include "plan/checks.h"

bool expect_per_axis(struct plan *p, const int_list *list, int dims, int64_t least,
                     int64_t values[SPATIAL_DIMS])
{
    if (!list)
        return plan_ok(p);
    if (list->count != 1 && list->count != dims)
        return plan_refuse(p, "%s has %d entries, but must have %s", list->name, list->count,
                           dims == 1 ? "1" : text_of("1 or %d", dims).chars);
    for (int i = 0; i < dims; i++) {
        int64_t value = list->items[list->count == 1 ? 0 : i];
        if (value < least || value > INT32_MAX)
            return plan_refuse(p, "%s is %s, but its entries must be %ld to %d", list->name,
                               text_of_ints(list->items, list->count).chars, least, INT32_MAX);
        values[SPATIAL_DIMS - dims + i] = value;
    }
    return plan_ok(p);
}

struct window expect_window(struct plan *p, int dims, const int_list *size, const int_list *stride,
                            const int_list *padding, const int_list *dilation)
{
    int64_t sizes[] = {1, 1, 1};
    int64_t strides[] = {1, 1, 1};
    int64_t pads[] = {0, 0, 0};
    int64_t dilations[] = {1, 1, 1};
    expect_per_axis(p, size, dims, 1, sizes);
    expect_per_axis(p, stride, dims, 1, strides);
    expect_per_axis(p, padding, dims, 0, pads);
    expect_per_axis(p, dilation, dims, 1, dilations);
    struct window window = {.dims = dims};
    for (int i = 0; i < SPATIAL_DIMS; i++)
        window.axes[i] = (struct window_axis){sizes[i], strides[i], dilations[i], pads[i], pads[i]};
    return window;
}

bool expect_windows_fit(struct plan *p, const struct window *window, bool ceil_mode,
                        const char *name, int64_t *shape, int rank)
{
    for (int dim = rank - window->dims; dim < rank && plan_ok(p); dim++) {
        const struct window_axis *axis = &window->axes[SPATIAL_DIMS - (rank - dim)];
        int64_t padded = shape[dim] + axis->before + axis->after;
        int64_t room = padded - window_span(axis) + (ceil_mode ? axis->stride - 1 : 0);
        if (room < 0)
            return plan_refuse(p,
                               "%s has an extent of %ld with its padding, but a window spans %ld",
                               name, padded, window_span(axis));
        int64_t last = room / axis->stride;
        /* A window that is added by rounding up must not begin in the padding at the end. */
        bool is_outside = ceil_mode && last > 0 && last * axis->stride >= shape[dim] + axis->before;
        shape[dim] = is_outside ? last : last + 1;
    }
    return plan_ok(p);
}

const view *plan_spatial(struct plan *p, const view *v, int dims)
{
    for (; v && dims < SPATIAL_DIMS; dims++)
        v = plan_unsqueeze(p, v, v->rank - dims);
    return v;
}
