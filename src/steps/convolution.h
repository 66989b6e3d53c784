/* The convolution engine's steps.
 *
 * Images are [N, groups, channels, D, H, W], weights [groups, outputs, inputs, D, H, W] and the
 * bias [groups, outputs, 1, 1, 1, 1]. Each may have any strides and real dtype, and none is empty.
 */
#pragma once

#include "steps/window.h"

enum convolution_op {
    /* The output image, from an image, weights and an optional bias. */
    CONVOLUTION_FORWARD,
    /* The same, but the windows lie on the output, and each input position spreads over one. */
    CONVOLUTION_TRANSPOSED,
    /* From an image and the gradient of its convolution. The output has one more dimension in
     * front: the positions are cut into that many parts, and each gives weights of its own. */
    CONVOLUTION_WEIGHT_GRADIENT,
};

struct convolution_attributes {
    enum dtype dtype; /* of the arithmetic: F32, F64 or I64 */
    struct window_axis axes[SPATIAL_DIMS];
};
