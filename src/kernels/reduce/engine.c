/* The reduce engine: hands tiles to kernels, gathers their results in wide totals, and shares the
 * work among threads. */
#include <stdalign.h>

#include "kernels/convert.h"
#include "kernels/engines.h"
#include "kernels/reduce/tiling.h"
#include "kernels/tile.h"
#include "runtime/pool.h"

engine_function reduce_engine PER_ISA(reduce_engine);

enum { LEAST_CHUNK = 32 * KIB }; /* elements */

struct reduce_job {
    const struct bound_step *bound;
    struct recipe recipe;
    struct tiling tiling;
    int64_t slices;
    int64_t tasks, tasks_per_chunk; /* a task is one part of one group */
};

/* One thread's buffers. A second array of results or totals begins half way. */
struct buffers {
    alignas(CACHE_LINE) char tile[TILE_BYTES];
    alignas(CACHE_LINE) char centres[GROUP_BYTES];
    alignas(CACHE_LINE) char results[GROUP_BYTES + MAX_TOTALS * FOLD_BLOCK_BYTES];
    alignas(CACHE_LINE) char totals[GROUP_BYTES];
};

static struct totals halves_of(char *buffer, size_t size)
{
    return (struct totals){{buffer, buffer + size / 2}};
}

static struct totals results_in(struct buffers *buffers)
{
    return halves_of(buffers->results, sizeof buffers->results);
}

/* The totals of a group, or of a part of it, as far as they have been gathered. */
struct gathering {
    struct totals totals;
    bool begun;
};

static struct totals totals_from(const struct recipe *recipe, struct totals totals, int64_t first)
{
    for (int i = 0; i < recipe->totals; i++)
        totals.of[i] = (char *)totals.of[i] + first * dtype_size(recipe->total_dtype);
    return totals;
}

/* ---- A group's centres and outputs ---- */

/* A centre that is not finite would make NaN of every term, so 0 takes its place. */
static void read_centres(const struct reduce_job *job, struct buffers *buffers,
                         const struct piece *group, bool for_segments)
{
    const view *centre = job->bound->step->in[1];
    if (!centre)
        return;
    const struct tiling *t = &job->tiling;
    int64_t count = for_segments ? ceil_div(t->slabs.step, SEGMENT) : group->length;
    struct tile from = {(char *)job->bound->in[1] + group->offsets[NEST_CENTRE], centre->dtype, 0,
                        for_segments ? 0 : t->kept.strides[NEST_CENTRE][0]};
    struct tile to = dense_tile(buffers->centres, job->recipe.result_dtype, count);
    memset(buffers->centres, 0, FOLD_BLOCK_BYTES);
    move_tile(&to, &from, 1, count, false);

    float *floats = (float *)buffers->centres;
    double *doubles = (double *)buffers->centres;
    for (int64_t i = 0; to.dtype == F32 && i < count; i++)
        floats[i] = fabsf(floats[i]) < INFINITY ? floats[i] : 0;
    for (int64_t i = 0; to.dtype == F64 && i < count; i++)
        doubles[i] = fabs(doubles[i]) < INFINITY ? doubles[i] : 0;
}

static void write_outputs(const struct reduce_job *job, const struct piece *group,
                          struct totals values, enum dtype dtype)
{
    for (int i = 0; i < job->recipe.totals; i++) {
        const view *out = job->bound->step->out[i];
        if (!out)
            continue;
        struct tile to = {job->bound->out[i] + group->offsets[NEST_OUT + i], out->dtype, 0,
                          job->tiling.kept.strides[NEST_OUT + i][0]};
        bool are_positions = i == 1 && job->recipe.locates;
        struct tile from = dense_tile(values.of[i], are_positions ? I64 : dtype, group->length);
        move_tile(&to, &from, 1, group->length, false);
    }
}

static void finish_group(const struct reduce_job *job, struct buffers *buffers,
                         const struct piece *group, struct totals totals)
{
    recipe_finish(&job->recipe, totals, buffers->centres, group->length);
    write_outputs(job, group, totals, job->recipe.total_dtype);
}

/* ---- One tile ---- */

