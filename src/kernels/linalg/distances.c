/* Lanes: f32 f64 */
/* Distances between points in any p-norm, and their gradient. */
#include "kernels/block.h"
#include "kernels/linalg/kernels.h"
#include "runtime/pool.h"

engine_function distances PER_LANE(distances);

enum { ROWS = 4, GRADIENT_BLOCKS = 2 };
/* Terms that are summed apart, which keeps rounding errors small. */
enum { RUN = 64 };

enum norm { NORM_COUNT, NORM_SUM, NORM_EUCLIDEAN, NORM_MAX, NORM_POWER };

struct distance_job {
    const struct bound_step *bound;
    enum norm norm;
    double order;
    int64_t points, others, coordinates;
    int64_t groups; /* of ROWS points, in one batch */
};

INLINE vreal with_term(enum norm norm, double order, vreal total, vreal gap)
{
    switch (norm) {
    case NORM_COUNT:
        return total + vselect(gap == gap, (vreal)((gap != 0) & (vmask)vconst(1)), gap);
    case NORM_SUM: return total + vabs(gap);
    case NORM_EUCLIDEAN: return vfma(gap, gap, total);
    case NORM_MAX: return vselect(gap == gap, vmax(vabs(gap), total), gap);
    default:
        for (int lane = 0; lane < REAL_LANES; lane++)
            total[lane] += (real)pow(fabs((double)gap[lane]), order);
        return total;
    }
}

INLINE vreal root_of(enum norm norm, double order, vreal total)
{
    for (int lane = 0; norm == NORM_POWER && lane < REAL_LANES; lane++)
        total[lane] = (real)pow((double)total[lane], 1 / order);
    return norm == NORM_EUCLIDEAN ? vsqrt(total) : total;
}

/* From ROWS points to a block of others. */
INLINE void measure_block(enum norm norm, const struct distance_job *job, const real *const *points,
                          const real *others, int count, real results[ROWS][BLOCK_LANES])
{
    struct block totals[ROWS] = {0};
    for (int64_t c = 0; c < job->coordinates;) {
        struct block runs[ROWS] = {0};
        for (int64_t end = min_i64(c + RUN, job->coordinates); c < end; c++) {
            struct block y = load_some(REAL_DTYPE, (const char *)others, c * job->others, count);
            UNROLL
            for (int i = 0; i < ROWS; i++) {
                runs[i].first = with_term(norm, job->order, runs[i].first, y.first - points[i][c]);
                runs[i].second =
                    with_term(norm, job->order, runs[i].second, y.second - points[i][c]);
            }
        }
        enum norm join = norm == NORM_MAX ? NORM_MAX : NORM_SUM;
        UNROLL
        for (int i = 0; i < ROWS; i++)
            totals[i] = (struct block){with_term(join, 1, totals[i].first, runs[i].first),
                                       with_term(join, 1, totals[i].second, runs[i].second)};
    }
    for (int i = 0; i < ROWS; i++) {
        struct block roots = {root_of(norm, job->order, totals[i].first),
                              root_of(norm, job->order, totals[i].second)};
        store_block(REAL_DTYPE, (char *)results[i], 0, roots, false);
    }
}

static void measure_any_block(const struct distance_job *job, const real *const *points,
                              const real *others, int count, real results[ROWS][BLOCK_LANES])
{
    if (job->norm == NORM_EUCLIDEAN && count == BLOCK_LANES)
        measure_block(NORM_EUCLIDEAN, job, points, others, BLOCK_LANES, results);
    else if (job->norm == NORM_SUM && count == BLOCK_LANES)
        measure_block(NORM_SUM, job, points, others, BLOCK_LANES, results);
    else
        measure_block(job->norm, job, points, others, count, results);
}

static void measure_group(void *context, int64_t chunk)
{
    const struct distance_job *job = context;
    bool pairs = job->bound->step->op == LINALG_PAIR_DISTANCES;
    int64_t batch = chunk / job->groups;
    int64_t first = chunk % job->groups * ROWS;
    int64_t rows = min_i64(ROWS, job->points - first);
    const real *others = (const real *)job->bound->in[1] + batch * job->coordinates * job->others;
    const real *points[ROWS];
    for (int i = 0; i < ROWS; i++)
        points[i] = (const real *)job->bound->in[0] +
                    (batch * job->points + first + min_i64(i, rows - 1)) * job->coordinates;

    for (int64_t column = pairs ? first + 1 : 0; column < job->others; column += BLOCK_LANES) {
        real results[ROWS][BLOCK_LANES];
        int64_t end = min_i64(column + BLOCK_LANES, job->others);
        measure_any_block(job, points, others + column, (int)(end - column), results);
        for (int64_t row = first; row < first + rows; row++) {
            int64_t begin = pairs ? max_i64(column, row + 1) : column;
            int64_t skipped = pairs ? (row + 1) * (row + 2) / 2 : 0;
            real *to = (real *)job->bound->out[0] + (batch * job->points + row) * job->others;
            for (int64_t at = begin; at < end; at++)
                to[at - skipped] = results[row - first][at - column];
        }
    }
}

