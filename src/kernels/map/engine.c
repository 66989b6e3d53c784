/* The map engine: cuts a step into tiles, brings each into the form that kernels take, and shares
 * the tiles among threads. */
#include <stdalign.h>

#include "base/settings.h"
#include "kernels/convert.h"
#include "kernels/engines.h"
#include "kernels/map/kernel.h"
#include "kernels/nest.h"
#include "kernels/tile.h"
#include "runtime/pool.h"

engine_function map_engine PER_ISA(map_engine);

enum { OUT = 0, MAX_OPERANDS = 1 + MAP_MAX_INPUTS, MAX_ELEMENT = 16 };
/* In elements. The least is a few microseconds of work; the most keeps the last chunk short. */
enum { LEAST_CHUNK = 16 * KIB, LEAST_COSTLY_CHUNK = 4 * KIB, MOST_CHUNK = 64 * KIB };
enum { TRANSPOSED_COLUMNS = 128, STREAMED_TRANSPOSED_COLUMNS = 64 };
enum {
    MOST_LONG_ROWS = TILE_BYTES / 2 / MAX_ELEMENT
}; /* so that a broadcast column can be staged */
enum { STAGED_BYTES = 4 * KIB }; /* of one operand, so that all of a tile stay in L1 */

struct operand {
    char *data;
    enum dtype dtype;
    enum dtype kernel_dtype;
    enum dtype single_dtype; /* in which the kernel takes one value for a whole row */
    bool single;             /* one value for the whole step, held in `value` */
    alignas(MAX_ELEMENT) char value[MAX_ELEMENT];
};

struct map_job {
    struct nest nest;
    struct operand operands[MAX_OPERANDS];
    map_kernel *kernel; /* null for a copy */
    enum dtype dtype;
    alignas(MAX_ELEMENT) char parameters[MAP_MAX_PARAMETERS * MAX_ELEMENT];
    int64_t block; /* the elements that a kernel takes at a time */
    bool in_place;
    bool short_rows;
    bool stream;
    int64_t prefetch_bytes;
    bool walks_down; /* so that a transposed input is read from memory in long runs */

    int64_t tile_rows, tile_columns;
    int64_t tiles_down, tiles_across;
    int64_t tiles, tiles_per_chunk;
};

/* One thread's buffers for operands that a kernel cannot use where they lie. */
struct stage {
    alignas(CACHE_LINE) char buffers[MAX_OPERANDS][TILE_BYTES + MAP_BLOCK_VECTORS * VBYTES];
    /* A broadcast input is often the same from one tile to the next. */
    struct {
        const char *source;
        int64_t rows, columns;
    } held[MAX_OPERANDS];
};

struct area {
    int64_t offsets[MAX_OPERANDS];
    int64_t rows, columns;
};

/* ---- One tile ---- */

static struct tile tile_of(const struct map_job *job, const struct area *area, int i)
{
    const struct operand *operand = &job->operands[i];
    const int64_t *strides = job->nest.strides[i];
    return (struct tile){operand->data + area->offsets[i], operand->dtype, strides[1], strides[0]};
}

static bool rows_are_usable(const struct map_job *job, int i)
{
    const struct operand *operand = &job->operands[i];
    return operand->dtype == operand->kernel_dtype &&
           job->nest.strides[i][0] == dtype_size(operand->dtype);
}

static char *stage_input(const struct map_job *job, struct stage *stage, int i,
                         const struct tile *from, int64_t rows, int64_t columns)
{
    char *buffer = stage->buffers[i];
    if (stage->held[i].source != from->data || stage->held[i].rows != rows ||
        stage->held[i].columns != columns) {
        struct tile to = dense_tile(buffer, job->operands[i].kernel_dtype, columns);
        move_tile(&to, from, rows, columns, false);
        memset(buffer + rows * to.row_stride, 0, MAP_BLOCK_VECTORS * VBYTES);
        stage->held[i].source = from->data;
        stage->held[i].rows = rows;
        stage->held[i].columns = columns;
    }
    return buffer;
}

