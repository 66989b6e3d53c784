#pragma once

#include "ops/ops.h"

/* `matrix`, if it is given, takes the place of the mode's rotation. */
void plan_rotary(struct plan *p, const view *x, const view *cosines, const view *sines,
                 int64_t mode, const view *matrix, const view *out);
/* Without x, the gradients of the cosines and the sines are not written. */
void plan_rotary_backward(struct plan *p, const view *dy, const view *cosines, const view *sines,
                          const view *x, int64_t mode, const view *dx, const view *dcos,
                          const view *dsin);
void plan_rotary_in_place(struct plan *p, const view *query, const view *key, const view *cosines,
                          const view *sines, int64_t layout, const char *mode);
