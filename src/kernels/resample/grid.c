/* Lanes: f32 f64 */
/* Sampling at the points of a grid. The corners of a run of points are found once, and then serve
 * every channel. */
#include "kernels/real.h"
#include "kernels/resample/kernels.h"
#include "runtime/pool.h"

engine_function resample_grid PER_LANE(resample_grid);

enum { MAX_AXES = 3, MAX_TAPS = 4, MAX_CORNERS = 16, RUN = 256 };
/* The input's gradient is summed in the points' order, so threads can share only its channels. */
enum { GRADIENT_CHANNELS = 16 };

struct grid_job {
    struct grid_attributes how;
    const real *input, *grid, *gradient;
    real *out;
    int axes;
    int64_t sizes[MAX_AXES]; /* the innermost first, as the grid has its coordinates */
    int64_t channels, pixels, points, runs;
};

/* ---- One axis ---- */

/* A position in pixels, and its derivative by the grid's coordinate. */
struct position {
    real at, slope;
};

INLINE struct position padded(const struct grid_attributes *how, struct position x, int64_t size)
{
    if (how->padding == PADDING_ZEROS)
        return x;
    real last = (real)(size - 1);
    real low = how->align_corners ? 0 : (real)-0.5;
    real span = last - 2 * low;
    if (how->padding == PADDING_REFLECTION && span > 0 && (x.at < low || x.at > low + span)) {
        real phase = (real)fmod(fabs((double)(x.at - low)), 2 * (double)span);
        bool returns = phase >= span;
        x = (struct position){low + (returns ? 2 * span - phase : phase),
                              returns != (x.at < low) ? -x.slope : x.slope};
    }
    if (x.at > 0 && x.at < last)
        return x;
    return (struct position){x.at > 0 ? last : 0, 0};
}

struct taps {
    int count;
    int64_t index[MAX_TAPS];
    real weight[MAX_TAPS], slope[MAX_TAPS];
};

/* A tap outside the image is left out, and not given a weight of 0, which could make a NaN. */
INLINE void add_tap(struct taps *taps, real at, int64_t size, real weight, real slope)
{
    if (!(at >= 0 && at < (real)size))
        return;
    taps->index[taps->count] = min_i64((int64_t)at, size - 1);
    taps->weight[taps->count] = weight;
    taps->slope[taps->count++] = slope;
}

INLINE struct position position_of(const struct grid_attributes *how, real coordinate, int64_t size)
{
    real shifted = isnan(coordinate) ? 0 : coordinate + 1;
    real half = (real)(size - how->align_corners) / 2;
    return (struct position){shifted * half - (how->align_corners ? 0 : (real)0.5), half};
}

static void find_taps(struct taps *taps, const struct grid_attributes *how, struct position x,
                      int64_t size)
{
    if (how->filter != FILTER_CUBIC)
        x = padded(how, x, size);
    real below = (real)floor((double)x.at);

    taps->count = 0;
    if (how->filter == FILTER_NEAREST) {
        add_tap(taps, (real)rint((double)x.at), size, 1, 0);
    } else if (how->filter == FILTER_LINEAR) {
        add_tap(taps, below, size, 1 - (x.at - below), -x.slope);
        add_tap(taps, below + 1, size, x.at - below, x.slope);
    } else {
        for (int tap = -1; tap <= 2; tap++) {
            double distance = fabs((double)(x.at - below) - tap);
            real at = padded(how, (struct position){below + (real)tap}, size).at;
            add_tap(taps, at, size, (real)cubic_weight(distance, SHARP_CUBIC),
                    (real)cubic_slope(distance, SHARP_CUBIC) * (tap > 0 ? -x.slope : x.slope));
        }
    }
}

/* ---- A run of points ---- */

struct corners {
    int64_t points;
    int ends[RUN]; /* of each point's corners */
    int64_t pixel[RUN * MAX_CORNERS];
    real weight[RUN * MAX_CORNERS];
    real slopes[RUN * MAX_CORNERS][MAX_AXES];
};

INLINE int add_corners(struct corners *c, int n, const struct grid_job *job, const struct taps *x,
                       const struct taps *y, const struct taps *z, bool with_slopes)
{
    for (int k = 0; k < z->count; k++) {
        UNROLL
        for (int j = 0; j < y->count; j++) {
            UNROLL
            for (int i = 0; i < x->count; i++, n++) {
                c->pixel[n] =
                    (z->index[k] * job->sizes[1] + y->index[j]) * job->sizes[0] + x->index[i];
                c->weight[n] = z->weight[k] * y->weight[j] * x->weight[i];
                if (!with_slopes)
                    continue;
                c->slopes[n][0] = z->weight[k] * y->weight[j] * x->slope[i];
                c->slopes[n][1] = z->weight[k] * y->slope[j] * x->weight[i];
                c->slopes[n][2] = z->slope[k] * y->weight[j] * x->weight[i];
            }
        }
    }
    return n;
}

static const struct taps flat = {.count = 1, .weight = {1}};

static int add_any_corners(struct corners *c, int n, const struct grid_job *job, const real *point)
{
    struct taps taps[MAX_AXES];
    for (int axis = 0; axis < job->axes; axis++)
        find_taps(&taps[axis], &job->how, position_of(&job->how, point[axis], job->sizes[axis]),
                  job->sizes[axis]);
    return add_corners(c, n, job, &taps[0], &taps[1], job->axes == MAX_AXES ? &taps[2] : &flat,
                       true);
}

INLINE bool is_inner(struct position x, int64_t size)
{
    return x.at > 0 && x.at < (real)(size - 1);
}

INLINE struct taps inner_linear_taps(struct position x)
{
    int64_t below = (int64_t)x.at;
    real part = x.at - (real)below;
    return (struct taps){2, {below, below + 1}, {1 - part, part}, {-x.slope, x.slope}};
}

