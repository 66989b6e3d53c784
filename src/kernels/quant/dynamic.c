/* Steps that take their scales from the data: of rows, of blocks, of columns or of everything. */
#include <stdalign.h>

#include "kernels/quant/kernels.h"
#include "runtime/pool.h"

enum { IN_X, IN_SMOOTHING, IN_GROUP_ENDS };
enum { OUT_CODES, OUT_SCALES, OUT_OFFSETS, OUT_PARTS };

struct job {
    const struct bound_step *bound;
    const struct dynamic_attributes *a;
    enum dtype dtype;
    int64_t groups;
    int64_t down, across; /* blocks, or strips of columns, in a matrix */
    int64_t blocks;
    int64_t blocks_in_chunk;
};

static struct job job_of(const struct bound_step *bound)
{
    const view *ends = bound->step->in[IN_GROUP_ENDS];
    return (struct job){.bound = bound,
                        .a = bound->step->attributes,
                        .dtype = bound->step->in[IN_X]->dtype,
                        .groups = ends ? view_count(ends) : 0};
}

static void store_scaling(const struct job *job, int64_t index, struct scaling scaling)
{
    char *const *out = job->bound->out;
    memcpy(out[OUT_SCALES] + index * 4, &scaling.scale, sizeof(float));
    if (out[OUT_OFFSETS])
        memcpy(out[OUT_OFFSETS] + index * 4, &scaling.offset, sizeof(float));
}

/* ---- Smoothing ---- */

static int64_t group_end(const struct job *job, int64_t group)
{
    int64_t end;
    memcpy(&end, job->bound->in[IN_GROUP_ENDS] + group * 8, sizeof end);
    return end;
}

static bool groups_are_valid(const struct job *job)
{
    int64_t rows = job->a->matrices * job->a->rows;
    for (int64_t group = 0, start = 0; group < job->groups; start = group_end(job, group++)) {
        int64_t end = group_end(job, group);
        if (end < start || end > rows) {
            fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "%s[%ld] is %ld, but must be %ld to %ld",
                      job->bound->step->in[IN_GROUP_ENDS]->name, group, end, start, rows);
            return false;
        }
    }
    return true;
}

/* Null if the row has none, as after the last group. */
static const char *smoothing_of(const struct job *job, int64_t row)
{
    int64_t group = 0;
    for (int64_t beyond = job->groups; group < beyond;) {
        int64_t middle = (group + beyond) / 2;
        if (group_end(job, middle) > row)
            beyond = middle;
        else
            group = middle + 1;
    }
    const char *factors = job->bound->in[IN_SMOOTHING];
    if (!factors || (group > 0 && group == job->groups))
        return NULL;
    return factors + group * job->a->columns * 4;
}

static void smooth(float *restrict values, const char *restrict factors, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        float factor;
        memcpy(&factor, factors + i * 4, sizeof factor);
        values[i] *= factor;
    }
    pad_piece(values, count);
}

/* ---- Blocks ---- */

/* Rows are counted through all matrices. Pieces are counted along each row of the block in turn. */
struct block {
    int64_t row, column, columns;
    int64_t pieces_in_row, pieces;
};

struct piece {
    int64_t row, column, count;
};

static struct block block_in(const struct job *job, int64_t band, int64_t across)
{
    const struct dynamic_attributes *a = job->a;
    struct block block = {.row = band, .column = across * a->block_columns};
    int64_t rows = 1;
    if (a->block_rows != 1) {
        int64_t top = band % job->down * a->block_rows;
        block.row = band / job->down * a->rows + top;
        rows = min_i64(a->block_rows, a->rows - top);
    }
    block.columns = min_i64(a->block_columns, a->columns - block.column);
    block.pieces_in_row = ceil_div(block.columns, QUANT_PIECE);
    block.pieces = rows * block.pieces_in_row;
    return block;
}

