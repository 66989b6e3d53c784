/* Brings each tile of a map into the form that kernels take, and runs the kernel on it. */
#include "kernels/convert.h"
#include "kernels/map/job.h"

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
    bool spills; /* each row's last block runs on into the next row */
};

static struct tile tile_of(const struct map_job *job, const struct area *area, int i)
{
    const struct operand *operand = &job->operands[i];
    const int64_t *strides = job->nest.strides[i];
    return (struct tile){operand->data + area->offsets[i], operand->dtype, strides[1], strides[0]};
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
    bool needs_padding = area->spills && from.row_stride == 0;
    if (rows_are_usable(job, i) && !needs_padding)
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

/* Rows that are not whole blocks, and do not spill, are laid end to end and computed as one. */
static void compute_area(const struct map_job *job, struct stage *stage, const struct area *area)
{
    bool as_one_row = !area->spills && (area->columns & (job->block - 1)) != 0;
    int64_t columns = as_one_row ? area->rows * area->columns : area->columns;
    struct map_rows rows = {
        .dtype = job->dtype,
        .rows = as_one_row ? 1 : area->rows,
        .columns = (columns + job->block - 1) & -job->block,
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
    rows.stream = job->stream && direct && !area->spills && (uintptr_t)out.data % VBYTES == 0 &&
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

/* Returns the last row, which has no other to spill into. */
static struct area spill_all_but_last_row(const struct map_job *job, struct stage *stage,
                                          struct area area)
{
    struct area last = area;
    area.rows--;
    area.spills = true;
    compute_area(job, stage, &area);
    last.rows = 1;
    for (int i = 0; i < job->nest.operands; i++)
        last.offsets[i] += area.rows * job->nest.strides[i][1];
    return last;
}

static void run_area(const struct map_job *job, struct stage *stage, struct area area)
{
    if (!job->kernel) {
        copy_area(job, &area);
        return;
    }
    if (job->spills && area.rows > 1)
        area = spill_all_but_last_row(job, stage, area);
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

/* ---- From tile to tile. Counting, since dividing would take as long as a small tile does. ---- */

struct cursor {
    int64_t position[MAX_RANK];  /* in tiles along the first two dimensions */
    int64_t plane[MAX_OPERANDS]; /* the offsets along the others */
};

static int64_t tiles_along(const struct map_job *job, int dim)
{
    if (dim < 2)
        return dim == 0 ? job->tiles_across : job->tiles_down;
    return job->nest.shape[dim];
}

/* The dimension that changes that often: 0 for the most. */
static int dimension_in_turn(const struct map_job *job, int turn)
{
    return turn < 2 && job->walks_down ? 1 - turn : turn;
}

static void move_cursor(const struct map_job *job, struct cursor *cursor, int dim, int64_t steps)
{
    cursor->position[dim] += steps;
    for (int i = 0; dim >= 2 && i < job->nest.operands; i++)
        cursor->plane[i] += steps * job->nest.strides[i][dim];
}

static struct cursor cursor_at(const struct map_job *job, int64_t tile)
{
    struct cursor cursor = {0};
    for (int turn = 0; tile > 0; turn++) {
        int dim = dimension_in_turn(job, turn);
        move_cursor(job, &cursor, dim, tile % tiles_along(job, dim));
        tile /= tiles_along(job, dim);
    }
    return cursor;
}

/* There must be a next tile. */
static void advance(const struct map_job *job, struct cursor *cursor)
{
    for (int turn = 0;; turn++) {
        int dim = dimension_in_turn(job, turn);
        if (cursor->position[dim] + 1 < tiles_along(job, dim)) {
            move_cursor(job, cursor, dim, 1);
            return;
        }
        move_cursor(job, cursor, dim, -cursor->position[dim]);
    }
}

static struct area area_at(const struct map_job *job, const struct cursor *cursor)
{
    const struct nest *nest = &job->nest;
    int64_t row = cursor->position[1] * job->tile_rows;
    int64_t column = cursor->position[0] * job->tile_columns;
    struct area area = {.rows = min_i64(job->tile_rows, nest->shape[1] - row),
                        .columns = min_i64(job->tile_columns, nest->shape[0] - column)};
    for (int i = 0; i < nest->operands; i++)
        area.offsets[i] =
            cursor->plane[i] + column * nest->strides[i][0] + row * nest->strides[i][1];
    return area;
}

void map_run_chunk(void *context, int64_t chunk)
{
    const struct map_job *job = context;
    struct stage stage;
    memset(stage.held, 0, sizeof stage.held);
    int64_t first = chunk * job->tiles_per_chunk;
    struct cursor cursor = cursor_at(job, first);
    for (int64_t tile = first; tile < min_i64(first + job->tiles_per_chunk, job->tiles); tile++) {
        if (tile > first)
            advance(job, &cursor);
        run_area(job, &stage, area_at(job, &cursor));
    }
    if (job->stream)
        vstream_end();
}
