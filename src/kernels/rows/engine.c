/* The rows engine: cuts a step into tiles, takes them through a kernel's passes, and shares the
 * rows, or the segments of a few long ones, among threads. */
#include "base/settings.h"
#include "kernels/engines.h"
#include "kernels/rows/columns.h"
#include "runtime/pool.h"

engine_function rows_engine PER_ISA(rows_engine);

/* Of all operands. A long tile stays in L2 from pass to pass, and has enough rows to be worth
 * placing, and staging each segment's columns for. Rows from memory take a short one, since the
 * next tile is prefetched into L1. */
enum { SHORT_TILE_BYTES = 32 * KIB, LONG_TILE_BYTES = 128 * KIB, SPARE_BYTES = 64 * KIB };
enum { LEAST_CHUNK = 16 * KIB, MOST_CHUNK = 256 * KIB }; /* in elements */
enum { ROW_COST = 32 };                                  /* beside its columns, in elements */

/* An operand by rows. Steps are in bytes. */
struct matrix {
    char *data;
    int64_t group_step, row_step, column_step;
    enum dtype dtype;
    int slot;
    bool is_output;
};

struct rows_job {
    const struct bound_step *bound;
    const struct rows_attributes *step;
    const struct rows_kernel *kernel;
    int pass_count;

    struct matrix matrices[ROWS_INPUTS + ROWS_OUTPUTS];
    int matrix_count;
    int sum_slots[ROWS_MAX_SUMS];
    int sum_count;
    int64_t sum_bytes; /* of one band's partial sums for one output */
    char *scratch;

    int64_t segment, segments;
    int64_t tile_rows;
    int64_t chunk_size; /* in rows; if they are split, in segments */
    int64_t row_bytes;  /* of all operands that are as wide as the rows */
    bool stream, far;
};

/* ---- Tiles ---- */

static void init_tile(struct rows_tile *tile, const struct rows_job *job, struct rows_stage *stage)
{
    *tile = (struct rows_tile){
        .step = job->step, .stream = job->stream, .far = job->far, .stage = stage};
    rows_stage_init(stage, job->bound);
}

static void place_tile(struct rows_tile *tile, const struct rows_job *job, int64_t group,
                       int64_t row, int64_t segment)
{
    tile->column = segment * job->segment;
    tile->columns = min_i64(job->segment, job->step->columns - tile->column);
    for (const struct matrix *it = job->matrices; it < job->matrices + job->matrix_count; it++) {
        (it->is_output ? tile->out : tile->in)[it->slot] = (struct rows_operand){
            it->data + group * it->group_step + row * it->row_step + tile->column * it->column_step,
            it->row_step,
            job->step->split ? job->segment * it->column_step : tile->rows * it->row_step,
            it->dtype,
        };
    }
}

static void merge_facts(const struct rows_pass *pass, struct row_facts *totals,
                        const struct row_facts *next, int64_t rows)
{
    for (int64_t row = 0; row < rows; row++) {
        if (pass->merge)
            pass->merge(&totals[row], &next[row]);
        else
            for (size_t i = 0; i < COUNT_OF(next->at); i++)
                totals[row].at[i] += next[row].at[i];
    }
}

/* ---- Threads that take whole rows ---- */

struct worker {
    struct rows_tile tile;
    struct row_facts totals[ROWS_MAX_TILE], next[ROWS_MAX_TILE], known[ROWS_MAX_TILE];
    char *sums; /* of the run */
    bool has_spare;
    alignas(CACHE_LINE) char spare[SPARE_BYTES];
    struct rows_stage stage;
};

static void move_worker(struct worker *worker, const struct rows_job *job, int64_t group,
                        int64_t row, int64_t segment)
{
    struct rows_tile *tile = &worker->tile;
    place_tile(tile, job, group, row, segment);
    tile->found = segment == 0 ? worker->totals : worker->next;
    for (int i = 0; i < job->sum_count; i++)
        tile->out[job->sum_slots[i]].data =
            worker->sums + i * job->sum_bytes + segment * ROWS_SEGMENT_BYTES;
    if (worker->has_spare)
        tile->spare.data = worker->spare + tile->column * dtype_size(job->step->dtype);
}

