/* The map engine: reads a step, cuts it into tiles, and shares those among threads. */
#include "base/settings.h"
#include "kernels/convert.h"
#include "kernels/engines.h"
#include "kernels/map/job.h"
#include "runtime/pool.h"

engine_function map_engine PER_ISA(map_engine);

/* In elements. The least is a few microseconds of work; the most keeps the last chunk short. */
enum { LEAST_CHUNK = 16 * KIB, LEAST_COSTLY_CHUNK = 4 * KIB, MOST_CHUNK = 64 * KIB };
/* A tile from memory reads longer runs of a transposed input, and so fewer of them. */
enum { TRANSPOSED_COLUMNS = 128, STREAMED_TRANSPOSED_COLUMNS = 64 };
/* Of one operand, so that all of a tile stay in L1. */
enum { STAGED_BYTES = 4 * KIB };

/* ---- Cutting a step into tiles ---- */

/* The dimension along which some input is dense while it is strided along the output's; or 0. */
static int transposed_dimension(const struct map_job *job)
{
    for (int i = 1; i < job->nest.operands; i++) {
        int64_t size = dtype_size(job->operands[i].dtype);
        for (int dim = 1; dim < job->nest.rank && abs_i64(job->nest.strides[i][0]) > size; dim++)
            if (job->nest.strides[i][dim] == size)
                return dim;
    }
    return 0;
}

/* Tiles span two dimensions, which should not both be short while another is long. */
static void choose_rows(struct nest *nest)
{
    int longest = 1;
    for (int dim = 2; dim < nest->rank; dim++)
        longest = nest->shape[dim] > nest->shape[longest] ? dim : longest;
    if (nest->shape[0] * nest->shape[1] < 64)
        nest_move(nest, longest, 1);
}

static bool needs_staging(const struct map_job *job)
{
    const struct nest *nest = &job->nest;
    bool ragged = nest->rank > 1 && nest->shape[0] % job->block != 0;
    if (job->short_rows || (ragged && job->in_place) || !rows_are_usable(job, OUT))
        return true;
    for (int i = 1; i < nest->operands; i++) {
        bool dense = nest->strides[i][0] == dtype_size(job->operands[i].dtype);
        bool usable = job->kernel ? rows_are_usable(job, i) || nest->strides[i][0] == 0 : dense;
        if (!usable && !job->operands[i].single)
            return true;
    }
    return false;
}

static int64_t widest_element(const struct map_job *job)
{
    int64_t widest = dtype_size(job->dtype);
    for (int i = 0; i < job->nest.operands; i++)
        if (!job->operands[i].single)
            widest = max_i64(widest, dtype_size(job->operands[i].dtype));
    return widest;
}

/* For ragged rows that follow each other without a gap, and are too short for a second pass over
 * their ends to be cheap. */
static bool can_spill(const struct map_job *job, int64_t widest)
{
    const struct nest *nest = &job->nest;
    int64_t columns = nest->shape[0];
    if (!job->kernel || job->in_place || columns % job->block == 0 || columns < job->block ||
        columns * widest > STAGED_BYTES)
        return false;
    for (int i = 0; i < nest->operands; i++) {
        const int64_t *strides = nest->strides[i];
        bool broadcast = i != OUT && (strides[0] == 0 || strides[1] == 0);
        if (!broadcast && !(rows_are_usable(job, i) && strides[1] == columns * strides[0]))
            return false;
    }
    return true;
}

static void shape_tiles(struct map_job *job, int64_t chunk)
{
    struct nest *nest = &job->nest;
    int transposed = transposed_dimension(job);
    if (transposed)
        nest_move(nest, transposed, 1);
    choose_rows(nest);

    int64_t widest = widest_element(job);
    int64_t elements = chunk;
    int64_t columns = elements;
    job->walks_down = false;
    job->spills = !transposed && nest->shape[1] > 1 && can_spill(job, widest);
    job->short_rows = nest->shape[0] < 2 * job->block && nest->shape[1] > 1 && !job->spills;
    if (transposed) {
        elements = TILE_BYTES / widest;
        int64_t least = job->stream ? STREAMED_TRANSPOSED_COLUMNS : TRANSPOSED_COLUMNS;
        columns = max_i64(least, elements / nest->shape[1] & -least);
        job->walks_down = job->stream;
    } else if (needs_staging(job)) {
        elements = columns = STAGED_BYTES / widest;
    }
    job->tile_columns = min_i64(columns, nest->shape[0]);
    job->tile_rows = min_i64(elements / job->tile_columns, nest->shape[1]);
    if (!job->short_rows)
        job->tile_rows = min_i64(job->tile_rows, MOST_LONG_ROWS);
    if (job->tile_rows > job->block && job->tile_rows < nest->shape[1])
        job->tile_rows &= -job->block;
}