static struct fold_tile fetch_tile(const struct reduce_job *job, struct buffers *buffers,
                                   const struct piece *group, const struct piece *slab)
{
    const struct tiling *t = &job->tiling;
    const struct nest *inner = t->along ? &t->reduced : &t->kept;
    const struct nest *outer = t->along ? &t->kept : &t->reduced;
    struct fold_tile tile = {
        .dtype = job->recipe.element_dtype,
        .data = job->bound->in[0] + group->offsets[NEST_IN] + slab->offsets[NEST_IN],
        .row_stride = outer->strides[NEST_IN][0],
        .rows = t->along ? group->length : slab->length,
        .columns = t->along ? slab->length : group->length,
        .along = t->along,
        .parameter = job->recipe.parameter,
        .centres = buffers->centres,
        .positions = results_in(buffers).of[1],
    };
    if (!t->staged)
        return tile;

    struct tile from = {(char *)tile.data, job->bound->step->in[0]->dtype, tile.row_stride,
                        inner->strides[NEST_IN][0]};
    struct tile to = dense_tile(buffers->tile, tile.dtype, max_i64(tile.columns, t->block));
    if (tile.columns < t->block)
        memset(to.data, 0, (size_t)(tile.rows * to.row_stride));
    move_tile(&to, &from, tile.rows, tile.columns, false);
    tile.data = to.data;
    tile.row_stride = to.row_stride;
    tile.columns = max_i64(tile.columns, t->block);
    return tile;
}

static void run_kernels(const struct recipe *recipe, struct buffers *buffers, struct fold_tile tile)
{
    for (int i = 0; i < MAX_TOTALS && recipe->kernels[i]; i++) {
        tile.results = results_in(buffers).of[i];
        recipe->kernels[i](&tile);
    }
}

/* Widens the kernels' results from `first` on. Their tile began at `position` of the slices. */
static void widen_results(const struct recipe *recipe, struct totals wide, struct totals results,
                          int64_t first, int64_t count, int64_t position)
{
    for (int i = 0; i < recipe->totals - recipe->locates; i++)
        convert(wide.of[i], recipe->total_dtype,
                (char *)results.of[i] + first * dtype_size(recipe->result_dtype),
                recipe->result_dtype, count, false);
    for (int64_t i = 0; recipe->locates && i < count; i++)
        ((int64_t *)wide.of[1])[i] = ((const int64_t *)results.of[1])[first + i] + position;
}

static void gather(const struct recipe *recipe, struct gathering *gathering,
                   struct buffers *buffers, int64_t first, int64_t count, int64_t position)
{
    if (!gathering->begun) {
        widen_results(recipe, gathering->totals, results_in(buffers), first, count, position);
        gathering->begun = true;
        return;
    }
    /* The tile has been folded, so its buffer is free. */
    struct totals wide = halves_of(buffers->tile, TILE_BYTES);
    int64_t step = TILE_BYTES / 2 / dtype_size(recipe->total_dtype);
    for (int64_t done = 0; done < count; done += step) {
        int64_t length = min_i64(step, count - done);
        widen_results(recipe, wide, results_in(buffers), first + done, length, position);
        recipe_join(recipe, totals_from(recipe, gathering->totals, done), wide, length);
    }
}

/* Lays one long row out as several, so that the kernel can read them as separate streams. */
static void gather_segments(const struct reduce_job *job, struct gathering *gathering,
                            struct buffers *buffers, struct fold_tile tile, int64_t position)
{
    tile.row_stride = SEGMENT * dtype_size(tile.dtype);
    for (int64_t left = tile.columns; left > 0; left -= tile.rows * tile.columns) {
        bool rest_is_short = left % SEGMENT != 0 && left % SEGMENT < job->tiling.block;
        int64_t segments = left / SEGMENT - rest_is_short;
        tile.rows = max_i64(segments, 1);
        tile.columns = segments > 0 ? SEGMENT : left;
        run_kernels(&job->recipe, buffers, tile);
        for (int64_t row = 0; row < tile.rows; row++, position += SEGMENT)
            gather(&job->recipe, gathering, buffers, row, 1, position);
        tile.data += segments * tile.row_stride;
    }
}