static void run_passes(struct worker *worker, const struct rows_job *job, int64_t group,
                       int64_t row)
{
    struct rows_tile *tile = &worker->tile;
    move_worker(worker, job, group, row, 0);
    for (int i = 0; i < job->pass_count; i++) {
        const struct rows_pass *pass = job->kernel->passes[i];
        pass->run(tile);
        for (int64_t segment = 1; segment < job->segments; segment++) {
            move_worker(worker, job, group, row, segment);
            pass->run(tile);
            if (pass->finish)
                merge_facts(pass, worker->totals, worker->next, tile->rows);
        }
        if (job->segments > 1)
            move_worker(worker, job, group, row, 0);
        if (pass->finish)
            pass->finish(tile);
    }
}

static void run_rows(struct worker *worker, const struct rows_job *job, int64_t first,
                     int64_t count)
{
    struct rows_tile *tile = &worker->tile;
    int64_t group_rows = job->step->group_rows;
    int64_t group = first / group_rows;
    int64_t row = first % group_rows;
    for (; count > 0; count -= tile->rows) {
        tile->rows = min_i64(min_i64(job->tile_rows, count), group_rows - row);
        run_passes(worker, job, group, row);
        row += tile->rows;
        if (row == group_rows) {
            group++;
            row = 0;
        }
    }
}

static int64_t band_bytes(const struct rows_job *job)
{
    return rows_sum_levels(job->step) * job->sum_count * job->sum_bytes;
}

static void run_band(struct worker *worker, const struct rows_job *job, int64_t band)
{
    int64_t first = band * job->step->band_rows;
    int64_t end = min_i64(first + job->step->band_rows, job->step->rows);
    int64_t bytes = job->sum_count * job->sum_bytes;
    char *totals = job->scratch + band * band_bytes(job);
    for (int64_t row = first; row < end; row += ROWS_RUN) {
        worker->sums = memset(row == first ? totals : totals + bytes, 0, (size_t)bytes);
        run_rows(worker, job, row, min_i64(ROWS_RUN, end - row));
        if (row > first)
            rows_add_sums(totals, worker->sums, job->step->dtype, bytes);
    }
}

static void run_whole_rows(void *context, int64_t chunk)
{
    const struct rows_job *job = context;
    const struct rows_attributes *step = job->step;
    struct worker worker;
    struct rows_tile *tile = &worker.tile;
    init_tile(tile, job, &worker.stage);
    tile->known = worker.known;
    tile->spare.stride = step->columns * dtype_size(step->dtype);
    worker.has_spare = job->stream && job->tile_rows * tile->spare.stride <= SPARE_BYTES;
    worker.sums = NULL;

    int64_t first = chunk * job->chunk_size;
    if (job->sum_count > 0)
        run_band(&worker, job, chunk);
    else
        run_rows(&worker, job, first, min_i64(job->chunk_size, step->rows - first));
    if (job->stream)
        vstream_end();
}

static int64_t band_count(const struct rows_job *job)
{
    return ceil_div(job->step->rows, job->step->band_rows);
}

/* Columns whose partial sums are one chunk's work. */
static int64_t summed_columns(const struct rows_job *job)
{
    return ROWS_PADDING * max_i64(LEAST_CHUNK / ROWS_PADDING / max_i64(band_count(job), 1), 8);
}

