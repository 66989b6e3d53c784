/* Folding windows of pixels. A pixel is a run of lanes, one for each channel. */
#pragma once

#include "kernels/box.h"
#include "kernels/window/lane.h"
#include "steps/window.h"

enum fold_kind { FOLD_SUM, FOLD_MAX, FOLD_ARGMAX };

struct fold {
    enum fold_kind kind;
    lane initial;
    bool resumes;    /* from the results, and not from `initial` */
    int64_t vectors; /* in a pixel */
    /* For each axis, the source coordinates that each result looks at: `count`, a step apart. */
    const struct range *spans[SPATIAL_DIMS];
    int64_t counts[SPATIAL_DIMS];
    int64_t steps[SPATIAL_DIMS];
    enum dtype dtype;              /* of the source: the lanes', or for a sum in fp32, a half */
    const char *source;            /* the pixel at the corner */
    int64_t corner[SPATIAL_DIMS];  /* its coordinates */
    int64_t strides[SPATIAL_DIMS]; /* in bytes */
    int64_t plane_strides[SPATIAL_DIMS]; /* from which positions are counted */
    vlane *results;                      /* dense */
    vposition *positions;
};

void fold_windows(const struct fold *fold) PER_LANE(fold_windows);
