/* The pixels around the points of a grid, found a vector of points at a time. For sources with fp32
 * or fp64 lanes. */
#pragma once

#include "kernels/real.h"
#include "kernels/resample/kernels.h"

enum { MAX_CORNERS = 16, RUN_VECTORS = 16, RUN = RUN_VECTORS * REAL_LANES };

struct sampling {
    struct grid_attributes how;
    int axes;
    int64_t sizes[MAX_RESAMPLED_AXES]; /* the innermost first, as the grid has its coordinates */
};

/* A corner outside the image is masked out, since its weight of 0 could still make a NaN. Its pixel
 * is then some other one. */
struct corner {
    int64_t pixels[REAL_LANES];
    vmask counts;
    vreal weight;
};

/* Of a run of points. Both arrays have `count` entries for each vector of points. */
struct corners {
    int count;
    /* For each vector: whether every other corner is just right of the one before it. */
    bool in_pairs[RUN_VECTORS];
    struct corner items[RUN_VECTORS * MAX_CORNERS];
    vreal slopes[RUN_VECTORS * MAX_CORNERS][MAX_RESAMPLED_AXES]; /* of weights, by coordinates */
};

void find_corners(struct corners *corners, const struct sampling *sampling, const real *grid,
                  int64_t points, bool with_slopes) PER_LANE(find_corners);

INLINE vreal only_where(vmask mask, vreal value) { return (vreal)(mask & (vmask)value); }