/* ---- The gradient ---- */

/* Of a distance that is not 0, by the coordinates' gaps. The Euclidean one is still to be divided
 * by the distance. */
INLINE vreal slopes_of(enum norm norm, double order, vreal gap, real distance)
{
    vreal sign = (vreal)((vmask)vcopysign(vconst(1), gap) & (vabs(gap) > 0));
    switch (norm) {
    case NORM_COUNT: return vconst(0);
    case NORM_SUM: return sign;
    case NORM_EUCLIDEAN: return gap;
    case NORM_MAX: return (vreal)((vmask)sign & (vabs(gap) == distance));
    default:
        for (int lane = 0; lane < REAL_LANES; lane++)
            if (gap[lane] != 0)
                sign[lane] *= (real)pow(fabs((double)gap[lane]) / distance, order - 1);
        return sign;
    }
}

/* Some blocks of one point's coordinates from `first` on, each of `count`. */
INLINE void differentiate_blocks(enum norm norm, const struct distance_job *job, int64_t point,
                                 int64_t first, int blocks, int count)
{
    const struct bound_step *bound = job->bound;
    const real *measured = (const real *)bound->in[2] + point * job->others;
    const real *gradient = (const real *)bound->in[3] + point * job->others;
    int64_t own = point * job->coordinates + first;
    int64_t other = point / job->points * job->others * job->coordinates + first;
    struct block x[GRADIENT_BLOCKS];
    struct block totals[GRADIENT_BLOCKS] = {0};
    UNROLL
    for (int i = 0; i < blocks; i++)
        x[i] = load_some(REAL_DTYPE, bound->in[0], own + i * BLOCK_LANES, count);

    for (int64_t j = 0; j < job->others;) {
        struct block runs[GRADIENT_BLOCKS] = {0};
        for (int64_t end = min_i64(j + RUN, job->others); j < end; j++, other += job->coordinates) {
            if (measured[j] == 0)
                continue;
            real factor = norm == NORM_EUCLIDEAN ? gradient[j] / measured[j] : gradient[j];
            UNROLL
            for (int i = 0; i < blocks; i++) {
                struct block y =
                    load_some(REAL_DTYPE, bound->in[1], other + i * BLOCK_LANES, count);
                struct block gap = block_sub(x[i], y);
                struct block slopes = {slopes_of(norm, job->order, gap.first, measured[j]),
                                       slopes_of(norm, job->order, gap.second, measured[j])};
                runs[i] = block_fma(slopes, block_of(factor), runs[i]);
            }
        }
        UNROLL
        for (int i = 0; i < blocks; i++)
            totals[i] = block_add(totals[i], runs[i]);
    }
    UNROLL
    for (int i = 0; i < blocks; i++)
        store_some(REAL_DTYPE, bound->out[0], own + i * BLOCK_LANES, count, totals[i], false);
}

static void differentiate_point(void *context, int64_t point)
{
    const struct distance_job *job = context;
    for (int64_t first = 0; first < job->coordinates;) {
        int64_t left = job->coordinates - first;
        bool whole = left >= GRADIENT_BLOCKS * BLOCK_LANES &&
                     (job->norm == NORM_EUCLIDEAN || job->norm == NORM_SUM);
        if (whole && job->norm == NORM_EUCLIDEAN)
            differentiate_blocks(NORM_EUCLIDEAN, job, point, first, GRADIENT_BLOCKS, BLOCK_LANES);
        else if (whole)
            differentiate_blocks(NORM_SUM, job, point, first, GRADIENT_BLOCKS, BLOCK_LANES);
        else
            differentiate_blocks(job->norm, job, point, first, 1, (int)min_i64(left, BLOCK_LANES));
        first += (whole ? GRADIENT_BLOCKS : 1) * BLOCK_LANES;
    }
}

static enum norm norm_of(double order)
{
    if (order == 0 || order == 1 || order == 2)
        return (enum norm)order;
    return isinf(order) ? NORM_MAX : NORM_POWER;
}

void distances(const struct bound_step *bound)
{
    const view *x = bound->step->in[0];
    const view *y = bound->step->in[1];
    bool gradient = bound->step->op == LINALG_DISTANCES_GRADIENT;
    double order = ((const struct linalg_attributes *)bound->step->attributes)->order;
    struct distance_job job = {bound,
                               norm_of(order),
                               order,
                               x->shape[x->rank - 2],
                               y->shape[y->rank - (gradient ? 2 : 1)],
                               x->shape[x->rank - 1]};
    job.groups = ceil_div(job.points, ROWS);
    int64_t batches = shape_count(x->shape, x->rank - 2);
    if (gradient)
        parallel_for(batches * job.points, differentiate_point, &job);
    else
        parallel_for(batches * job.groups, measure_group, &job);
}
