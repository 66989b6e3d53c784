/* Softmax, log-softmax and their gradients across channels, with vectors along the inner dimension.
 *
 * Threads take strips of columns. If there are too many channels for one strip, their parts are
 * first measured, then merged, and then read again to be written. */
/* Lanes: f32 f64 */
#include "kernels/softmax.h"

#include "base/settings.h"
#include "kernels/engines.h"
#include "kernels/math/log.h"
#include "runtime/pool.h"
#include "steps/softmax.h"

engine_function channels_softmax PER_LANE(channels_softmax);

/* In elements. A forward strip is buffered, and has at least SOFTMAX_PADDING columns. */
enum { STRIP = 4 * KIB, GRADIENT_STRIP = 64 * KIB, MOST_GRADIENT_COLUMNS = KIB };
enum { STRIP_BLOCKS = SOFTMAX_WHOLE_CHANNELS * SOFTMAX_PADDING / BLOCK_LANES };
enum { LEAST_CHUNK = 8 * KIB, MOST_CHUNK = 128 * KIB }; /* in elements */
enum { MERGED_TOGETHER = 128 };                         /* parts: sums of sums stay accurate */

enum phase { WHOLE, MEASURE, WRITE };

struct softmax_job {
    enum channels_op op;
    enum dtype dtype;
    /* Many channels of very few columns are folded: a row holds several, and fills a block. Those
     * that are left over make a last part, of one shorter row. */
    int64_t batches, rows, columns;
    int64_t fold, left_over_columns;
    const char *x, *dy;
    char *out;
    char *scratch; /* facts, by batch, block of columns and part */
    bool stream;

    enum phase phase;
    int64_t parts, part_rows;
    int64_t width, across; /* of a strip; strips in a part */
    int64_t strips, strips_per_chunk;
};

/* About a block of columns. Gradients have no maximum. */
struct facts {
    struct block maximum, sum;
};

struct strip {
    int64_t start; /* in bytes */
    int64_t rows, columns;
    int64_t part;
    int64_t block; /* the first of its columns, counted through all batches */
};

/* ---- Parts ---- */

static int64_t column_blocks(const struct softmax_job *job)
{
    return ceil_div(job->columns, BLOCK_LANES);
}

/* `block` counts through all batches. */
INLINE char *facts_at(const struct softmax_job *job, int64_t block, int64_t part)
{
    return job->scratch + (block * job->parts + part) * sizeof(struct facts);
}

INLINE struct facts load_facts(const char *from)
{
    return (struct facts){load_block(REAL_DTYPE, from, 0),
                          load_block(REAL_DTYPE, from, BLOCK_LANES)};
}

INLINE void store_facts(char *to, struct facts facts)
{
    store_block(REAL_DTYPE, to, 0, facts.maximum, false);
    store_block(REAL_DTYPE, to, BLOCK_LANES, facts.sum, false);
}

/* Of a strip's block b. Lanes beyond its columns count for nothing. */
INLINE void report(const struct softmax_job *job, struct strip strip, int64_t b, struct facts facts)
{
    int count = (int)min_i64(BLOCK_LANES, strip.columns - b * BLOCK_LANES);
    facts.maximum = fill_rest(job->dtype, facts.maximum, count, vconst(LEAST_MAXIMUM));
    facts.sum = fill_rest(job->dtype, facts.sum, count, vconst(0));
    store_facts(facts_at(job, strip.block + b, strip.part), facts);
}

/* Gives all lanes that hold the same column of folded channels their maximum, or their sum. */
static struct block unfold(const struct softmax_job *job, struct block block, bool maximum)
{
    if (job->fold == 1)
        return block;
    bool unzipped = job->dtype == BF16;
    int64_t inner = job->columns / job->fold;
    real lanes[BLOCK_LANES];
    store_block(REAL_DTYPE, (char *)lanes, 0, unzipped ? zip_block(block) : block, false);
    for (int64_t i = job->columns - 1; i >= inner; i--) {
        real earlier = lanes[i - inner];
        lanes[i - inner] = !maximum ? earlier + lanes[i] : earlier > lanes[i] ? earlier : lanes[i];
    }
    for (int64_t i = inner; i < job->columns; i++)
        lanes[i] = lanes[i - inner];
    block = load_block(REAL_DTYPE, (const char *)lanes, 0);
    return unzipped ? unzip_block(block) : block;
}

