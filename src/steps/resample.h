/* The resample engine's steps. All operands are dense. Inputs are F32 or F64, unless a step says
 * otherwise. */
#pragma once

#include <math.h>

#include "steps/step.h"

enum resample_op {
    /* Along dimension 1 of three. out[0] has any standard dtype; out[1] is room for the table. */
    RESAMPLE_AXIS,
    /* Along the middle three dimensions of five, of any one dtype. The attributes are an axis for
     * each, and out[1] is room for an int64 for each of their results. */
    RESAMPLE_NEAREST,
    /* in[0] is [N, C, ...], in[1] the grid [N, ..., axes], and in[2] a gradient of the result. */
    RESAMPLE_GRID,
    RESAMPLE_GRID_INPUT_GRADIENT,
    RESAMPLE_GRID_GRADIENT,
};

enum { MAX_RESAMPLED_AXES = 3 };

enum filter {
    FILTER_LINEAR,
    FILTER_NEAREST,
    FILTER_CUBIC,
    FILTER_NEAREST_EXACT,
    FILTER_LINEAR_ANTIALIASED,
    FILTER_CUBIC_ANTIALIASED,
};

/* Each of `results` elements is a weighted sum of a few neighbours among `sources`. */
struct resample_axis {
    enum filter filter;
    bool align_corners;
    bool transposed; /* for a gradient, which goes from the results to the sources */
    int64_t sources, results;
    double scale; /* sources for each result */
};

/* For the two plainest filters, PyTorch ignores the scale if the size stays. */
static inline bool resample_changes_nothing(const struct resample_axis *axis)
{
    return axis->sources == axis->results &&
           (axis->scale == 1 || axis->filter == FILTER_NEAREST || axis->filter == FILTER_LINEAR);
}

/* The elements that one sum takes, and where its weights begin. */
struct window {
    int64_t first, count, weights;
};

/* The most sources in one window. */
static inline int64_t resample_taps(const struct resample_axis *axis)
{
    if (axis->filter == FILTER_NEAREST || axis->filter == FILTER_NEAREST_EXACT)
        return 1;
    double width =
        axis->filter == FILTER_LINEAR || axis->filter == FILTER_LINEAR_ANTIALIASED ? 2 : 4;
    if (axis->filter >= FILTER_LINEAR_ANTIALIASED)
        width = ceil(width * fmax(axis->scale, 1)) + 2;
    return (int64_t)fmin(width, (double)axis->sources);
}

enum grid_padding { PADDING_ZEROS, PADDING_BORDER, PADDING_REFLECTION };

struct grid_attributes {
    enum filter filter;
    enum grid_padding padding;
    bool align_corners;
};
