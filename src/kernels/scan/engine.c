/* The scan engine: walks groups of slices from start to end, a tile at a time.
 *
 * A few long slices are cut into parts. A first round finds what each part comes to, so that the
 * second can begin all parts at once. The cuts never depend on the number of threads. */
#include <stdalign.h>

#include "kernels/engines.h"
#include "kernels/nest.h"
#include "kernels/scan/kernel.h"
#include "kernels/tile.h"
#include "runtime/pool.h"

engine_function scan_engine PER_ISA(scan_engine);

enum { IN, OUT, POSITIONS, MAX_OPERANDS };
enum { LEAST_CHUNK = 16 * KIB }; /* elements */
enum { SHORT_ROW = 8, STRIDED_ROWS = 16, LEAST_COLUMNS = 128, ENOUGH_GROUPS = 8 };

struct operand {
    char *data;
    enum dtype dtype, kernel_dtype;
    int64_t stride; /* along a slice, in bytes */
};

struct scan_job {
    enum scan_op op;
    scan_kernel *kernel;
    struct operand operands[MAX_OPERANDS];
    struct nest slices;
    int64_t slice_count, length;
    bool along;

    int64_t group_size, groups_per_row, groups;
    int64_t tile_length;
    int64_t parts, part_length;
    int64_t tasks, tasks_per_chunk; /* a task is one part of one group */
    bool stores;                    /* false in the first round */
    struct carries ends;            /* of every slice, part after part */
};

struct buffers {
    alignas(CACHE_LINE) char elements[TILE_BYTES];
    alignas(CACHE_LINE) char positions[TILE_BYTES];
    alignas(CACHE_LINE) struct carries carries;
};

struct group {
    int64_t first, size;
    int64_t offsets[NEST_MAX_OPERANDS];
};

/* ---- One task ---- */

static struct tile tile_of(const struct scan_job *job, const struct group *group, int64_t position,
                           int i)
{
    const struct operand *operand = &job->operands[i];
    int64_t between_slices = job->slices.strides[i][0];
    return (struct tile){operand->data + group->offsets[i] + position * operand->stride,
                         operand->dtype, job->along ? between_slices : operand->stride,
                         job->along ? operand->stride : between_slices};
}

static void scan_tile(const struct scan_job *job, struct buffers *buffers,
                      const struct group *group, int64_t position, int64_t length)
{
    struct scan_tile t = {.rows = job->along ? group->size : length,
                          .columns = job->along ? length : group->size,
                          .along = job->along,
                          .position = position,
                          .carries = &buffers->carries};
    struct scan_rows *rows[] = {&t.in, &t.out, &t.positions};
    struct tile own[MAX_OPERANDS];
    struct tile used[MAX_OPERANDS];
    int operands = job->stores ? job->slices.operands : 1;
    for (int i = 0; i < operands; i++) {
        enum dtype dtype = job->operands[i].kernel_dtype;
        used[i] = own[i] = tile_of(job, group, position, i);
        if (own[i].dtype != dtype || own[i].column_stride != dtype_size(dtype))
            used[i] = dense_tile(i == POSITIONS ? buffers->positions : buffers->elements, dtype,
                                 t.columns);
        if (i == IN && used[i].data != own[i].data)
            move_tile(&used[i], &own[i], t.rows, t.columns, false);
        *rows[i] = (struct scan_rows){used[i].data, used[i].row_stride};
    }
    job->kernel(&t);
    for (int i = OUT; i < operands; i++)
        if (used[i].data != own[i].data)
            move_tile(&own[i], &used[i], t.rows, t.columns, false);
}

static struct group group_of(const struct scan_job *job, int64_t index)
{
    int64_t row = index / job->groups_per_row;
    int64_t start = index % job->groups_per_row * job->group_size;
    struct group group = {.first = row * job->slices.shape[0] + start,
                          .size = min_i64(job->group_size, job->slices.shape[0] - start)};
    for (int i = 0; i < job->slices.operands; i++)
        group.offsets[i] = start * job->slices.strides[i][0];
    nest_offsets(&job->slices, 1, row, group.offsets);
    return group;
}

static void copy_carries(const struct scan_job *job, struct carries *to, int64_t to_first,
                         const struct carries *from, int64_t from_first, int64_t count)
{
    int64_t size = max_i64(dtype_size(job->operands[IN].kernel_dtype), sizeof(double));
    memcpy((char *)to->parts + to_first * size, (const char *)from->parts + from_first * size,
           (size_t)(count * size));
    if (job->slices.operands > POSITIONS)
        memcpy(to->positions + to_first, from->positions + from_first,
               (size_t)count * sizeof(int64_t));
}