/* Into the first part. A gradient's maxima are all 0, so its sums are simply added. */
static void merge_parts(const struct softmax_job *job, int64_t block)
{
    struct facts total = {.maximum = block_of(LEAST_MAXIMUM)};
    for (int64_t part = 0; part < job->parts; part++)
        total.maximum =
            raise_maximum(total.maximum, load_facts(facts_at(job, block, part)).maximum);
    total.maximum = unfold(job, total.maximum, true);
    for (int64_t first = 0; first < job->parts; first += MERGED_TOGETHER) {
        struct block sum = {0};
        for (int64_t part = first; part < min_i64(first + MERGED_TOGETHER, job->parts); part++) {
            struct facts facts = load_facts(facts_at(job, block, part));
            sum = block_fma(facts.sum, exp_below(REAL_DTYPE, facts.maximum, total.maximum), sum);
        }
        total.sum = block_add(total.sum, sum);
    }
    total.sum = unfold(job, total.sum, false);
    store_facts(facts_at(job, block, 0), total);
}

static int64_t merged_per_chunk(const struct softmax_job *job)
{
    return ceil_div(LEAST_CHUNK, job->parts * BLOCK_LANES);
}

static void merge_chunk(void *context, int64_t chunk)
{
    const struct softmax_job *job = context;
    int64_t first = chunk * merged_per_chunk(job);
    int64_t end = min_i64(first + merged_per_chunk(job), job->batches * column_blocks(job));
    for (int64_t block = first; block < end; block++)
        merge_parts(job, block);
}

/* ---- Forward: a strip is widened into a buffer, one block of columns after another ---- */

INLINE void move_strip_as(enum dtype dtype, bool store, const struct softmax_job *job,
                          struct strip strip, char *tensor, struct block *buffer)
{
    int64_t row_bytes = job->columns * dtype_size(dtype);
    int64_t whole = strip.columns & -BLOCK_LANES;
    int rest = (int)(strip.columns - whole);
    bool stream = job->stream;
    for (int64_t channel = 0; channel < strip.rows; channel++) {
        char *row = tensor + strip.start + channel * row_bytes;
        struct block *block = buffer + channel;
        for (int64_t column = 0; column < whole; column += BLOCK_LANES, block += strip.rows) {
            /* There are more streams than the hardware follows. */
            if (!stream || !store)
                __builtin_prefetch(row + (column + strip.columns) * dtype_size(dtype), 0, 2);
            if (store)
                store_block(dtype, row, column, *block, stream);
            else
                *block = load_block(dtype, row, column);
        }
        if (rest > 0 && store)
            store_some(dtype, row, whole, rest, *block, false);
        else if (rest > 0)
            *block = load_some(dtype, row, whole, rest);
    }
}

INLINE void move_strip(bool store, const struct softmax_job *job, struct strip strip, char *tensor,
                       struct block *buffer)
{
    if (REAL_IS_F64)
        move_strip_as(F64, store, job, strip, tensor, buffer);
    else if (job->dtype == F32)
        move_strip_as(F32, store, job, strip, tensor, buffer);
    else if (job->dtype == F16)
        move_strip_as(F16, store, job, strip, tensor, buffer);
    else
        move_strip_as(BF16, store, job, strip, tensor, buffer);
}

INLINE struct facts measure_logits(struct block *x, int64_t channels, bool keep_exponentials)
{
    struct facts facts = {.maximum = block_of(LEAST_MAXIMUM)};
    for (int64_t c = 0; c < channels; c++)
        facts.maximum = raise_maximum(facts.maximum, x[c]);
    for (int64_t c = 0; c < channels; c++) {
        struct block exponentials = lifted_exp_below(REAL_DTYPE, x[c], facts.maximum, RESULT_LIFT);
        facts.sum = block_add(facts.sum, exponentials);
        if (keep_exponentials)
            x[c] = exponentials;
    }
    facts.sum = block_mul(facts.sum, block_of((real)1 / (1 << RESULT_LIFT)));
    return facts;
}