INLINE const struct corners *find_corners(const struct grid_job *shared, int64_t image, int64_t run,
                                          bool with_slopes)
{
    const struct grid_job job = *shared; /* a copy that no store can alias */
    struct corners *c = chunk_scratch();
    const real *grid = job.grid + (image * job.points + run * RUN) * job.axes;
    bool bilinear = job.how.filter == FILTER_LINEAR && job.axes == 2;
    int64_t points = c->points = min_i64(RUN, job.points - run * RUN);
    for (int point = 0, n = 0; point < points; point++, grid += job.axes) {
        struct position x = position_of(&job.how, grid[0], job.sizes[0]);
        struct position y = position_of(&job.how, grid[1], job.sizes[1]);
        if (bilinear && is_inner(x, job.sizes[0]) && is_inner(y, job.sizes[1])) {
            struct taps across = inner_linear_taps(x);
            struct taps down = inner_linear_taps(y);
            n = add_corners(c, n, &job, &across, &down, &flat, with_slopes);
        } else {
            n = add_any_corners(c, n, shared, grid);
        }
        c->ends[point] = n;
    }
    return c;
}

/* Several channels at once share the reading of the corners. */
INLINE void sample_planes(const struct grid_job *job, const struct corners *c, int64_t plane,
                          int64_t run, int planes)
{
    const real *from = job->input + plane * job->pixels;
    real *to = job->out + plane * job->points + run * RUN;
    for (int64_t point = 0, n = 0; point < c->points; point++) {
        real sums[4] = {0};
        for (; n < c->ends[point]; n++) {
            UNROLL
            for (int i = 0; i < planes; i++)
                sums[i] += c->weight[n] * from[i * job->pixels + c->pixel[n]];
        }
        UNROLL
        for (int i = 0; i < planes; i++)
            to[i * job->points + point] = sums[i];
    }
}

static void sample(void *context, int64_t chunk)
{
    const struct grid_job *job = context;
    int64_t image = chunk / job->runs;
    int64_t run = chunk % job->runs;
    const struct corners *c = find_corners(job, image, run, false);
    int64_t channel = 0;
    for (; channel + 4 <= job->channels; channel += 4)
        sample_planes(job, c, image * job->channels + channel, run, 4);
    if (channel + 3 == job->channels) {
        sample_planes(job, c, image * job->channels + channel, run, 3);
        return;
    }
    for (; channel < job->channels; channel++)
        sample_planes(job, c, image * job->channels + channel, run, 1);
}

static void spread_gradient(void *context, int64_t chunk)
{
    const struct grid_job *job = context;
    int64_t groups = ceil_div(job->channels, GRADIENT_CHANNELS);
    int64_t image = chunk / groups;
    int64_t channel = chunk % groups * GRADIENT_CHANNELS;
    int64_t first = image * job->channels + channel;
    int64_t planes = min_i64(GRADIENT_CHANNELS, job->channels - channel);
    memset(job->out + first * job->pixels, 0, (size_t)(planes * job->pixels) * sizeof(real));
    for (int64_t run = 0; run < job->runs; run++) {
        const struct corners *c = find_corners(job, image, run, false);
        for (int64_t plane = first; plane < first + planes; plane++) {
            const real *from = job->gradient + plane * job->points + run * RUN;
            real *to = job->out + plane * job->pixels;
            for (int64_t point = 0, n = 0; point < c->points; point++)
                for (real gradient = from[point]; n < c->ends[point]; n++)
                    to[c->pixel[n]] += c->weight[n] * gradient;
        }
    }
}

static void differentiate_grid(void *context, int64_t chunk)
{
    const struct grid_job *job = context;
    int64_t image = chunk / job->runs;
    int64_t run = chunk % job->runs;
    const struct corners *c = find_corners(job, image, run, true);
    const real *input = job->input + image * job->channels * job->pixels;
    const real *gradient = job->gradient + image * job->channels * job->points + run * RUN;
    real *to = job->out + (image * job->points + run * RUN) * job->axes;
    for (int64_t point = 0, n = 0; point < c->points; point++) {
        double sums[MAX_AXES] = {0};
        for (; n < c->ends[point]; n++) {
            double product = 0;
            for (int64_t i = 0; job->how.filter != FILTER_NEAREST && i < job->channels; i++)
                product += (double)gradient[i * job->points + point] *
                           input[i * job->pixels + c->pixel[n]];
            for (int axis = 0; axis < MAX_AXES; axis++)
                sums[axis] += product * c->slopes[n][axis];
        }
        for (int axis = 0; axis < job->axes; axis++)
            *to++ = (real)sums[axis];
    }
}

void resample_grid(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const view *input = step->in[0];
    struct grid_job job = {.how = *(const struct grid_attributes *)step->attributes,
                           .input = (const real *)bound->in[0],
                           .grid = (const real *)bound->in[1],
                           .gradient = (const real *)bound->in[2],
                           .out = (real *)bound->out[0],
                           .axes = input->rank - 2,
                           .channels = input->shape[1]};
    for (int axis = 0; axis < job.axes; axis++)
        job.sizes[axis] = input->shape[input->rank - 1 - axis];
    job.pixels = shape_count(job.sizes, job.axes);
    job.points = shape_count(step->in[1]->shape + 1, job.axes);
    job.runs = ceil_div(job.points, RUN);

    int64_t images = input->shape[0];
    if (step->op == RESAMPLE_GRID_INPUT_GRADIENT)
        parallel_for(images * ceil_div(job.channels, GRADIENT_CHANNELS), spread_gradient, &job);
    else
        parallel_for(images * job.runs, step->op == RESAMPLE_GRID ? sample : differentiate_grid,
                     &job);
}