/* A broadcast column, as one value for each row. */
static struct map_input stage_column(const struct map_job *job, struct stage *stage, int i,
                                     const struct tile *from, int64_t rows)
{
    const struct operand *operand = &job->operands[i];
    if (operand->dtype == operand->kernel_dtype && operand->dtype == operand->single_dtype)
        return (struct map_input){from->data, from->row_stride, true};

    struct tile as_row = {from->data, from->dtype, 0, from->row_stride};
    char *values = stage_input(job, stage, i, &as_row, 1, rows);
    if (operand->single_dtype != operand->kernel_dtype) {
        convert(values + TILE_BYTES / 2, F32, values, operand->kernel_dtype, rows, false);
        values += TILE_BYTES / 2;
    }
    return (struct map_input){values, dtype_size(operand->single_dtype), true};
}

static struct map_input input_by_rows(const struct map_job *job, struct stage *stage,
                                      const struct area *area, int i)
{
    struct tile from = tile_of(job, area, i);
    if (rows_are_usable(job, i))
        return (struct map_input){from.data, from.row_stride, false};
    if (from.column_stride == 0)
        return stage_column(job, stage, i, &from, area->rows);
    if (from.row_stride == 0)
        return (struct map_input){stage_input(job, stage, i, &from, 1, area->columns), 0, false};
    return (struct map_input){stage_input(job, stage, i, &from, area->rows, area->columns),
                              area->columns * dtype_size(job->operands[i].kernel_dtype), false};
}

static bool is_usable_as_one_row(const struct map_job *job, const struct area *area, int i)
{
    const int64_t *strides = job->nest.strides[i];
    return rows_are_usable(job, i) &&
           (area->rows == 1 || strides[1] == area->columns * strides[0]) &&
           (area->rows * area->columns & (job->block - 1)) == 0;
}

static struct map_input input_as_one_row(const struct map_job *job, struct stage *stage,
                                         const struct area *area, int i)
{
    struct tile from = tile_of(job, area, i);
    if (is_usable_as_one_row(job, area, i))
        return (struct map_input){.data = from.data};
    return (struct map_input){.data = stage_input(job, stage, i, &from, area->rows, area->columns)};
}

/* Rows that are not whole blocks are laid end to end, and computed as one. */
static void compute_area(const struct map_job *job, struct stage *stage, const struct area *area)
{
    bool as_one_row = (area->columns & (job->block - 1)) != 0;
    struct map_rows rows = {
        .dtype = job->dtype,
        .rows = as_one_row ? 1 : area->rows,
        .columns = as_one_row ? (area->rows * area->columns + job->block - 1) & -job->block
                              : area->columns,
        .parameters = job->parameters,
        .prefetch_bytes = job->prefetch_bytes,
    };
    for (int i = 1; i < job->nest.operands; i++) {
        if (job->operands[i].single)
            rows.in[i - 1] = (struct map_input){job->operands[i].value, 0, true};
        else
            rows.in[i - 1] = (as_one_row ? input_as_one_row : input_by_rows)(job, stage, area, i);
    }

    struct tile out = tile_of(job, area, OUT);
    bool direct = as_one_row ? is_usable_as_one_row(job, area, OUT) : rows_are_usable(job, OUT);
    struct tile result =
        direct ? out
               : dense_tile(stage->buffers[OUT], job->operands[OUT].kernel_dtype, area->columns);
    rows.out = result.data;
    rows.out_row_stride = result.row_stride;
    rows.stream = job->stream && direct && (uintptr_t)out.data % VBYTES == 0 &&
                  (rows.rows == 1 || out.row_stride % VBYTES == 0);
    job->kernel(&rows);
    if (!direct)
        move_tile(&out, &result, area->rows, area->columns, job->stream && !as_one_row);
}

static void copy_area(const struct map_job *job, const struct area *area)
{
    struct tile to = tile_of(job, area, OUT);
    struct tile from = tile_of(job, area, 1);
    if (job->operands[1].single)
        from = (struct tile){.data = (char *)job->operands[1].value, .dtype = to.dtype};
    move_tile(&to, &from, area->rows, area->columns, job->stream);
}

