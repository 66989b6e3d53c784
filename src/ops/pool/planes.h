/* What the pooling operators share. Their tensors are [N, C, ...] or [C, ...], with `dims` spatial
 * dimensions that make up a plane. */
#pragma once

#include "ops/ops.h"
#include "plan/window.h"

enum { POOLED_DTYPES = ALL_FLOATS | SIGNED_INTS | SET(U8) };

/* Checks dtype, rank and format, and that a plane is not empty. */
bool expect_planes(struct plan *p, const view *self, int dims);
/* `v` has the shape of `self`, but with planes of the size that the list gives. */
bool expect_planes_of_size(struct plan *p, const view *v, const view *self, const int_list *size,
                           int dims);
/* `v` has the shape of `self`, but with planes of any size. */
bool expect_same_planes(struct plan *p, const view *v, const view *self, int dims);
/* `v` has one element for each window in `self`. */
bool expect_pooled(struct plan *p, const view *v, const view *self, const struct window *window,
                   bool ceil_mode);
/* An empty stride means the kernel's size. */
struct window expect_pool_window(struct plan *p, int dims, const int_list *size,
                                 const int_list *stride, const int_list *padding,
                                 const int_list *dilation);

int64_t plane_size(const view *v, int dims);
struct window_attributes sliding(const struct window *window);

/* One step of the window engine, on tensors that have passed the checks. `indices` may be null. */
void plan_pooling(struct plan *p, enum window_op op, struct window_attributes attributes, int dims,
                  const view *in, const view *out, const view *indices);
void plan_move_by_index(struct plan *p, enum window_op op, int dims, const view *in,
                        const view *indices, const view *out);