static bool exceeds_cache(const struct map_job *job, const struct step *step)
{
    int64_t bytes = view_count(step->out[0]) * dtype_size(step->out[0]->dtype);
    for (int i = 1; i < job->nest.operands; i++)
        bytes += view_count(step->in[i - 1]) * dtype_size(job->operands[i].dtype);
    /* Hardware cannot prefetch for a transposition, so it suffers long before the cache is full. */
    return bytes > (int64_t)settings.last_level_cache / (transposed_dimension(job) ? 2 : 1);
}

/* With only a few chunks, an odd one out would keep threads waiting and move between caches. */
static int64_t even_chunk(int64_t count, int64_t chunk)
{
    enum { WHOLE_BLOCKS = 256 };
    int64_t chunks = ceil_div(count, chunk);
    if (chunks > pool_threads())
        chunks = ceil_div(chunks, pool_threads()) * pool_threads();
    return ceil_div(count, chunks * WHOLE_BLOCKS) * WHOLE_BLOCKS;
}

/* Starting a chunk takes a tenth as long as the least of them, so they grow as soon as they can. */
static int64_t cheap_chunk(int64_t count)
{
    return count >= 4 * pool_threads() * 2 * LEAST_CHUNK ? 2 * LEAST_CHUNK : LEAST_CHUNK;
}

static int64_t chunk_elements(int64_t count, bool costly)
{
    int64_t least = costly ? LEAST_COSTLY_CHUNK : cheap_chunk(count);
    int64_t chunk = min_i64(max_i64(count / (8 * pool_threads()), least), MOST_CHUNK);
    return even_chunk(count, chunk);
}

/* A cheap kernel that reads this much keeps memory busy by itself, and prefetches get in its way.
 */
static bool outruns_prefetching(const struct map_job *job)
{
    enum { BYTES_PER_ELEMENT = 8 };
    int64_t bytes = 0;
    for (int i = 1; i < job->nest.operands; i++) {
        const int64_t *strides = job->nest.strides[i];
        if (strides[0] != 0 && (job->nest.rank == 1 || strides[1] != 0))
            bytes += dtype_size(job->operands[i].dtype);
    }
    return bytes >= BYTES_PER_ELEMENT;
}

static void share_tiles(struct map_job *job, const struct step *step)
{
    int64_t count = view_count(step->out[0]);
    bool costly = map_traits[step->op].flags & MAP_COSTLY;
    int64_t chunk = chunk_elements(count, costly);
    /* In place, the lines are in the cache by the time that they are written. */
    job->stream = count > MOST_CHUNK && !job->in_place && exceeds_cache(job, step);
    job->prefetch_bytes =
        job->stream && !costly && outruns_prefetching(job) ? 0 : 2 * PREFETCH_BYTES;
    shape_tiles(job, chunk);
    job->tiles_across = ceil_div(job->nest.shape[0], job->tile_columns);
    job->tiles_down = ceil_div(job->nest.shape[1], job->tile_rows);
    job->tiles =
        job->tiles_across * job->tiles_down * (count / (job->nest.shape[0] * job->nest.shape[1]));

    if (job->walks_down)
        chunk *= 4;
    /* To the nearest, or a tile that is a little short of a chunk would make it twice as large. */
    int64_t tile = job->tile_rows * job->tile_columns;
    job->tiles_per_chunk = max_i64((chunk + tile / 2) / tile, 1);
    parallel_for(ceil_div(job->tiles, job->tiles_per_chunk), map_run_chunk, job);
}

