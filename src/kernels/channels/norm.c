/* Shares the phases of a normalising step among threads.
 *
 * Where there are enough slabs of whole groups, and they fit the cache, one thread takes a slab
 * through all phases, and the tensor is read from memory once. Otherwise each phase is a parallel
 * loop. The sums are the same either way. */
/* Lanes: f32 f64 */
#include "base/settings.h"
#include "kernels/channels/job.h"
#include "kernels/engines.h"
#include "runtime/pool.h"

engine_function channels_norm PER_LANE(channels_norm);

/* In elements. */
enum { LEAST_SLAB = 8 * KIB, LEAST_SEGMENT = KIB, LEAST_CHUNK = 16 * KIB, MOST_CHUNK = 256 * KIB };
enum { LEAST_COLUMNS = 256, SETTLED_CHANNELS = 2 * KIB };

/* One dimension, cut into pieces. */
struct axis {
    int64_t total, length, count;
};

struct range {
    int64_t start, length;
};

/* One batch, cut into tiles. The cells are the cut's when measuring, and otherwise channels. */
struct grid {
    struct axis rows, cells, inner;
};

struct tile {
    int64_t batch, part;
    struct range rows, cells, inner;
};

struct schedule;
typedef void tile_function(const struct schedule *s, const struct tile *tile);

struct schedule {
    struct norm_job job;
    struct patch tensor; /* its start and its row stride */
    bool large;          /* beyond the cache */

    /* The loop that is running. */
    struct grid grid;
    tile_function *function;
    int64_t tiles, tiles_per_chunk;
};

static struct axis axis_of(int64_t total, int64_t length)
{
    return (struct axis){total, length, max_i64(1, total / length)};
}

static struct axis whole_axis(int64_t total) { return (struct axis){total, total, 1}; }

static struct range range_of(const struct axis *axis, int64_t piece)
{
    return (struct range){piece * axis->length,
                          piece_length(axis->total, axis->length, axis->count, piece)};
}

/* Some of a tile's cells, which are `inner` apart. A tile that has only a piece of inner has only
 * one cell. */
static struct patch patch_of(const struct schedule *s, const struct tile *tile, int64_t inner,
                             int64_t cell, int64_t most_cells)
{
    int64_t row = tile->batch * s->job.shape.outer + tile->rows.start;
    struct patch patch =
        patch_from(&s->tensor, row * s->tensor.row_stride + cell * inner + tile->inner.start);
    patch.rows = tile->rows.length;
    patch.channels = min_i64(most_cells, tile->cells.start + tile->cells.length - cell);
    patch.length = tile->inner.length;
    return patch;
}

/* ---- Measuring ---- */

/* Squares are summed about 0 at first. Where the mean then proves so large against the spread that
 * subtracting it would cost more than two bits, they are summed again about it, from the cache. */
static void measure_moments(double *restrict sums, double *restrict squares,
                            const struct patch *patch, sum_function *sum)
{
    real centers[MAX_COLUMNS];
    int64_t cells = patch->channels;
    double elements = (double)(patch->rows * patch->length);
    double share = 1 / elements;
    sum(sums, squares, patch, NULL);

    int64_t shifted = 0;
    for (int64_t i = 0; i < cells; i++) {
        double mean = sums[i] * share;
        int64_t cancels = (mean * sums[i] > 0.75 * squares[i]) | (squares[i] == INFINITY);
        int64_t shifts = cancels & (fabs(mean) < INFINITY);
        centers[i] = (real)(shifts ? mean : 0);
        shifted |= shifts;
    }
    if (shifted)
        sum(sums, squares, patch, centers);

    for (int64_t i = 0; i < cells; i++) {
        double about_mean = squares[i] - sums[i] * sums[i] * share;
        squares[i] = about_mean < 0 ? 0 : about_mean;
        sums[i] += elements * centers[i];
    }
}

static void measure_gradients(const struct norm_job *job, double *sum_dy, double *sum_dy_xmu,
                              const struct patch *patch, sum_function *sum, int64_t channel)
{
    real centers[MAX_COLUMNS];
    const real *means = input_of(job, CHANNELS_MEAN);
    int64_t size = job->shape.group;
    if (!means) {
        memset(centers, 0, (size_t)patch->channels * sizeof(real));
    } else if (size == 1) {
        memcpy(centers, means + channel, (size_t)patch->channels * sizeof(real));
    } else {
        for (int64_t i = 0, group = channel / size; i < patch->channels; group++)
            for (; i < min_i64(patch->channels, (group + 1) * size - channel); i++)
                centers[i] = means[group];
    }
    sum(sum_dy, sum_dy_xmu, patch, centers);
}

