/* Steps for convolutions whose tensors have passed the checks, and whose window is complete. */
#pragma once

#include "ops/conv/convolution.h"

/* Plain or transposed. The bias may be null. */
void plan_convolve(struct plan *p, const struct convolution *c, const view *input,
                   const view *weight, const view *bias, const view *out);
/* The gradient of the weight that takes `image` to `windows` in a plain convolution. */
void plan_correlate(struct plan *p, const struct convolution *c, const view *image,
                    const view *windows, const view *grad_weight);