static struct piece fetch(float *values, const struct job *job, const struct block *block,
                          int64_t index)
{
    int64_t row = block->pieces_in_row == 1 ? index : index / block->pieces_in_row;
    int64_t skipped = (index - row * block->pieces_in_row) * QUANT_PIECE;
    struct piece piece = {block->row + row, block->column + skipped,
                          min_i64(QUANT_PIECE, block->columns - skipped)};
    load_piece(values, job->dtype, job->bound->in[IN_X], piece.row * job->a->columns + piece.column,
               piece.count);
    const char *factors = smoothing_of(job, piece.row);
    if (factors)
        smooth(values, factors + piece.column * 4, piece.count);
    return piece;
}

static void emit(const struct job *job, struct scaling scaling, struct piece piece, float *values)
{
    const struct dynamic_attributes *a = job->a;
    int64_t first = piece.row * a->columns + piece.column;
    quantise_piece(&a->rule, scaling, codes_at(a->rule.format, job->bound->out[OUT_CODES], first),
                   values, piece.count);
}

static void quantise_block(const struct job *job, const struct block *block, int64_t index)
{
    alignas(CACHE_LINE) float values[QUANT_PIECE];
    struct extremes extremes = NO_EXTREMES;
    struct piece piece = {0};
    for (int64_t i = 0; i < block->pieces; i++) {
        piece = fetch(values, job, block, i);
        extremes = merge_extremes(extremes, measure_piece(&job->a->rule, values, piece.count));
    }
    struct scaling scaling = choose_scaling(&job->a->rule, extremes);
    store_scaling(job, index, scaling);
    /* The last piece is still at hand, and those before it are in the caches. */
    if (block->pieces > 0)
        emit(job, scaling, piece, values);
    for (int64_t i = 0; i < block->pieces - 1; i++)
        emit(job, scaling, fetch(values, job, block, i), values);
}

static void quantise_blocks(void *context, int64_t chunk)
{
    const struct job *job = context;
    int64_t index = chunk * job->blocks_in_chunk;
    int64_t end = min_i64(index + job->blocks_in_chunk, job->blocks);
    for (int64_t band = index / job->across, across = index % job->across; index < end; index++) {
        struct block block = block_in(job, band, across);
        quantise_block(job, &block, index);
        if (++across == job->across) {
            across = 0;
            band++;
        }
    }
}

/* ---- Blocks that several threads share ---- */

struct part {
    struct block block;
    int64_t begin, end;
};

static struct part part_at(const struct job *job, int64_t chunk)
{
    int64_t index = chunk / job->a->parts;
    struct block block = block_in(job, index / job->across, index % job->across);
    int64_t length = ceil_div(block.pieces, job->a->parts);
    int64_t begin = chunk % job->a->parts * length;
    return (struct part){block, begin, min_i64(begin + length, block.pieces)};
}

static char *extremes_of_part(const struct job *job, int64_t chunk)
{
    return job->bound->out[OUT_PARTS] + chunk * (int64_t)sizeof(struct extremes);
}

static void measure_part(void *context, int64_t chunk)
{
    const struct job *job = context;
    struct part part = part_at(job, chunk);
    alignas(CACHE_LINE) float values[QUANT_PIECE];
    struct extremes extremes = NO_EXTREMES;
    for (int64_t i = part.begin; i < part.end; i++) {
        int64_t count = fetch(values, job, &part.block, i).count;
        extremes = merge_extremes(extremes, measure_piece(&job->a->rule, values, count));
    }
    memcpy(extremes_of_part(job, chunk), &extremes, sizeof extremes);
}

static void quantise_part(void *context, int64_t chunk)
{
    const struct job *job = context;
    int64_t first = chunk - chunk % job->a->parts;
    struct extremes extremes = NO_EXTREMES;
    for (int64_t i = first; i < first + job->a->parts; i++) {
        struct extremes found;
        memcpy(&found, extremes_of_part(job, i), sizeof found);
        extremes = merge_extremes(extremes, found);
    }
    struct scaling scaling = choose_scaling(&job->a->rule, extremes);
    if (chunk == first)
        store_scaling(job, chunk / job->a->parts, scaling);

    struct part part = part_at(job, chunk);
    alignas(CACHE_LINE) float values[QUANT_PIECE];
    for (int64_t i = part.begin; i < part.end; i++)
        emit(job, scaling, fetch(values, job, &part.block, i), values);
}