/* ---- Tasks ---- */

static struct totals scratch_of(const struct reduce_job *job, const struct piece *group,
                                int64_t part)
{
    int64_t bytes = job->slices * dtype_size(job->recipe.total_dtype);
    char *row = job->bound->out[REDUCE_SCRATCH] + part * job->recipe.totals * bytes;
    return totals_from(&job->recipe, (struct totals){{row, row + bytes}}, group->number);
}

static void copy_totals(const struct recipe *recipe, struct totals to, struct totals from,
                        int64_t count)
{
    for (int i = 0; i < recipe->totals; i++)
        memcpy(to.of[i], from.of[i], (size_t)(count * dtype_size(recipe->total_dtype)));
}

static void run_task(const struct reduce_job *job, struct buffers *buffers, int64_t task)
{
    const struct tiling *t = &job->tiling;
    const struct recipe *recipe = &job->recipe;
    struct piece group = piece_of(&t->kept, &t->groups, task % t->groups.count);
    int64_t part = task / t->groups.count;
    read_centres(job, buffers, &group, t->segmented);

    if (t->slabs.count == 1 && !t->segmented && !recipe->needs_finish) {
        struct piece slab = {.length = t->reduced.shape[0]};
        run_kernels(recipe, buffers, fetch_tile(job, buffers, &group, &slab));
        write_outputs(job, &group, results_in(buffers), recipe->result_dtype);
        return;
    }

    struct gathering gathering = {halves_of(buffers->totals, GROUP_BYTES), false};
    int64_t end = (part + 1) * t->slabs.count / t->parts;
    for (int64_t index = part * t->slabs.count / t->parts; index < end; index++) {
        struct piece slab = piece_of(&t->reduced, &t->slabs, index);
        struct fold_tile tile = fetch_tile(job, buffers, &group, &slab);
        if (t->segmented) {
            gather_segments(job, &gathering, buffers, tile, slab.start);
        } else {
            run_kernels(recipe, buffers, tile);
            gather(recipe, &gathering, buffers, 0, group.length, slab.start);
        }
    }
    if (t->parts > 1)
        copy_totals(recipe, scratch_of(job, &group, part), gathering.totals, group.length);
    else
        finish_group(job, buffers, &group, gathering.totals);
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct reduce_job *job = context;
    struct buffers buffers;
    int64_t end = min_i64((chunk + 1) * job->tasks_per_chunk, job->tasks);
    for (int64_t task = chunk * job->tasks_per_chunk; task < end; task++)
        run_task(job, &buffers, task);
}

static void join_parts(void *context, int64_t index)
{
    const struct reduce_job *job = context;
    struct buffers buffers;
    struct piece group = piece_of(&job->tiling.kept, &job->tiling.joins, index);
    struct totals totals = halves_of(buffers.totals, GROUP_BYTES);
    copy_totals(&job->recipe, totals, scratch_of(job, &group, 0), group.length);
    for (int64_t part = 1; part < job->tiling.parts; part++)
        recipe_join(&job->recipe, totals, scratch_of(job, &group, part), group.length);
    read_centres(job, &buffers, &group, false);
    finish_group(job, &buffers, &group, totals);
}

void reduce_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    struct reduce_job job;
    job.bound = bound;
    if (!recipe_init(&job.recipe, step)) {
        fault_set(bound->fault, ACLNN_ERR_INNER, "reduction %d has no kernel for %s", step->op,
                  dtype_name(job.recipe.element_dtype));
        return;
    }
    tiling_init(&job.tiling, step, &job.recipe);

    int64_t count = view_count(step->in[0]);
    job.slices = shape_count(job.tiling.kept.shape, job.tiling.kept.rank);
    job.recipe.length = count / job.slices;
    job.tasks = job.tiling.groups.count * job.tiling.parts;
    job.tasks_per_chunk = ceil_div(LEAST_CHUNK, ceil_div(count, job.tasks));
    parallel_for(ceil_div(job.tasks, job.tasks_per_chunk), run_chunk, &job);
    if (job.tiling.parts > 1)
        parallel_for(job.tiling.joins.count, join_parts, &job);
}
