/* The attention engine: shares out the forward pass, and finishes its rows. */
#include "kernels/attention/job.h"
#include "kernels/engines.h"
#include "runtime/pool.h"

engine_function attention_engine PER_ISA(attention_engine);

/* With fewer blocks than this, their keys are cut into segments, whose results are then joined. */
enum { WANTED_CHUNKS = 16 };
enum { LEAST_SEGMENT_FOR_FEW = MAX_TILE_KEYS, LEAST_SEGMENT_FOR_MANY = 4 * TILE_KEYS };
/* Joining fewer floats than this is not worth a parallel loop. */
enum { SERIAL_JOIN_FLOATS = 32 * KIB };

struct forward {
    const struct job *job;
    struct operand out, maximum, total, log_total;
    int64_t block_rows, head_blocks, blocks;
    int64_t segment_keys, segments;
    int64_t running_floats;
    float *segment_results;
};

static void find_block(struct rows *rows, const struct forward *f, int64_t block)
{
    int64_t head = block / f->head_blocks;
    find_rows(rows, f->job, head / f->job->key_heads, head % f->job->key_heads,
              block % f->head_blocks * f->block_rows, f->block_rows);
}

static struct running running_at(float *memory, const struct forward *f)
{
    struct running running;
    running.maximum = take_floats(&memory, f->block_rows);
    running.total = take_floats(&memory, f->block_rows);
    running.sums = memory;
    return running;
}

static struct running segment_result(const struct forward *f, int64_t block, int64_t segment)
{
    return running_at(f->segment_results + (segment * f->blocks + block) * f->running_floats, f);
}

/* ---- Finishing ---- */

static void store_statistic(const struct operand *o, const struct job *job, const struct rows *rows,
                            int64_t row, float value)
{
    if (!o->data)
        return;
    float *to = statistic_in(o, job, rows, row);
    for (int64_t at = 0; at < o->width; at++)
        to[at] = value;
}

static void finish_rows(const struct forward *f, const struct rows *rows, struct running result)
{
    const struct job *job = f->job;
    for (int64_t row = 0; row < rows->count; row++) {
        float maximum = result.maximum[row];
        float total = result.total[row];
        float factor = job->attributes->kept_scale;
        if (job->sink.data) {
            float sink = sink_of(job, rows, row);
            float shrinkage = sink > maximum ? expf(maximum - sink) : 1;
            maximum = fmaxf(maximum, sink);
            total = total * shrinkage + expf(sink - maximum);
            factor *= shrinkage;
        }
        store_row(row_in(&f->out, rows, row), f->out.dtype,
                  result.sums + row * stride_for(f->out.width), f->out.width,
                  total == 0 ? 0 : factor / total);
        store_statistic(&f->maximum, job, rows, row, total == 0 ? -INFINITY : maximum);
        store_statistic(&f->total, job, rows, row, total);
        if (f->log_total.data)
            store_statistic(&f->log_total, job, rows, row, maximum + logf(total));
    }
}

/* Adds a row's segments up in the first. */
static void join_row(const struct forward *f, int64_t block, int64_t row)
{
    int64_t first = row * stride_for(f->out.width);
    struct running joined = segment_result(f, block, 0);
    float maximum = LEAST_MAXIMUM;
    for (int64_t segment = 0; segment < f->segments; segment++) {
        float own = segment_result(f, block, segment).maximum[row];
        maximum = own > maximum ? own : maximum;
    }

    float total = 0;
    for (int64_t segment = 0; segment < f->segments; segment++) {
        struct running part = segment_result(f, block, segment);
        if (segment > 0 && part.total[row] == 0)
            continue;
        struct block weight = exp_below(F32, block_of(part.maximum[row]), block_of(maximum));
        weight.second = weight.first;
        total += weight.first[0] * part.total[row];
        for (int64_t at = first; at < first + f->out.width; at += PANEL) {
            struct block sum = segment > 0 ? load_panel(joined.sums + at) : block_of(0);
            store_panel(joined.sums + at, block_fma(load_panel(part.sums + at), weight, sum));
        }
    }
    joined.maximum[row] = maximum;
    joined.total[row] = total;
}

