/* Sliding windows over the last one to three dimensions: what convolution and pooling share. */
#pragma once

#include "plan/views.h"
#include "steps/window.h"

/* The axes are aligned at their end. Those that a tensor lacks have one tap and no padding. */
struct window {
    int dims;
    struct window_axis axes[SPATIAL_DIMS];
};

/* A list with one entry for each of the last `dims` axes, or one for all, from `least` to
 * INT32_MAX. The other values are left as they are. */
bool expect_per_axis(struct plan *p, const int_list *list, int dims, int64_t least,
                     int64_t values[SPATIAL_DIMS]);
/* Padding is the same on both sides. A null list means no dilation; without `size`, all sizes
 * are 1.
 */
struct window expect_window(struct plan *p, int dims, const int_list *size, const int_list *stride,
                            const int_list *padding, const int_list *dilation);

static inline int64_t window_span(const struct window_axis *axis)
{
    return (axis->size - 1) * axis->dilation + 1;
}

/* Replaces the last extents of a shape with the numbers of windows there, as PyTorch counts them.
 * Refuses if there are none. */
bool expect_windows_fit(struct plan *p, const struct window *window, bool ceil_mode,
                        const char *name, int64_t *shape, int rank);

/* The same memory with three spatial dimensions in place of its last `dims`. Null gives null. */
const view *plan_spatial(struct plan *p, const view *v, int dims);