static void sum_bands(void *context, int64_t chunk)
{
    const struct rows_job *job = context;
    int64_t first = chunk * summed_columns(job);
    int64_t count = min_i64(summed_columns(job), job->step->columns - first);
    int64_t offset = first * dtype_size(rows_lane_dtype(job->step->dtype));
    for (int i = 0; i < job->sum_count; i++) {
        struct partial_sums sums = {.stride = band_bytes(job), .bands = band_count(job)};
        if (sums.bands > 0)
            sums.data = job->scratch + i * job->sum_bytes + offset;
        rows_write_sums(job->bound, job->sum_slots[i], sums, first, count);
    }
}

static int64_t chunk_elements(int64_t all)
{
    return min_i64(max_i64(all / (4 * pool_threads()), LEAST_CHUNK), MOST_CHUNK);
}

static void share_rows(struct rows_job *job)
{
    const struct rows_attributes *step = job->step;
    int64_t tile_bytes = job->far && job->segments == 1 ? SHORT_TILE_BYTES : LONG_TILE_BYTES;
    int64_t row_bytes = max_i64(job->row_bytes, 1);
    int64_t fitting = job->kernel->row_by_row ? ROWS_MAX_TILE : tile_bytes / row_bytes;
    job->tile_rows = min_i64(max_i64(fitting, 1), ROWS_MAX_TILE);

    int64_t cost = step->columns + ROW_COST;
    job->chunk_size =
        job->sum_count > 0 ? step->band_rows : ceil_div(chunk_elements(step->rows * cost), cost);
    parallel_for(ceil_div(step->rows, job->chunk_size), run_whole_rows, job);
    if (job->sum_count > 0)
        parallel_for(ceil_div(step->columns, summed_columns(job)), sum_bands, job);
}

/* ---- Threads that share the segments of a band of rows ---- */

struct band {
    const struct rows_job *job;
    int64_t first_row, rows;
    int pass;
    struct row_facts known[ROWS_MAX_TILE];
};

static struct row_facts *facts_of(const struct band *band, int64_t segment)
{
    return (struct row_facts *)band->job->scratch + segment * band->rows;
}

static void place_in_band(struct rows_tile *tile, struct band *band, int64_t segment)
{
    tile->rows = band->rows;
    tile->known = band->known;
    tile->found = facts_of(band, segment);
    place_tile(tile, band->job, 0, band->first_row, segment);
}

static void run_segments(void *context, int64_t chunk)
{
    struct band *band = context;
    const struct rows_job *job = band->job;
    struct rows_tile tile;
    struct rows_stage stage;
    init_tile(&tile, job, &stage);

    /* A step with sums has only one band, so a segment's sums are final. */
    alignas(CACHE_LINE) char sums[ROWS_MAX_SUMS][ROWS_SEGMENT_BYTES];
    for (int i = 0; i < job->sum_count; i++)
        tile.out[job->sum_slots[i]].data = sums[i];
    int sum_count = band->pass == job->pass_count - 1 ? job->sum_count : 0;

    int64_t end = min_i64((chunk + 1) * job->chunk_size, job->segments);
    for (int64_t segment = chunk * job->chunk_size; segment < end; segment++) {
        place_in_band(&tile, band, segment);
        memset(sums, 0, (size_t)sum_count * sizeof sums[0]);
        job->kernel->passes[band->pass]->run(&tile);
        for (int i = 0; i < sum_count; i++)
            rows_write_sums(job->bound, job->sum_slots[i],
                            (struct partial_sums){.data = sums[i], .bands = 1}, tile.column,
                            tile.columns);
    }
    if (job->stream)
        vstream_end();
}

static void finish_band(struct band *band, const struct rows_pass *pass)
{
    for (int64_t segment = 1; segment < band->job->segments; segment++)
        merge_facts(pass, facts_of(band, 0), facts_of(band, segment), band->rows);
    struct rows_tile tile = {.step = band->job->step};
    place_in_band(&tile, band, 0);
    pass->finish(&tile);
}