/* The results take the place of x. */
INLINE void normalise(const struct softmax_job *job, struct block *x, int64_t channels,
                      struct facts facts)
{
    if (job->op == CHANNELS_SOFTMAX) {
        vreal drop = vconst(1.0 / (1 << RESULT_LIFT));
        struct block scale = {drop / facts.sum.first, drop / facts.sum.second};
        bool kept = job->phase == WHOLE;
        for (int64_t c = 0; c < channels; c++) {
            if (!kept)
                x[c] = lifted_exp_below(REAL_DTYPE, x[c], facts.maximum, RESULT_LIFT);
            x[c] = block_mul(x[c], scale);
        }
    } else {
        struct block logarithm = {vlog(facts.sum.first, false), vlog(facts.sum.second, false)};
        for (int64_t c = 0; c < channels; c++)
            x[c] = block_sub(block_sub(x[c], facts.maximum), logarithm);
    }
}

static void run_forward(const struct softmax_job *job, struct strip strip)
{
    struct block buffer[STRIP_BLOCKS];
    move_strip(false, job, strip, (char *)job->x, buffer);
    for (int64_t b = 0; b * BLOCK_LANES < strip.columns; b++) {
        struct block *x = buffer + b * strip.rows;
        struct facts facts;
        if (job->phase == WRITE)
            facts = load_facts(facts_at(job, strip.block + b, 0));
        else
            facts = measure_logits(x, strip.rows, job->op == CHANNELS_SOFTMAX);
        if (job->phase == MEASURE)
            report(job, strip, b, facts);
        else
            normalise(job, x, strip.rows, facts);
    }
    if (job->phase != MEASURE)
        move_strip(true, job, strip, job->out, buffer);
}

/* ---- Gradients: straight from the tensors, row by row ---- */

INLINE void gradient_step(enum dtype dtype, bool write, const struct softmax_job *job, int64_t row,
                          int64_t column, int count, struct block *sum)
{
    bool logarithmic = job->op == CHANNELS_LOG_SOFTMAX_GRAD;
    struct block dy = load_some(dtype, job->dy + row, column, count);
    if (!write && logarithmic) {
        *sum = block_add(*sum, dy);
        return;
    }
    struct block y = load_some(dtype, job->x + row, column, count);
    if (!write) {
        *sum = block_fma(dy, y, *sum);
        return;
    }
    struct block dx =
        logarithmic ? log_softmax_gradient(y, dy, *sum) : softmax_gradient(y, dy, *sum);
    store_some(dtype, job->out + row, column, count, dx, job->stream);
}

INLINE void gradient_pass_as(enum dtype dtype, bool write, const struct softmax_job *shared,
                             struct strip strip, struct block *sums)
{
    const struct softmax_job job = *shared; /* a copy that no store can alias */
    int64_t whole = strip.columns / BLOCK_LANES;
    int rest = (int)(strip.columns % BLOCK_LANES);
    for (int64_t channel = 0; channel < strip.rows; channel++) {
        int64_t row = strip.start + channel * job.columns * dtype_size(dtype);
        for (int64_t b = 0; b < whole; b++)
            gradient_step(dtype, write, &job, row, b * BLOCK_LANES, BLOCK_LANES, &sums[b]);
        if (rest > 0)
            gradient_step(dtype, write, &job, row, whole * BLOCK_LANES, rest, &sums[whole]);
    }
}

INLINE void gradient_pass(bool write, const struct softmax_job *job, struct strip strip,
                          struct block *sums)
{
    if (REAL_IS_F64)
        gradient_pass_as(F64, write, job, strip, sums);
    else if (job->dtype == F32)
        gradient_pass_as(F32, write, job, strip, sums);
    else if (job->dtype == F16)
        gradient_pass_as(F16, write, job, strip, sums);
    else
        gradient_pass_as(BF16, write, job, strip, sums);
}

static void run_gradient(const struct softmax_job *job, struct strip strip)
{
    struct block sums[MOST_GRADIENT_COLUMNS / BLOCK_LANES];
    int64_t blocks = ceil_div(strip.columns, BLOCK_LANES);
    for (int64_t b = 0; b < blocks; b++)
        sums[b] =
            job->phase == WRITE ? load_facts(facts_at(job, strip.block + b, 0)).sum : block_of(0);
    if (job->phase != WRITE)
        gradient_pass(false, job, strip, sums);
    if (job->phase != MEASURE)
        gradient_pass(true, job, strip, sums);
    for (int64_t b = 0; job->phase == MEASURE && b < blocks; b++)
        report(job, strip, b, (struct facts){block_of(0), sums[b]});
}

