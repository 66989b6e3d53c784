/* Lanes: f32 f64 */
/* Sampling at the points of a grid. The corners of a run of points are found once, and then serve
 * every channel. */
#include "kernels/block.h"
#include "kernels/resample/corners.h"
#include "runtime/pool.h"

engine_function resample_grid PER_LANE(resample_grid);

enum { CHUNK_POINTS = 4 * RUN };
/* The input's gradient is summed in a fixed order of points, so threads share only its channels. */
enum { GRADIENT_CHANNELS = 16 };

/* Some planes of one image, at a run of its points. */
struct part {
    int64_t first_plane, end_plane; /* counted through all images */
    int64_t first_point, points;
    int64_t first_coordinate; /* in the grid */
};

struct grid_job;
typedef void part_function(const struct grid_job *job, const struct corners *c, struct part part);

struct grid_job {
    struct sampling sampling;
    part_function *function;
    const real *input, *grid, *gradient;
    real *out;
    int64_t channels, pixels, points;
};

/* The lanes past `count` are zero. */
INLINE vreal load_lanes(const real *from, int64_t count)
{
    if (count >= REAL_LANES)
        return (vreal)vload_bytes(from);
    return (vreal)vload_part((const char *)from, (int)count * (int)sizeof *from);
}

INLINE void store_lanes(real *to, vreal value, int64_t count)
{
    if (count >= REAL_LANES)
        vstore_bytes(to, (vi8)value);
    else
        copy_few_bytes((char *)to, (const char *)&value, (int)count * (int)sizeof *to);
}

INLINE vreal load_corner(const real *plane, const struct corner *corner)
{
    vreal values = {0};
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane++)
        values[lane] = plane[corner->pixels[lane]];
    return only_where(corner->counts, values);
}

/* Two corners that lie side by side take half the loads. For fp32 lanes. */
INLINE struct block load_pair_of_corners(const real *plane, const struct corner *corners)
{
    vf64 pairs[2] = {0};
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane++) {
        double both;
        memcpy(&both, plane + corners->pixels[lane], sizeof both);
        pairs[lane / (VL / 2)][lane % (VL / 2)] = both;
    }
    struct block values = unzip_block((struct block){(vreal)pairs[0], (vreal)pairs[1]});
    return (struct block){only_where(corners[0].counts, values.first),
                          only_where(corners[1].counts, values.second)};
}

/* ---- One part ---- */

INLINE vreal sample_vector(const real *plane, const struct corner *corners, int count,
                           bool in_pairs)
{
    vreal sum = {0};
    if (in_pairs && !REAL_IS_F64) {
        for (int i = 0; i < count; i += 2) {
            struct block values = load_pair_of_corners(plane, &corners[i]);
            sum = vfma(values.first, corners[i].weight, sum);
            sum = vfma(values.second, corners[i + 1].weight, sum);
        }
    } else {
        for (int i = 0; i < count; i++)
            sum = vfma(load_corner(plane, &corners[i]), corners[i].weight, sum);
    }
    return sum;
}

static void sample(const struct grid_job *job, const struct corners *c, struct part part)
{
    const int count = c->count;
    for (int64_t plane = part.first_plane; plane < part.end_plane; plane++) {
        const real *from = job->input + plane * job->pixels;
        real *to = job->out + plane * job->points + part.first_point;
        for (int64_t v = 0; v * REAL_LANES < part.points; v++) {
            vreal sum = sample_vector(from, &c->items[v * count], count, c->in_pairs[v]);
            store_lanes(to + v * REAL_LANES, sum, part.points - v * REAL_LANES);
        }
    }
}

static void spread(const struct grid_job *job, const struct corners *c, struct part part)
{
    for (int64_t plane = part.first_plane; plane < part.end_plane; plane++) {
        const real *from = job->gradient + plane * job->points + part.first_point;
        real *to = job->out + plane * job->pixels;
        const struct corner *corner = c->items;
        for (int64_t point = 0; point < part.points; point += REAL_LANES) {
            vreal gradient = load_lanes(from + point, part.points - point);
            for (const struct corner *end = corner + c->count; corner < end; corner++) {
                vreal shares = only_where(corner->counts, corner->weight * gradient);
                UNROLL
                for (int lane = 0; lane < REAL_LANES; lane++)
                    to[corner->pixels[lane]] += shares[lane];
            }
        }
    }
}

/* For each corner, the sum over the planes of its value times the gradient. The corners' sums
 * cancel later, so they are doubles. */