static void share_segments(struct rows_job *job)
{
    const struct rows_attributes *step = job->step;
    job->chunk_size =
        ceil_div(chunk_elements(step->band_rows * step->columns), step->band_rows * job->segment);
    struct band band = {.job = job};
    for (; band.first_row < step->rows; band.first_row += band.rows) {
        band.rows = min_i64(step->band_rows, step->rows - band.first_row);
        for (band.pass = 0; band.pass < job->pass_count; band.pass++) {
            parallel_for(ceil_div(job->segments, job->chunk_size), run_segments, &band);
            if (job->kernel->passes[band.pass]->finish)
                finish_band(&band, job->kernel->passes[band.pass]);
        }
    }
}

/* ---- Reading the step ---- */

static void add_matrix(struct rows_job *job, const view *v, const char *data, int slot,
                       bool is_output)
{
    int64_t size = dtype_size(v->dtype);
    job->matrices[job->matrix_count++] = (struct matrix){
        .data = (char *)data,
        .group_step = v->strides[0] * size,
        .row_step = v->strides[1] * size,
        .column_step = v->shape[2] == job->step->columns ? size : 0,
        .dtype = v->dtype,
        .slot = slot,
        .is_output = is_output,
    };
}

static void read_operands(struct rows_job *job)
{
    const struct bound_step *bound = job->bound;
    const struct step *step = bound->step;
    job->matrix_count = job->sum_count = 0;
    for (int slot = 0; slot < ROWS_INPUTS; slot++)
        if (step->in[slot] && !rows_by_columns(step->in[slot]))
            add_matrix(job, step->in[slot], bound->in[slot], slot, false);
    for (int slot = 0; slot < ROWS_OUTPUTS; slot++) {
        if (step->out[slot] && !rows_by_columns(step->out[slot]))
            add_matrix(job, step->out[slot], bound->out[slot], slot, true);
        else if (step->out[slot] && job->step->columns > 0)
            job->sum_slots[job->sum_count++] = slot;
    }
    job->scratch = bound->out[ROWS_SCRATCH];
    job->sum_bytes = (int64_t)round_up((size_t)job->step->columns, ROWS_PADDING) *
                     dtype_size(rows_lane_dtype(job->step->dtype));
}

static bool can_stream_to(const struct rows_job *job, const struct matrix *output)
{
    /* In place, the lines are in the cache by the time that they are written. */
    for (const struct matrix *input = job->matrices; !input->is_output; input++)
        if (input->data == output->data)
            return false;
    return ((intptr_t)output->data | output->group_step | output->row_step) % VBYTES == 0;
}

static void weigh_operands(struct rows_job *job)
{
    bool can_stream = true;
    job->row_bytes = 0;
    for (const struct matrix *it = job->matrices; it < job->matrices + job->matrix_count; it++) {
        job->row_bytes += job->step->columns * it->column_step;
        if (it->is_output && it->column_step > 0)
            can_stream &= can_stream_to(job, it);
    }
    size_t bytes = (size_t)(job->step->rows * job->row_bytes);
    job->stream = can_stream && bytes > settings.last_level_cache;
    job->far = bytes > settings.last_level_cache / 4;
}

void rows_engine(const struct bound_step *bound)
{
    const struct rows_attributes *step = bound->step->attributes;
    const struct rows_kernel *kernel = rows_find_kernel(bound->step);
    if (!kernel) {
        fault_set(bound->fault, ACLNN_ERR_INNER, "rows operation %d has no kernel for %s",
                  bound->step->op, dtype_name(step->dtype));
        return;
    }

    struct rows_job job;
    job.bound = bound;
    job.step = step;
    job.kernel = kernel;
    job.pass_count = 0;
    while (job.pass_count < ROWS_MAX_PASSES && kernel->passes[job.pass_count])
        job.pass_count++;
    job.segment = rows_segment(step->dtype);
    job.segments = ceil_div(step->columns, job.segment);
    read_operands(&job);
    weigh_operands(&job);
    (step->split ? share_segments : share_rows)(&job);
}
