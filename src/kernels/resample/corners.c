/* Lanes: f32 f64 */
#include "kernels/resample/corners.h"

enum { MAX_TAPS = 4, EXACT_IN_FP32 = 1 << 24 };

/* ---- One axis ---- */

struct grid_axis {
    real scale, shift; /* from coordinates between 0 and 2 to pixels */
    real last;
    double stride;
};

static struct grid_axis axis_of(const struct grid_attributes *how, int64_t size, int64_t stride)
{
    real last = (real)(size - 1);
    if ((int64_t)last >= size)
        last = (real)nextafterf((float)last, 0);
    return (struct grid_axis){(real)(size - how->align_corners) / 2,
                              how->align_corners ? 0 : (real)-0.5, last, (double)stride};
}

/* Positions in pixels, and their derivatives by the grid's coordinate. */
struct positions {
    vreal at, slope;
};

static struct positions reflected(const struct grid_axis *axis, struct positions x)
{
    real low = axis->shift;
    real span = axis->last - 2 * low;
    for (int lane = 0; span > 0 && lane < REAL_LANES; lane++) {
        real at = x.at[lane];
        if (at >= low && at <= low + span)
            continue;
        real phase = (real)fmod(fabs((double)(at - low)), 2 * (double)span);
        bool returns = phase >= span;
        x.at[lane] = low + (returns ? 2 * span - phase : phase);
        x.slope[lane] = returns != (at < low) ? -x.slope[lane] : x.slope[lane];
    }
    return x;
}

/* NaN becomes 0. */
INLINE vreal held_inside(const struct grid_axis *axis, vreal at)
{
    return vmin(vmax(at, vconst(0)), vconst(axis->last));
}

INLINE struct positions padded(enum grid_padding padding, const struct grid_axis *axis,
                               struct positions x)
{
    if (padding == PADDING_ZEROS)
        return x;
    if (padding == PADDING_REFLECTION && vany((x.at < 0) | (x.at > axis->last)))
        x = reflected(axis, x);
    return (struct positions){held_inside(axis, x.at),
                              only_where((x.at > 0) & (x.at < axis->last), x.slope)};
}

/* A corner as far as one axis goes. */
struct tap {
    struct corner corner;
    vreal slope;
};

INLINE void place_tap(struct tap *tap, const struct grid_axis *axis, vreal at, vreal weight,
                      vreal slope)
{
    real pixels[REAL_LANES];
    vstore_bytes(pixels, (vi8)held_inside(axis, at));
    /* Few ISAs convert vectors to int64. This leaves the integer in the mantissa. */
    for (int lane = 0; lane < REAL_LANES; lane++) {
        union {
            double real;
            int64_t bits;
        } shifted = {pixels[lane] * axis->stride + 0x1p52};
        tap->corner.pixels[lane] = shifted.bits & (((int64_t)1 << 52) - 1);
    }
    tap->corner.counts = (at >= 0) & (at <= axis->last);
    tap->corner.weight = weight;
    tap->slope = slope;
}

struct weights {
    vreal value, slope;
};

/* Keys' kernel at a distance of t, or for an outer tap of 1 + t, in forms that do not cancel. */
INLINE struct weights cubic_weights(vreal t, bool outer)
{
    const real a = (real)SHARP_CUBIC;
    if (outer)
        return (struct weights){a * t * (t - 1) * (t - 1), a * (t - 1) * (3 * t - 1)};
    return (struct weights){(t - 1) * (((a + 2) * t - 1) * t - 1),
                            (3 * (a + 2) * t - 2 * (a + 3)) * t};
}

INLINE int taps_of(enum filter filter)
{
    return filter == FILTER_NEAREST ? 1 : filter == FILTER_LINEAR ? 2 : MAX_TAPS;
}

INLINE void find_taps(struct tap *taps, enum filter filter, enum grid_padding padding,
                      const struct grid_axis *axis, vreal coordinates)
{
    vreal shifted = only_where(coordinates == coordinates, coordinates + 1);
    struct positions x = {shifted * axis->scale + axis->shift, vconst(axis->scale)};
    if (filter != FILTER_CUBIC)
        x = padded(padding, axis, x);
    vreal below = vfloor(x.at);
    vreal past = x.at - below;

    if (filter == FILTER_NEAREST) {
        place_tap(&taps[0], axis, vrint(x.at), vconst(1), vconst(0));
    } else if (filter == FILTER_LINEAR) {
        place_tap(&taps[0], axis, below, 1 - past, -x.slope);
        place_tap(&taps[1], axis, below + 1, past, x.slope);
    } else {
        for (int tap = 0; tap < MAX_TAPS; tap++) {
            bool before = tap < 2;
            struct weights weight = cubic_weights(before ? past : 1 - past, tap % 3 == 0);
            vreal at = padded(padding, axis, (struct positions){below + (real)(tap - 1)}).at;
            place_tap(&taps[tap], axis, at, weight.value,
                      weight.slope * (before ? x.slope : -x.slope));
        }
    }
}