static void sum_products(double products[][REAL_LANES], const struct grid_job *job,
                         const struct corner *corners, int count, struct part part)
{
    memset(products, 0, (size_t)count * sizeof products[0]);
    for (int64_t plane = part.first_plane; plane < part.end_plane; plane++) {
        vreal gradient =
            load_lanes(job->gradient + plane * job->points + part.first_point, part.points);
        for (int i = 0; i < count; i++) {
            real values[REAL_LANES];
            real factors[REAL_LANES];
            vstore_bytes(values, (vi8)load_corner(job->input + plane * job->pixels, &corners[i]));
            vstore_bytes(factors, (vi8)only_where(corners[i].counts, gradient));
            for (int lane = 0; lane < REAL_LANES; lane++)
                products[i][lane] += (double)values[lane] * factors[lane];
        }
    }
}

static void differentiate(const struct grid_job *job, const struct corners *c, struct part part)
{
    const int axes = job->sampling.axes;
    real *to = job->out + part.first_coordinate;
    for (int n = 0; part.points > 0; n += c->count) {
        double products[MAX_CORNERS][REAL_LANES];
        sum_products(products, job, &c->items[n], c->count, part);
        for (int axis = 0; axis < axes; axis++) {
            double sums[REAL_LANES] = {0};
            for (int i = 0; i < c->count; i++)
                for (int lane = 0; lane < REAL_LANES; lane++)
                    sums[lane] += products[i][lane] * c->slopes[n + i][axis][lane];
            for (int lane = 0; lane < min_i64(REAL_LANES, part.points); lane++)
                to[lane * axes + axis] = (real)sums[lane];
        }
        to += REAL_LANES * axes;
        part.first_point += REAL_LANES;
        part.points -= REAL_LANES;
    }
}

/* ---- Sharing the work ---- */

/* For a part of any number of points. */
static void in_runs(const struct grid_job *job, int64_t image, struct part part)
{
    struct corners *corners = chunk_scratch();
    for (int64_t end = part.first_point + part.points; part.first_point < end;
         part.first_point += RUN) {
        part.points = min_i64(RUN, end - part.first_point);
        part.first_coordinate = (image * job->points + part.first_point) * job->sampling.axes;
        find_corners(corners, &job->sampling, job->grid + part.first_coordinate, part.points,
                     job->function == differentiate);
        job->function(job, corners, part);
    }
}

static void run_some_points(void *context, int64_t chunk)
{
    const struct grid_job *job = context;
    int64_t chunks = ceil_div(job->points, CHUNK_POINTS);
    int64_t image = chunk / chunks;
    int64_t first = chunk % chunks * CHUNK_POINTS;
    in_runs(job, image,
            (struct part){image * job->channels, (image + 1) * job->channels, first,
                          min_i64(CHUNK_POINTS, job->points - first)});
}

static void spread_some_channels(void *context, int64_t chunk)
{
    const struct grid_job *job = context;
    int64_t groups = ceil_div(job->channels, GRADIENT_CHANNELS);
    int64_t image = chunk / groups;
    int64_t channel = chunk % groups * GRADIENT_CHANNELS;
    int64_t first = image * job->channels + channel;
    int64_t planes = min_i64(GRADIENT_CHANNELS, job->channels - channel);
    memset(job->out + first * job->pixels, 0, (size_t)(planes * job->pixels) * sizeof(real));
    in_runs(job, image, (struct part){first, first + planes, 0, job->points});
}

void resample_grid(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const view *input = step->in[0];
    int axes = input->rank - 2;
    struct grid_job job = {.sampling = {*(const struct grid_attributes *)step->attributes, axes},
                           .function = step->op == RESAMPLE_GRID ? sample : differentiate,
                           .input = (const real *)bound->in[0],
                           .grid = (const real *)bound->in[1],
                           .gradient = (const real *)bound->in[2],
                           .out = (real *)bound->out[0],
                           .channels = input->shape[1],
                           .pixels = shape_count(input->shape + 2, axes),
                           .points = shape_count(step->in[1]->shape + 1, axes)};
    for (int axis = 0; axis < axes; axis++)
        job.sampling.sizes[axis] = input->shape[input->rank - 1 - axis];

    int64_t images = input->shape[0];
    if (step->op == RESAMPLE_GRID_INPUT_GRADIENT) {
        job.function = spread;
        parallel_for(images * ceil_div(job.channels, GRADIENT_CHANNELS), spread_some_channels,
                     &job);
    } else if (job.function == differentiate && job.sampling.how.filter == FILTER_NEAREST) {
        memset(job.out, 0, (size_t)view_count(step->out[0]) * sizeof(real));
    } else {
        parallel_for(images * ceil_div(job.points, CHUNK_POINTS), run_some_points, &job);
    }
}