/* ---- Strips ---- */

static void run_strip(const struct softmax_job *job, int64_t batch, int64_t part, int64_t column)
{
    int64_t row = min_i64(part * job->part_rows, job->rows);
    int64_t start =
        batch * (job->rows * job->columns + job->left_over_columns) + row * job->columns;
    bool left_over = row == job->rows;
    struct strip strip = {
        .start = (start + column) * dtype_size(job->dtype),
        .rows = left_over ? 1 : min_i64(job->part_rows, job->rows - row),
        .columns = left_over ? job->left_over_columns : min_i64(job->width, job->columns - column),
        .part = part,
        .block = batch * column_blocks(job) + column / BLOCK_LANES,
    };
    (job->dy ? run_gradient : run_forward)(job, strip);
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct softmax_job *job = context;
    int64_t first = chunk * job->strips_per_chunk;
    int64_t across = first % job->across;
    int64_t part = first / job->across % job->parts;
    int64_t batch = first / job->across / job->parts;
    for (int64_t left = min_i64(job->strips_per_chunk, job->strips - first); left > 0; left--) {
        run_strip(job, batch, part, across * job->width);
        if (++across < job->across)
            continue;
        across = 0;
        if (++part == job->parts) {
            part = 0;
            batch++;
        }
    }
    if (job->stream)
        vstream_end();
}

static void run_phase(struct softmax_job *job, enum phase phase)
{
    job->phase = phase;
    parallel_for(ceil_div(job->strips, job->strips_per_chunk), run_chunk, job);
}

static bool should_stream(const struct softmax_job *job)
{
    int64_t row_bytes = job->columns * dtype_size(job->dtype);
    int64_t bytes = job->batches * job->rows * row_bytes * (job->dy ? 3 : 2);
    return bytes > (int64_t)settings.last_level_cache && job->out != job->x &&
           job->out != job->dy && job->fold == 1 &&
           ((intptr_t)job->out | row_bytes) % CACHE_LINE == 0;
}

static void cut_strips(struct softmax_job *job, const struct channels_shape *shape)
{
    bool whole = softmax_parts(shape) == 1;
    job->fold = whole ? 1 : max_i64(1, BLOCK_LANES / shape->inner);
    job->batches = shape->batches;
    job->rows = shape->channels / job->fold;
    job->columns = shape->inner * job->fold;
    job->left_over_columns = shape->channels % job->fold * shape->inner;
    job->part_rows = whole ? job->rows : SOFTMAX_PART_CHANNELS;
    job->parts = ceil_div(job->rows, job->part_rows) + (job->left_over_columns > 0);

    int64_t width = STRIP / job->part_rows;
    if (job->dy)
        width = min_i64(GRADIENT_STRIP / job->part_rows, MOST_GRADIENT_COLUMNS);
    job->width = max_i64(width & -SOFTMAX_PADDING, SOFTMAX_PADDING);
    job->across = ceil_div(job->columns, job->width);
    job->strips = job->batches * job->parts * job->across;

    int64_t cost = job->part_rows * min_i64(job->width, column_blocks(job) * BLOCK_LANES);
    int64_t chunk = job->strips * cost / (4 * pool_threads());
    job->strips_per_chunk = ceil_div(min_i64(max_i64(chunk, LEAST_CHUNK), MOST_CHUNK), cost);
}

void channels_softmax(const struct bound_step *bound)
{
    const struct channels_attributes *attributes = bound->step->attributes;
    const struct channels_shape *shape = &attributes->shape;
    struct softmax_job job = {
        .op = bound->step->op,
        .dtype = attributes->dtype,
        .x = bound->in[SOFTMAX_X],
        .dy = bound->in[SOFTMAX_DY],
        .out = bound->out[SOFTMAX_OUT],
        .scratch = bound->out[SOFTMAX_SCRATCH],
    };
    cut_strips(&job, shape);
    job.stream = should_stream(&job);
    if (softmax_parts(shape) == 1) {
        run_phase(&job, WHOLE);
        return;
    }
    run_phase(&job, MEASURE);
    parallel_for(ceil_div(shape->batches * column_blocks(&job), merged_per_chunk(&job)),
                 merge_chunk, &job);
    run_phase(&job, WRITE);
}