/* ---- All axes ---- */

/* Makes a corner of one tap along each axis. `slopes` may be null. */
INLINE void join_taps(struct corner *restrict corner, vreal *slopes, const struct tap *const *taps,
                      int axes)
{
    vmask counts = taps[0]->corner.counts & taps[1]->corner.counts;
    vreal weight = taps[0]->corner.weight * taps[1]->corner.weight;
    if (axes > 2) {
        counts &= taps[2]->corner.counts;
        weight *= taps[2]->corner.weight;
    }
    corner->counts = counts;
    corner->weight = only_where(counts, weight);
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane += VBYTES / sizeof(int64_t)) {
        vi64 pixels = {0};
        UNROLL
        for (int axis = 0; axis < axes; axis++)
            pixels += (vi64)vload_bytes(taps[axis]->corner.pixels + lane);
        vstore_bytes(corner->pixels + lane, (vi8)pixels);
    }

    for (int axis = 0; slopes && axis < axes; axis++) {
        vreal slope = taps[axis]->slope;
        for (int other = 1; other < axes; other++)
            slope *= taps[(axis + other) % axes]->corner.weight;
        slopes[axis] = only_where(counts, slope);
    }
}

INLINE void find_corners_as(enum filter filter, int axes, struct corners *corners,
                            const struct sampling *sampling, const real *grid, int64_t points,
                            bool with_slopes)
{
    const enum grid_padding padding = sampling->how.padding;
    struct grid_axis along[MAX_RESAMPLED_AXES];
    for (int axis = 0; axis < axes; axis++)
        along[axis] =
            axis_of(&sampling->how, sampling->sizes[axis], shape_count(sampling->sizes, axis));

    const int each = taps_of(filter);
    const int count = corners->count = each * each * (axes > 2 ? each : 1);
    for (int point = 0, n = 0; point < points; point += REAL_LANES) {
        struct tap taps[MAX_RESAMPLED_AXES][MAX_TAPS];
        UNROLL
        for (int axis = 0; axis < axes; axis++) {
            vreal coordinates = {0};
            UNROLL
            for (int lane = 0; lane < REAL_LANES; lane++)
                coordinates[lane] = grid[(point + lane) * axes + axis];
            find_taps(taps[axis], filter, padding, &along[axis], coordinates);
        }
        corners->in_pairs[point / REAL_LANES] =
            filter == FILTER_LINEAR &&
            !vany(~(taps[0][0].corner.counts & taps[0][1].corner.counts)) &&
            along[0].last < EXACT_IN_FP32;
#pragma GCC unroll 4
        for (int i = 0; i < count; i++, n++) {
            const struct tap *chosen[] = {&taps[0][i % each], &taps[1][i / each % each],
                                          &taps[2][i / each / each]};
            join_taps(&corners->items[n], with_slopes ? corners->slopes[n] : NULL, chosen, axes);
        }
    }
}

void find_corners(struct corners *corners, const struct sampling *sampling, const real *grid,
                  int64_t points, bool with_slopes)
{
    real whole_vectors[RUN * MAX_RESAMPLED_AXES];
    if (points % REAL_LANES != 0) {
        memset(whole_vectors, 0, sizeof whole_vectors);
        grid = memcpy(whole_vectors, grid, (size_t)(points * sampling->axes) * sizeof *grid);
    }
    enum filter filter = sampling->how.filter;
    bool flat = sampling->axes == 2;
    if (filter == FILTER_CUBIC)
        find_corners_as(FILTER_CUBIC, 2, corners, sampling, grid, points, with_slopes);
    else if (filter == FILTER_LINEAR && flat)
        find_corners_as(FILTER_LINEAR, 2, corners, sampling, grid, points, with_slopes);
    else if (filter == FILTER_LINEAR)
        find_corners_as(FILTER_LINEAR, 3, corners, sampling, grid, points, with_slopes);
    else if (flat)
        find_corners_as(FILTER_NEAREST, 2, corners, sampling, grid, points, with_slopes);
    else
        find_corners_as(FILTER_NEAREST, 3, corners, sampling, grid, points, with_slopes);
}
