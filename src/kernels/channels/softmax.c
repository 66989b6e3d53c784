/* Softmax, log-softmax and their gradients across channels, with vectors along the inner dimension.
 *
 * A strip of some columns is widened into a buffer, where each block of columns is computed down
 * the channels. If there are too many channels for that, their parts are first measured, then
 * merged, and then loaded again to be written. */
/* Lanes: f32 f64 */
#include "kernels/softmax.h"

#include "base/settings.h"
#include "kernels/engines.h"
#include "kernels/math/log.h"
#include "runtime/pool.h"
#include "steps/softmax.h"

engine_function channels_softmax PER_LANE(channels_softmax);

/* A strip has this many elements, unless it would then be narrower than SOFTMAX_PADDING. */
enum { STRIP = 4 * KIB, STRIP_BLOCKS = SOFTMAX_WHOLE_CHANNELS * SOFTMAX_PADDING / BLOCK_LANES };
enum { LEAST_CHUNK = 8 * KIB, MOST_CHUNK = 128 * KIB }; /* in elements */
enum { MERGED_TOGETHER = 128 };                         /* parts: sums of sums stay accurate */

enum phase { WHOLE, MEASURE, WRITE };

struct softmax_job {
    enum channels_op op;
    enum dtype dtype;
    struct channels_shape shape;
    const char *x, *dy;
    char *out;
    char *scratch; /* facts, by batch, block of columns and part */
    bool stream;

    enum phase phase;
    int64_t parts, part_channels;
    int64_t width, across; /* of a strip; strips in a part */
    int64_t strips, strips_per_chunk;
};

/* About a block of columns. Gradients have no maximum. */
struct facts {
    struct block maximum, sum;
};

struct strip {
    int64_t start; /* in bytes */
    int64_t channels, columns;
};

/* ---- Between a tensor and a buffer, which holds one block of columns after another ---- */