static void measure_tile(const struct schedule *s, const struct tile *tile)
{
    const struct norm_job *job = &s->job;
    int64_t inner = job->cut.inner;
    sum_function *sum = has_runs(inner) ? sum_runs : sum_columns;
    int64_t step = MAX_COLUMNS / inner;
    if (has_runs(inner))
        step = min_i64(MAX_COLUMNS, ceil_div(LEAST_SLAB / 2, tile->rows.length * inner));

    for (int64_t i = 0; i < tile->cells.length; i += step) {
        int64_t cell = tile->cells.start + i;
        struct patch patch = patch_of(s, tile, inner, cell, step);
        int64_t index = tile->batch * job->cut.cells + cell;
        int64_t at = tile->part * job->shape.batches * job->cut.cells + index;
        if (job->op == CHANNELS_NORMALIZE)
            measure_moments(job->first + at, job->second + at, &patch, sum);
        else
            measure_gradients(job, job->first + at, job->second + at, &patch, sum, index);
    }
}

/* ---- The other phases ---- */

static void settle_tile(const struct schedule *s, const struct tile *tile)
{
    int64_t group = s->job.shape.group;
    settle(&s->job, tile->batch, tile->cells.start / group, tile->cells.length / group);
}

static void apply(const struct schedule *s, const struct tile *tile, bool prefetch)
{
    const struct norm_job *job = &s->job;
    int64_t inner = job->shape.inner;
    int64_t step = has_runs(inner) ? tile->cells.length : MAX_COLUMNS / inner;
    for (int64_t i = 0; i < tile->cells.length; i += step) {
        int64_t channel = tile->cells.start + i;
        struct patch patch = patch_of(s, tile, inner, channel, step);
        patch.ahead = prefetch ? tile->cells.length * inner * dtype_size(patch.dtype) : 0;
        int64_t at = tile->batch * job->shape.channels + channel;
        struct affine affine = {job->affine.center + at, job->affine.scale + at,
                                job->affine.offset + at, job->affine.dy_scale + at};
        (has_runs(inner) ? map_runs : map_columns)(&patch, &affine);
    }
}

static void apply_tile(const struct schedule *s, const struct tile *tile) { apply(s, tile, false); }

static void sum_batches_tile(const struct schedule *s, const struct tile *tile)
{
    write_gradient_sums(&s->job, tile->cells.start, tile->cells.length);
}

static void run_slab(const struct schedule *s, const struct tile *slab)
{
    const struct channels_cut *cut = &s->job.cut;
    struct axis rows = {s->job.shape.outer, cut->rows, cut->down};
    struct axis inner = {cut->inner, cut->length, cut->along};
    int64_t merged = cut->inner / s->job.shape.inner;
    struct tile part = {slab->batch,
                        .cells = {slab->cells.start / merged, slab->cells.length / merged}};
    for (int64_t down = 0; down < rows.count; down++) {
        for (int64_t along = 0; along < inner.count; along++, part.part++) {
            part.rows = range_of(&rows, down);
            part.inner = range_of(&inner, along);
            measure_tile(s, &part);
        }
    }
    settle_tile(s, slab);
    /* Reading the next slab overlaps with writing this one. */
    if (s->tensor.out)
        apply(s, slab, s->large);
}

/* ---- Parallel loops ---- */

static void run_chunk(void *context, int64_t chunk)
{
    const struct schedule *s = context;
    const struct grid *grid = &s->grid;
    int64_t end = min_i64((chunk + 1) * s->tiles_per_chunk, s->tiles);
    for (int64_t i = chunk * s->tiles_per_chunk; i < end; i++) {
        int64_t along = i % grid->inner.count;
        int64_t across = i / grid->inner.count % grid->cells.count;
        int64_t band = i / grid->inner.count / grid->cells.count;
        int64_t down = band % grid->rows.count;
        struct tile tile = {band / grid->rows.count, down * grid->inner.count + along,
                            range_of(&grid->rows, down), range_of(&grid->cells, across),
                            range_of(&grid->inner, along)};
        s->function(s, &tile);
    }
    if (s->tensor.stream)
        vstream_end();
}

/* `work` is that of the whole loop, in elements. */
static void run_grid(struct schedule *s, tile_function *function, int64_t batches, struct grid grid,
                     int64_t work)
{
    s->function = function;
    s->grid = grid;
    s->tiles = batches * grid.rows.count * grid.cells.count * grid.inner.count;
    int64_t chunk = min_i64(max_i64(work / (4 * pool_threads()), LEAST_CHUNK), MOST_CHUNK);
    if (s->large && function == run_slab)
        chunk = work / (8 * pool_threads()); /* only a chunk's first slab is not prefetched */
    s->tiles_per_chunk = max_i64(1, chunk / ceil_div(work, s->tiles));
    parallel_for(ceil_div(s->tiles, s->tiles_per_chunk), run_chunk, s);
}