void quant_blocks(const struct bound_step *bound)
{
    struct job job = job_of(bound);
    const struct dynamic_attributes *a = job.a;
    if (!groups_are_valid(&job))
        return;
    /* An empty row or tensor has a scale too. */
    job.down = a->rows > 0 ? ceil_div(a->rows, a->block_rows) : 1;
    job.across = a->columns > 0 ? ceil_div(a->columns, a->block_columns) : 1;
    job.blocks = view_count(bound->step->out[OUT_SCALES]);
    if (a->parts > 1) {
        parallel_for(job.blocks * a->parts, measure_part, &job);
        parallel_for(job.blocks * a->parts, quantise_part, &job);
        return;
    }
    int64_t cost = max_i64(a->block_rows, 1) * (a->block_columns + QUANT_PADDING);
    job.blocks_in_chunk = ceil_div(QUANT_CHUNK, cost);
    parallel_for(ceil_div(job.blocks, job.blocks_in_chunk), quantise_blocks, &job);
}

/* ---- Columns ---- */

enum { STRIP = 256 };

struct strip {
    int64_t first; /* the element in its top left corner */
    int64_t count;
};

static void fetch_across(float *values, const struct job *job, struct strip strip, int64_t row)
{
    load_piece(values, job->dtype, job->bound->in[IN_X], strip.first + row * job->a->columns,
               strip.count);
    if (!job->bound->in[IN_SMOOTHING])
        return;
    float factor;
    memcpy(&factor, job->bound->in[IN_SMOOTHING] + row * 4, sizeof factor);
    for (int64_t i = 0; i < quant_padded(strip.count); i++)
        values[i] *= factor;
}

static void measure_columns(float *lows, float *highs, const struct job *job, struct strip strip)
{
    alignas(CACHE_LINE) float values[STRIP];
    for (int64_t i = 0; i < STRIP; i++) {
        lows[i] = INFINITY;
        highs[i] = -INFINITY;
    }
    for (int64_t row = 0; row < job->a->rows; row++) {
        fetch_across(values, job, strip, row);
        for (int64_t i = 0; i < strip.count; i += VL) {
            vf32 value = vload(F32, values, i);
            vi32 nan = value != value; /* all ones is a NaN too, and it stays */
            vstore(F32, lows, i, (vf32)((vi32)vmin(value, vload(F32, lows, i)) | nan));
            vstore(F32, highs, i, (vf32)((vi32)vmax(value, vload(F32, highs, i)) | nan));
        }
    }
}

static void quantise_strip(void *context, int64_t chunk)
{
    const struct job *job = context;
    const struct dynamic_attributes *a = job->a;
    int64_t matrix = chunk / job->across;
    int64_t column = chunk % job->across * STRIP;
    struct strip strip = {matrix * a->rows * a->columns + column,
                          min_i64(STRIP, a->columns - column)};
    alignas(CACHE_LINE) float lows[STRIP], highs[STRIP], divisors[STRIP], offsets[STRIP];
    measure_columns(lows, highs, job, strip);
    for (int64_t i = 0; i < strip.count; i++) {
        struct scaling scaling = choose_scaling(&a->rule, (struct extremes){lows[i], highs[i]});
        store_scaling(job, matrix * a->columns + column + i, scaling);
        divisors[i] = divisor_of(scaling);
        offsets[i] = scaling.offset;
    }
    pad_piece(divisors, strip.count);
    pad_piece(offsets, strip.count);

    alignas(CACHE_LINE) float values[STRIP];
    for (int64_t row = 0; row < a->rows; row++) {
        fetch_across(values, job, strip, row);
        int64_t first = strip.first + row * a->columns;
        encode_quotients(codes_at(a->rule.format, job->bound->out[OUT_CODES], first), values,
                         strip.count, divisors, offsets);
    }
}

void quant_columns(const struct bound_step *bound)
{
    struct job job = job_of(bound);
    job.across = ceil_div(job.a->columns, STRIP);
    parallel_for(job.a->matrices * job.across, quantise_strip, &job);
}