static void run_task(struct scan_job *job, struct buffers *buffers, int64_t task)
{
    struct group group = group_of(job, task % job->groups);
    int64_t part = task / job->groups;
    int64_t own_end = part * job->slice_count + group.first;
    if (job->stores && part > 0)
        copy_carries(job, &buffers->carries, 0, &job->ends, own_end - job->slice_count, group.size);
    else
        scan_start(&buffers->carries, job->op, job->operands[IN].kernel_dtype, group.size);

    int64_t end = min_i64((part + 1) * job->part_length, job->length);
    for (int64_t at = part * job->part_length; at < end; at += job->tile_length)
        scan_tile(job, buffers, &group, at, min_i64(job->tile_length, end - at));
    if (!job->stores)
        copy_carries(job, &job->ends, own_end, &buffers->carries, 0, group.size);
}

static void run_chunk(void *context, int64_t chunk)
{
    struct scan_job *job = context;
    struct buffers buffers;
    int64_t end = min_i64((chunk + 1) * job->tasks_per_chunk, job->tasks);
    for (int64_t task = chunk * job->tasks_per_chunk; task < end; task++)
        run_task(job, &buffers, task);
}

static void run_round(struct scan_job *job, int64_t parts, bool stores)
{
    job->stores = stores;
    job->tasks = job->groups * parts;
    job->tasks_per_chunk = ceil_div(LEAST_CHUNK, job->group_size * job->part_length);
    parallel_for(ceil_div(job->tasks, job->tasks_per_chunk), run_chunk, job);
}

/* ---- Reading and cutting the step ---- */

static enum dtype kernel_dtype(enum dtype dtype)
{
    if (dtype_in(dtype, ALL_FLOATS))
        return dtype == F64 ? F64 : F32;
    return dtype_in(dtype, COMPLEX) ? C128 : I64;
}

static void read_step(struct scan_job *job, const struct bound_step *bound)
{
    const struct step *step = bound->step;
    int dim = ((const struct scan_attributes *)step->attributes)->dim;
    const view *views[] = {step->in[0], step->out[0], step->out[1]};
    char *data[] = {(char *)bound->in[0], bound->out[0], bound->out[1]};
    int operands = step->out[1] ? 3 : 2;
    for (int i = 0; i < operands; i++)
        job->operands[i] = (struct operand){data[i], views[i]->dtype,
                                            i == POSITIONS ? I64 : kernel_dtype(views[OUT]->dtype),
                                            views[i]->strides[dim] * dtype_size(views[i]->dtype)};
    view starts = *views[IN];
    starts.shape[dim] = 1;
    job->length = views[IN]->shape[dim];
    job->slice_count = view_count(&starts);
    views[IN] = &starts;
    nest_init(&job->slices, views, operands);
    nest_avoid_short_rows(&job->slices, SHORT_ROW);
}

static void shape_tiles(struct scan_job *job)
{
    int64_t widest = 1;
    for (int i = 0; i < job->slices.operands; i++)
        widest = max_i64(widest, max_i64(dtype_size(job->operands[i].dtype),
                                         dtype_size(job->operands[i].kernel_dtype)));
    int64_t elements = TILE_BYTES / widest;
    int64_t neighbours = job->slices.shape[0];
    bool slices_are_denser =
        abs_i64(job->operands[IN].stride) <= abs_i64(job->slices.strides[IN][0]);
    job->along = slices_are_denser || neighbours == 1;

    if (!job->along) {
        int64_t share = ceil_div(ceil_div(neighbours, ENOUGH_GROUPS), LEAST_COLUMNS);
        job->group_size = share * LEAST_COLUMNS;
    } else {
        job->group_size = slices_are_denser ? max_i64(elements / job->length, 1) : STRIDED_ROWS;
    }
    job->group_size = min_i64(job->group_size, min_i64(neighbours, SCAN_MOST_SLICES));
    job->tile_length = elements / job->group_size;
    job->groups_per_row = ceil_div(neighbours, job->group_size);
    job->groups = job->slice_count / neighbours * job->groups_per_row;
}

static void cut_parts(struct scan_job *job)
{
    int64_t parts = min_i64(job->length * job->group_size / (2 * LEAST_CHUNK),
                            SCAN_MOST_SLICES / job->slice_count);
    /* A part's product may overflow where the product so far, being 0 or small, does not. */
    bool needs_order = job->op == SCAN_PROD && job->operands[IN].kernel_dtype != I64;
    if (needs_order || job->groups >= ENOUGH_GROUPS || parts < 2 * job->groups)
        parts = 1;
    job->part_length = ceil_div(job->length, parts);
    job->parts = ceil_div(job->length, job->part_length);
}

void scan_engine(const struct bound_step *bound)
{
    struct scan_job job;
    job.op = (enum scan_op)bound->step->op;
    read_step(&job, bound);
    enum dtype dtype = job.operands[IN].kernel_dtype;
    job.kernel = scan_find_kernel(job.op, dtype);
    shape_tiles(&job);
    cut_parts(&job);

    if (job.parts > 1) {
        run_round(&job, job.parts - 1, false);
        for (int64_t i = job.slice_count; i < (job.parts - 1) * job.slice_count; i++)
            scan_join(&job.ends, job.op, dtype, i - job.slice_count, i);
    }
    run_round(&job, job.parts, true);
}