/* Cuts cells, in multiples of `unit`, so that a tile of `rows` is worth its overhead. */
static struct axis cut_cells(int64_t cells, int64_t inner, int64_t rows, int64_t unit,
                             int64_t columns)
{
    int64_t width = max_i64(has_runs(inner) ? LEAST_SEGMENT : columns, LEAST_SLAB / rows);
    int64_t units = ceil_div(width, unit * inner);
    if (has_runs(inner) && rows * unit * inner >= 2 * CHANNELS_PART)
        units = 1;
    return axis_of(cells, units * unit);
}

static void run_phases(struct schedule *s, int64_t count)
{
    const struct channels_shape *shape = &s->job.shape;
    const struct channels_cut *cut = &s->job.cut;
    int64_t columns = s->large ? MAX_COLUMNS : LEAST_COLUMNS;
    if (channels_op_sums(s->job.op)) {
        struct grid parts = {
            {shape->outer, cut->rows, cut->down},
            cut_cells(cut->cells, cut->inner, min_i64(cut->rows, shape->outer), 1, columns),
            {cut->inner, cut->length, cut->along}};
        run_grid(s, measure_tile, shape->batches, parts, count);
    }

    int64_t settled = ceil_div(SETTLED_CHANNELS, cut->down * shape->group) * shape->group;
    struct grid groups = {whole_axis(1), axis_of(shape->channels, settled), whole_axis(1)};
    run_grid(s, settle_tile, shape->batches, groups,
             8 * cut->down * shape->batches * shape->channels);
    if (!s->tensor.out)
        return;

    int64_t width = has_runs(shape->inner) ? LEAST_CHUNK : MAX_COLUMNS;
    struct axis cells = axis_of(shape->channels, max_i64(1, width / shape->inner));
    int64_t row = min_i64(cells.length, shape->channels) * shape->inner;
    int64_t rows = ceil_div(has_runs(shape->inner) ? LEAST_CHUNK : CHANNELS_PART, row);
    struct grid tiles = {axis_of(shape->outer, rows), cells, axis_of(shape->inner, LEAST_CHUNK)};
    run_grid(s, apply_tile, shape->batches, tiles, count);
}

static void run_tensor(struct schedule *s)
{
    const struct channels_shape *shape = &s->job.shape;
    int64_t count = shape->batches * shape->outer * shape->channels * shape->inner;
    int64_t element_bytes = dtype_size(s->tensor.dtype) * (1 + !!s->tensor.dy + !!s->tensor.out);
    int64_t cache = (int64_t)settings.last_level_cache;
    s->large = count * element_bytes > cache;
    s->tensor.stream = s->large && s->tensor.out != s->tensor.x && s->tensor.out != s->tensor.dy;

    int64_t columns = s->large ? 2 * LEAST_COLUMNS : LEAST_COLUMNS;
    struct grid grid = {
        whole_axis(shape->outer),
        cut_cells(shape->channels, shape->inner, shape->outer, shape->group, columns),
        whole_axis(shape->inner)};
    int64_t slabs = shape->batches * grid.cells.count;
    bool enough = slabs >= 2 * pool_threads() || pool_threads() == 1 || count < 2 * LEAST_CHUNK;
    bool cached = count / slabs * element_bytes * pool_threads() <= cache;
    if (channels_op_sums(s->job.op) && enough && cached)
        run_grid(s, run_slab, shape->batches, grid, count);
    else
        run_phases(s, count);

    if (s->job.op == CHANNELS_BACKWARD) {
        struct grid channels = {whole_axis(1), axis_of(shape->channels, 64), whole_axis(1)};
        run_grid(s, sum_batches_tile, 1, channels, 2 * shape->batches * shape->channels);
    }
}

void channels_norm(const struct bound_step *bound)
{
    const struct channels_attributes *attributes = bound->step->attributes;
    const struct channels_shape *shape = &attributes->shape;
    enum channels_op op = bound->step->op;
    struct schedule s = {.job = {bound, op, *attributes, .shape = *shape}};
    if (op == CHANNELS_GATHER_MOMENTS || op == CHANNELS_GATHER_SUMS) {
        gather_statistics(&s.job);
        return;
    }

    int64_t sums = channels_sums_count(op, shape);
    int64_t channels = shape->batches * shape->channels;
    s.job.cut = channels_cut(op, shape);
    s.job.first = (double *)bound->out[CHANNELS_SCRATCH];
    s.job.second = s.job.first + sums / 2;
    real *coefficients = (real *)(s.job.first + sums);
    s.job.affine = (struct affine){coefficients, coefficients + channels,
                                   coefficients + 2 * channels, coefficients + 3 * channels};
    s.tensor =
        (struct patch){attributes->dtype, bound->in[CHANNELS_X], bound->in[CHANNELS_DY],
                       bound->out[CHANNELS_RESULT], .row_stride = shape->channels * shape->inner};
    run_tensor(&s);
}