static void join_segments(void *context, int64_t block)
{
    const struct forward *f = context;
    struct rows rows;
    find_block(&rows, f, block);
    for (int64_t row = 0; row < rows.count; row++)
        join_row(f, block, row);
    finish_rows(f, &rows, segment_result(f, block, 0));
}

/* ---- Sharing out ---- */

static bool are_few(const struct job *job, int64_t rows)
{
    return rows <= MAX_FEW_ROWS && !job->kept.data;
}

/* Neighbouring chunks have the same segment of different heads, which often lie side by side. */
static void run_chunk(void *context, int64_t chunk)
{
    const struct forward *f = context;
    int64_t block = chunk % f->blocks;
    int64_t segment = chunk / f->blocks;
    struct rows rows;
    find_block(&rows, f, block);
    if (rows.count == 0)
        return;

    float *scratch = chunk_scratch();
    struct running result = f->segments > 1
                                ? segment_result(f, block, segment)
                                : running_at(take_floats(&scratch, f->running_floats), f);
    struct range keys = {segment * f->segment_keys, (segment + 1) * f->segment_keys};
    keys = range_within(keys, keys_of(&rows, (struct range){0, rows.count}));
    (are_few(f->job, rows.count) ? attend_few : attend_many)(&result, f->job, &rows, keys, scratch);
    if (f->segments == 1)
        finish_rows(f, &rows, result);
}

static void divide_work(struct forward *f)
{
    const struct job *job = f->job;
    int64_t rows = 1;
    int64_t keys = 1;
    for (int64_t batch = 0; batch < job->attributes->count; batch++) {
        rows = max_i64(rows, job->attributes->sequences[batch].query_length * job->group);
        keys = max_i64(keys, job->attributes->sequences[batch].key_length);
    }
    bool few = are_few(job, rows);
    int64_t heads = job->attributes->count * job->key_heads;

    /* Larger blocks load each key less often, as long as they stay in L2 and are enough. */
    bool large = heads * rows >= (int64_t)4 * WANTED_CHUNKS * MAX_BLOCK_ROWS &&
                 job->keys.width + job->values.width <= 256;
    f->head_blocks = ceil_div(rows, large ? MAX_BLOCK_ROWS : MAX_BLOCK_ROWS / 2);
    f->block_rows = few ? rows : ceil_div(ceil_div(rows, f->head_blocks), PANEL) * PANEL;
    f->blocks = heads * f->head_blocks;
    f->running_floats = 2 * (int64_t)round_up((size_t)f->block_rows, CACHE_LINE / sizeof(float)) +
                        f->block_rows * stride_for(job->values.width);

    int64_t least = few ? LEAST_SEGMENT_FOR_FEW : LEAST_SEGMENT_FOR_MANY;
    int64_t room = SCRATCH_BYTES / (int64_t)sizeof(float) / (f->blocks * f->running_floats);
    int64_t segments = max_i64(1, min_i64(ceil_div(WANTED_CHUNKS, f->blocks), room));
    f->segment_keys = ceil_div(ceil_div(keys, segments), least) * least;
    f->segments = ceil_div(keys, f->segment_keys);
}

static struct operand output(const struct bound_step *bound, enum attention_output which)
{
    return operand_of(bound->step->out[which], bound->out[which]);
}

static void run_forward(const struct job *job, const struct bound_step *bound)
{
    struct forward f = {.job = job,
                        .out = output(bound, ATTENTION_OUT),
                        .maximum = output(bound, ATTENTION_MAXIMUM),
                        .total = output(bound, ATTENTION_TOTAL),
                        .log_total = output(bound, ATTENTION_LOG_TOTAL),
                        .segment_results = step_scratch()};
    divide_work(&f);
    parallel_for(f.blocks * f.segments, run_chunk, &f);
    if (f.segments == 1)
        return;
    if (f.blocks * f.segments * f.running_floats > SERIAL_JOIN_FLOATS) {
        parallel_for(f.blocks, join_segments, &f);
        return;
    }
    for (int64_t block = 0; block < f.blocks; block++)
        join_segments(&f, block);
}

void attention_engine(const struct bound_step *bound)
{
    struct job job;
    if (!start_job(&job, bound))
        return;
    if (bound->step->op == ATTENTION_FORWARD)
        run_forward(&job, bound);
    else
        run_backward(&job, bound);
}