static void run_area(const struct map_job *job, struct stage *stage, struct area area)
{
    if (!job->kernel) {
        copy_area(job, &area);
        return;
    }
    int64_t columns = area.columns;
    int64_t tail = job->short_rows ? 0 : columns & (job->block - 1);
    area.columns -= tail;
    if (area.columns > 0)
        compute_area(job, stage, &area);
    if (tail == 0)
        return;

    /* Computing some elements twice is cheaper than staging the rest, where the inputs survive. */
    area.columns = job->in_place || columns < job->block ? tail : job->block;
    for (int i = 0; i < job->nest.operands; i++)
        area.offsets[i] += (columns - area.columns) * job->nest.strides[i][0];
    compute_area(job, stage, &area);
}

static struct area area_of(const struct map_job *job, int64_t tile)
{
    const struct nest *nest = &job->nest;
    int64_t in_plane = tile % (job->tiles_across * job->tiles_down);
    int64_t row = job->walks_down ? in_plane % job->tiles_down : in_plane / job->tiles_across;
    int64_t column = job->walks_down ? in_plane / job->tiles_down : in_plane % job->tiles_across;
    row *= job->tile_rows;
    column *= job->tile_columns;

    struct area area = {.rows = min_i64(job->tile_rows, nest->shape[1] - row),
                        .columns = min_i64(job->tile_columns, nest->shape[0] - column)};
    for (int i = 0; i < nest->operands; i++)
        area.offsets[i] = column * nest->strides[i][0] + row * nest->strides[i][1];
    nest_offsets(nest, 2, tile / (job->tiles_across * job->tiles_down), area.offsets);
    return area;
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct map_job *job = context;
    struct stage stage;
    memset(stage.held, 0, sizeof stage.held);
    int64_t end = min_i64((chunk + 1) * job->tiles_per_chunk, job->tiles);
    for (int64_t tile = chunk * job->tiles_per_chunk; tile < end; tile++)
        run_area(job, &stage, area_of(job, tile));
    if (job->stream)
        vstream_end();
}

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

static void shape_tiles(struct map_job *job, int64_t least_chunk)
{
    struct nest *nest = &job->nest;
    int transposed = transposed_dimension(job);
    if (transposed)
        nest_move(nest, transposed, 1);
    choose_rows(nest);

    int64_t widest = widest_element(job);
    int64_t elements = least_chunk;
    int64_t columns = elements;
    job->walks_down = false;
    job->short_rows = nest->shape[0] < 2 * job->block && nest->shape[1] > 1;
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
    return bytes > (int64_t)settings.last_level_cache;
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

static struct operand input_of(const struct map_job *job, const struct bound_step *bound, int i)
{
    enum map_op op = bound->step->op;
    enum dtype dtype = i == 0 && map_traits[op].flags & MAP_SELECTS ? BOOL : job->dtype;
    struct operand input = {(char *)bound->in[i], bound->step->in[i]->dtype, dtype,
                            map_scalar_dtype(op, dtype),
                            .single = i >= map_traits[op].inputs || is_single(&job->nest, i + 1)};
    if (input.single)
        read_single(&input, map_traits[op].flags & MAP_WIDE_SCALARS);
    return input;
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

    int64_t count = view_count(step->out[0]);
    int64_t least_chunk = traits->flags & MAP_COSTLY ? LEAST_COSTLY_CHUNK : LEAST_CHUNK;
    /* In place, the lines are in the cache by the time that they are written. */
    job.stream = count > MOST_CHUNK && !job.in_place && exceeds_cache(&job, step);
    /* A cheap kernel keeps memory busy by itself, and prefetches would only get in its way. */
    job.prefetch_bytes = job.stream && !(traits->flags & MAP_COSTLY) ? 0 : 2 * PREFETCH_BYTES;
    shape_tiles(&job, least_chunk);
    job.tiles_across = ceil_div(job.nest.shape[0], job.tile_columns);
    job.tiles_down = ceil_div(job.nest.shape[1], job.tile_rows);
    job.tiles =
        job.tiles_across * job.tiles_down * (count / (job.nest.shape[0] * job.nest.shape[1]));

    int64_t chunk = min_i64(max_i64(count / (8 * pool_threads()), least_chunk), MOST_CHUNK);
    if (job.walks_down)
        chunk *= 4;
    job.tiles_per_chunk = ceil_div(chunk, job.tile_rows * job.tile_columns);
    parallel_for(ceil_div(job.tiles, job.tiles_per_chunk), run_chunk, &job);
}