INLINE void move_strip_as(enum dtype dtype, bool store, const struct softmax_job *job,
                          struct strip strip, char *tensor, struct block *buffer)
{
    int64_t row_bytes = job->shape.inner * dtype_size(dtype);
    int64_t whole = strip.columns & -BLOCK_LANES;
    int rest = (int)(strip.columns - whole);
    bool stream = job->stream;
    for (int64_t channel = 0; channel < strip.channels; channel++) {
        char *row = tensor + strip.start + channel * row_bytes;
        struct block *block = buffer + channel;
        for (int64_t column = 0; column < whole; column += BLOCK_LANES, block += strip.channels) {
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

static void load_strip(struct block *to, const struct softmax_job *job, struct strip strip,
                       const char *tensor)
{
    move_strip(false, job, strip, (char *)tensor, to);
}

/* ---- One block of columns ---- */

INLINE struct facts measure_logits(struct block *x, int64_t channels, bool keep_exponentials)
{
    struct facts facts = {.maximum = block_of(LEAST_MAXIMUM)};
    for (int64_t c = 0; c < channels; c++)
        facts.maximum = raise_maximum(facts.maximum, x[c]);
    for (int64_t c = 0; c < channels; c++) {
        struct block exponentials = exp_below(x[c], facts.maximum, false);
        facts.sum = block_add(facts.sum, exponentials);
        if (keep_exponentials)
            x[c] = exponentials;
    }
    return facts;
}

INLINE struct facts measure(const struct softmax_job *job, struct block *x, const struct block *dy,
                            int64_t channels)
{
    if (job->op == CHANNELS_SOFTMAX)
        return measure_logits(x, channels, true);
    if (job->op == CHANNELS_LOG_SOFTMAX)
        return measure_logits(x, channels, false);
    struct facts facts = {0};
    for (int64_t c = 0; c < channels; c++)
        facts.sum = job->op == CHANNELS_SOFTMAX_GRAD ? block_fma(dy[c], x[c], facts.sum)
                                                     : block_add(dy[c], facts.sum);
    return facts;
}

/* The results take the place of x. */
INLINE void compute(const struct softmax_job *job, struct block *x, const struct block *dy,
                    int64_t channels, struct facts facts)
{
    if (job->op == CHANNELS_SOFTMAX) {
        struct block scale = {1 / facts.sum.first, 1 / facts.sum.second};
        bool kept = job->phase == WHOLE;
        for (int64_t c = 0; c < channels; c++)
            x[c] = block_mul(kept ? x[c] : exp_below(x[c], facts.maximum, false), scale);
    } else if (job->op == CHANNELS_LOG_SOFTMAX) {
        struct block logarithm = {vlog(facts.sum.first, false), vlog(facts.sum.second, false)};
        for (int64_t c = 0; c < channels; c++)
            x[c] = block_sub(block_sub(x[c], facts.maximum), logarithm);
    } else if (job->op == CHANNELS_SOFTMAX_GRAD) {
        for (int64_t c = 0; c < channels; c++)
            x[c] = softmax_gradient(x[c], dy[c], facts.sum);
    } else {
        for (int64_t c = 0; c < channels; c++)
            x[c] = log_softmax_gradient(x[c], dy[c], facts.sum);
    }
}

/* ---- Parts ---- */

static int64_t column_blocks(const struct softmax_job *job)
{
    return ceil_div(job->shape.inner, BLOCK_LANES);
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

/* Into the first part. A gradient's maxima are all 0, so its sums are simply added. */
static void merge_parts(const struct softmax_job *job, int64_t block)
{
    struct facts total = {.maximum = block_of(LEAST_MAXIMUM)};
    for (int64_t part = 0; part < job->parts; part++)
        total.maximum =
            raise_maximum(total.maximum, load_facts(facts_at(job, block, part)).maximum);
    for (int64_t first = 0; first < job->parts; first += MERGED_TOGETHER) {
        struct block sum = {0};
        for (int64_t part = first; part < min_i64(first + MERGED_TOGETHER, job->parts); part++) {
            struct facts facts = load_facts(facts_at(job, block, part));
            sum = block_fma(facts.sum, exp_below(facts.maximum, total.maximum, false), sum);
        }
        total.sum = block_add(total.sum, sum);
    }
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
    int64_t end = min_i64(first + merged_per_chunk(job), job->shape.batches * column_blocks(job));
    for (int64_t block = first; block < end; block++)
        merge_parts(job, block);
}

/* ---- Strips ---- */

static void run_strip(const struct softmax_job *job, int64_t batch, int64_t part, int64_t column)
{
    const struct channels_shape *shape = &job->shape;
    int64_t channel = part * job->part_channels;
    struct strip strip = {
        ((batch * shape->channels + channel) * shape->inner + column) * dtype_size(job->dtype),
        min_i64(job->part_channels, shape->channels - channel),
        min_i64(job->width, shape->inner - column),
    };
    struct block x[STRIP_BLOCKS];
    struct block dy[STRIP_BLOCKS];
    if (job->op != CHANNELS_LOG_SOFTMAX_GRAD || job->phase != MEASURE)
        load_strip(x, job, strip, job->x);
    if (job->dy)
        load_strip(dy, job, strip, job->dy);

    int64_t block = batch * column_blocks(job) + column / BLOCK_LANES;
    int64_t end = ceil_div(strip.columns, BLOCK_LANES) * strip.channels;
    for (int64_t at = 0; at < end; at += strip.channels, block++) {
        struct facts facts = job->phase == WRITE ? load_facts(facts_at(job, block, 0))
                                                 : measure(job, x + at, dy + at, strip.channels);
        if (job->phase == MEASURE)
            store_facts(facts_at(job, block, part), facts);
        else
            compute(job, x + at, dy + at, strip.channels, facts);
    }
    if (job->phase != MEASURE)
        move_strip(true, job, strip, job->out, x);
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
    int64_t row_bytes = job->shape.inner * dtype_size(job->dtype);
    int64_t bytes = job->shape.batches * job->shape.channels * row_bytes * (job->dy ? 3 : 2);
    return bytes > (int64_t)settings.last_level_cache && job->out != job->x &&
           job->out != job->dy && ((intptr_t)job->out | row_bytes) % CACHE_LINE == 0;
}

void channels_softmax(const struct bound_step *bound)
{
    const struct channels_attributes *attributes = bound->step->attributes;
    const struct channels_shape *shape = &attributes->shape;
    struct softmax_job job = {
        .op = bound->step->op,
        .dtype = attributes->dtype,
        .shape = *shape,
        .x = bound->in[SOFTMAX_X],
        .dy = bound->in[SOFTMAX_DY],
        .out = bound->out[SOFTMAX_OUT],
        .scratch = bound->out[SOFTMAX_SCRATCH],
        .parts = softmax_parts(shape),
    };
    job.stream = should_stream(&job);
    job.part_channels = job.parts == 1 ? shape->channels : SOFTMAX_PART_CHANNELS;
    job.width = max_i64(STRIP / job.part_channels & -SOFTMAX_PADDING, SOFTMAX_PADDING);
    job.across = ceil_div(shape->inner, job.width);
    job.strips = shape->batches * job.parts * job.across;

    int64_t cost = job.part_channels * min_i64(job.width, column_blocks(&job) * BLOCK_LANES);
    int64_t chunk = job.strips * cost / (4 * pool_threads());
    job.strips_per_chunk = ceil_div(min_i64(max_i64(chunk, LEAST_CHUNK), MOST_CHUNK), cost);
    if (job.parts == 1) {
        run_phase(&job, WHOLE);
        return;
    }
    run_phase(&job, MEASURE);
    parallel_for(ceil_div(shape->batches * column_blocks(&job), merged_per_chunk(&job)),
                 merge_chunk, &job);
    run_phase(&job, WRITE);
}
