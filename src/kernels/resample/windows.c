/* Which sources each result of an interpolation takes, and with what weights. */
#include "kernels/resample/kernels.h"

/* One result's filter, placed on the sources. Both ends only move forward from one to the next. */
struct placement {
    int64_t first, last;
    double centre;
    double total; /* of the weights, where they must be normalised */
};

static int64_t source_near(const struct resample_axis *axis, double position)
{
    return (int64_t)fmin(fmax(floor(position), 0), (double)(axis->sources - 1));
}

int64_t nearest_source(const struct resample_axis *axis, int64_t result)
{
    /* In fp32, as in PyTorch, since its rounding decides which source is taken. */
    float at = (float)result + (axis->filter == FILTER_NEAREST ? 0 : 0.5F);
    return source_near(axis, at * (float)axis->scale);
}

static double antialiased_weight(const struct resample_axis *axis, double centre, int64_t source)
{
    double distance = fabs((double)source - centre) / fmax(axis->scale, 1);
    if (axis->filter == FILTER_LINEAR_ANTIALIASED)
        return fmax(1 - distance, 0);
    return distance < 2 ? cubic_weight(distance, -0.5) : 0;
}

static struct placement place(const struct resample_axis *axis, int64_t result)
{
    double middle = axis->scale * ((double)result + 0.5) - 0.5;
    double centre = axis->align_corners ? axis->scale * (double)result : middle;
    switch (axis->filter) {
    case FILTER_NEAREST:
    case FILTER_NEAREST_EXACT: {
        int64_t source = nearest_source(axis, result);
        return (struct placement){source, source};
    }
    case FILTER_LINEAR:
        centre = fmin(fmax(centre, 0), (double)(axis->sources - 1));
        return (struct placement){source_near(axis, centre), source_near(axis, centre + 1), centre};
    case FILTER_CUBIC:
        return (struct placement){source_near(axis, floor(centre) - 1),
                                  source_near(axis, floor(centre) + 2), centre};
    default: break;
    }

    double reach = (axis->filter == FILTER_LINEAR_ANTIALIASED ? 1 : 2) * fmax(axis->scale, 1);
    struct placement at = {source_near(axis, middle - reach + 1), source_near(axis, middle + reach),
                           middle};
    for (int64_t source = at.first; source <= at.last; source++)
        at.total += antialiased_weight(axis, middle, source);
    return at;
}

static double weight_of(const struct resample_axis *axis, const struct placement *at,
                        int64_t source)
{
    if (axis->filter == FILTER_NEAREST || axis->filter == FILTER_NEAREST_EXACT)
        return 1;
    if (axis->filter == FILTER_LINEAR)
        return 1 - fabs((double)source - at->centre);
    if (axis->filter != FILTER_CUBIC)
        return at->total == 0 ? 0 : antialiased_weight(axis, at->centre, source) / at->total;

    /* Taps beyond an edge fall on the edge. */
    double weight = 0;
    for (int tap = -1; tap <= 2; tap++) {
        double position = floor(at->centre) + tap;
        if (source_near(axis, position) == source)
            weight += cubic_weight(fabs(position - at->centre), SHARP_CUBIC);
    }
    return weight;
}

static void store_weight(void *weights, enum dtype dtype, int64_t index, double weight)
{
    if (dtype == F64)
        ((double *)weights)[index] = weight;
    else
        ((float *)weights)[index] = (float)weight;
}

/* The results that take one source follow each other, so the transpose has windows too. */
static void lay_out_transposed(const struct resample_axis *axis, struct window *windows)
{
    memset(windows, 0, (size_t)axis->sources * sizeof *windows);
    for (int64_t result = axis->results - 1; result >= 0; result--) {
        struct placement at = place(axis, result);
        for (int64_t source = at.first; source <= at.last; source++) {
            windows[source].first = result;
            windows[source].count++;
        }
    }
    for (int64_t source = 1; source < axis->sources; source++)
        windows[source].weights = windows[source - 1].weights + windows[source - 1].count;
}

void fill_windows(const struct resample_axis *axis, struct window *windows, void *weights,
                  enum dtype dtype)
{
    if (axis->transposed)
        lay_out_transposed(axis, windows);
    int64_t stored = 0;
    for (int64_t result = 0; result < axis->results; result++) {
        struct placement at = place(axis, result);
        if (!axis->transposed)
            windows[result] = (struct window){at.first, at.last - at.first + 1, stored};
        for (int64_t source = at.first; source <= at.last; source++, stored++) {
            int64_t index = axis->transposed
                                ? windows[source].weights + result - windows[source].first
                                : stored;
            store_weight(weights, dtype, index, weight_of(axis, &at, source));
        }
    }
}