/* Cutting up a tiny step would take longer than computing it. */
static void run_as_one_tile(struct map_job *job)
{
    job->short_rows = job->spills = job->stream = false;
    job->tile_rows = 1;
    job->tile_columns = job->nest.shape[0];
    job->prefetch_bytes = 0;
    job->tiles = job->tiles_per_chunk = 1;
    map_run_chunk(job, 0);
}

/* ---- Reading the step ---- */

static void read_single(struct operand *operand, bool wide)
{
    const void *from = operand->data;
    enum dtype dtype = operand->dtype;
    uint16_t half;
    if (!wide && operand->single_dtype != operand->kernel_dtype) {
        convert(&half, operand->kernel_dtype, from, dtype, 1, false);
        from = &half;
        dtype = operand->kernel_dtype;
    }
    convert(operand->value, operand->single_dtype, from, dtype, 1, false);
}

static bool is_single(const struct nest *nest, int i)
{
    for (int dim = 0; dim < nest->rank; dim++)
        if (nest->strides[i][dim] != 0)
            return false;
    return true;
}

struct operand map_operand(enum map_op op, enum dtype step_dtype, int position, const char *data,
                           enum dtype dtype, bool single)
{
    enum dtype taken = position == 0 && map_traits[op].flags & MAP_SELECTS ? BOOL : step_dtype;
    struct operand input = {(char *)data, dtype, taken, map_scalar_dtype(op, taken), single};
    if (single)
        read_single(&input, map_traits[op].flags & MAP_WIDE_SCALARS);
    return input;
}

static struct operand input_of(const struct map_job *job, const struct bound_step *bound, int i)
{
    enum map_op op = bound->step->op;
    bool single = i >= map_traits[op].inputs || is_single(&job->nest, i + 1);
    return map_operand(op, job->dtype, i, bound->in[i], bound->step->in[i]->dtype, single);
}

static void read_operands(struct map_job *job, const struct bound_step *bound)
{
    const struct step *step = bound->step;
    job->operands[OUT] = (struct operand){bound->out[0], step->out[0]->dtype,
                                          .kernel_dtype = map_result_dtype(step->op, job->dtype)};
    int inputs = map_traits[step->op].inputs;
    job->in_place = false;
    for (int i = 0; i < inputs; i++) {
        job->operands[i + 1] = input_of(job, bound, i);
        job->in_place |= bound->in[i] == bound->out[0];
    }

    memset(job->parameters, 0, sizeof job->parameters);
    for (int i = 0; step->in[inputs + i]; i++) {
        struct operand parameter = input_of(job, bound, inputs + i);
        memcpy(job->parameters + i * dtype_size(parameter.single_dtype), parameter.value,
               MAX_ELEMENT);
    }
}

/* As when a scatter is given one tensor for its input and its output. */
static bool copies_onto_itself(const struct map_job *job)
{
    bool same = job->operands[OUT].dtype == job->operands[1].dtype;
    for (int dim = 0; dim < job->nest.rank; dim++)
        same &= job->nest.strides[OUT][dim] == job->nest.strides[1][dim];
    return same;
}

void map_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct map_traits *traits = &map_traits[step->op];
    struct map_job job;
    job.dtype = ((const struct map_attributes *)step->attributes)->dtype;
    job.kernel = map_find_kernel(step->op, job.dtype);
    if (!job.kernel && step->op != MAP_COPY) {
        fault_set(bound->fault, ACLNN_ERR_INNER, "map %d has no kernel for %s", step->op,
                  dtype_name(job.dtype));
        return;
    }
    job.block = MAP_BLOCK_VECTORS * VBYTES / dtype_size(map_scalar_dtype(step->op, job.dtype));
    const view *views[MAX_OPERANDS] = {step->out[0], step->in[0], step->in[1], step->in[2]};
    nest_init(&job.nest, views, 1 + traits->inputs);
    read_operands(&job, bound);
    if (step->op == MAP_COPY && job.in_place && copies_onto_itself(&job))
        return;

    if (job.nest.rank <= 1 && job.nest.shape[0] <= STAGED_BYTES / MAX_ELEMENT)
        run_as_one_tile(&job);
    else
        share_tiles(&job, step);
}
