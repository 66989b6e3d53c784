/* The gradients of attention. Weights are computed again, tile by tile, from the saved statistics.
 *
 * One chunk owns a key head, or a fixed part of its blocks of rows, and so every sum has one order.
 * With weights P, the gradient of the scores is dS = P · (dO·Vᵀ - Σ dO · O). */
#include "kernels/attention/backward.h"

#include "runtime/pool.h"

static struct tiles take_tiles(float **scratch, const struct job *job)
{
    int64_t key_stride = stride_for(job->keys.width);
    int64_t value_stride = stride_for(job->values.width);
    struct tiles t = {0};
    t.queries = take_floats(scratch, BLOCK_ROWS * key_stride);
    t.query_panels = take_floats(scratch, BLOCK_ROWS * key_stride);
    t.query_sums = take_floats(scratch, BLOCK_ROWS * key_stride);
    t.gradients = take_floats(scratch, BLOCK_ROWS * value_stride);
    t.gradient_panels = take_floats(scratch, BLOCK_ROWS * value_stride);
    t.keys = take_floats(scratch, TILE_KEYS * key_stride);
    t.values = take_floats(scratch, TILE_KEYS * value_stride);
    t.weights = take_floats(scratch, (int64_t)TILE_KEYS * SCORE_STRIDE);
    t.slopes = take_floats(scratch, (int64_t)TILE_KEYS * SCORE_STRIDE);
    t.maximum = take_floats(scratch, BLOCK_ROWS);
    t.reciprocal = take_floats(scratch, BLOCK_ROWS);
    t.mean_slope = take_floats(scratch, BLOCK_ROWS);
    return t;
}

static double *take_wide_lanes(float **scratch, int64_t width)
{
    return (double *)take_floats(scratch, 2 * width * MOMENT_STRIDE);
}

/* ---- A block's start and end ---- */

static float dot(const float *a, const float *b, int64_t width)
{
    struct block sum = block_of(0);
    for (int64_t at = 0; at < width; at += PANEL)
        sum = block_fma(load_panel(a + at), load_panel(b + at), sum);
    return sum_of_lanes(sum.first + sum.second);
}

static void start_block(const struct backward *b, const struct rows *rows, const struct tiles *t)
{
    const struct job *job = b->job;
    int64_t key_stride = stride_for(job->keys.width);
    int64_t value_stride = stride_for(job->values.width);
    int64_t padded_count = ceil_div(rows->count, PANEL) * PANEL;
    struct range all = {0, rows->count};
    float kept_scale = job->attributes->kept_scale;
    load_rows(t->queries, &job->query, rows, all, padded_count, job->attributes->scale);
    load_rows(t->gradients, &b->out_gradient, rows, all, padded_count, kept_scale);
    load_rows(t->values, &b->out, rows, all, padded_count, 1 / kept_scale);
    for (int64_t row = 0; row < rows->count; row += PANEL) {
        rows_to_panels(t->query_panels + row * key_stride, t->queries + row * key_stride,
                       job->keys.width);
        rows_to_panels(t->gradient_panels + row * value_stride, t->gradients + row * value_stride,
                       job->values.width);
    }
    memset(t->query_sums, 0, (size_t)(padded_count * key_stride) * sizeof(float));

    for (int64_t row = 0; row < padded_count; row++) {
        float total = *statistic_in(&b->total, job, rows, row);
        t->maximum[row] = total == 0 ? 0 : *statistic_in(&b->maximum, job, rows, row);
        t->reciprocal[row] = total == 0 ? 0 : 1 / total;
        t->mean_slope[row] = dot(t->gradients + row * value_stride, t->values + row * value_stride,
                                 job->values.width);
    }
}

static void finish_block(const struct backward *b, const struct rows *rows, const struct tiles *t)
{
    const struct operand *to = &b->query_gradient;
    int64_t stride = stride_for(to->width);
    for (int64_t row = 0; row < rows->count; row++) {
        if (row % PANEL == 0)
            panels_to_rows(t->queries, t->query_sums + row * stride, to->width);
        store_row(row_in(to, rows, row), to->dtype, t->queries + row % PANEL * stride, to->width,
                  b->job->attributes->scale);
    }
    for (int64_t row = 0; b->sink_gradient.data && row < rows->count; row++) {
        float weight = expf(sink_of(b->job, rows, row) - t->maximum[row]) * t->reciprocal[row];
        *(float *)row_in(&b->sink_gradient, rows, row) = -weight * t->mean_slope[row];
    }
}

/* ---- One tile ---- */

/* From scores and dO·Vᵀ to the weights after dropout, and dS. */
INLINE void find_slopes(const struct job *job, const struct rows *rows, int64_t row,
                        const struct tiles *t, struct range keys, bool drops)
{
    struct block maximum = load_panel(t->maximum + row);
    struct block reciprocal = load_panel(t->reciprocal + row);
    struct block mean_slope = load_panel(t->mean_slope + row);
    float *weights = t->weights + row;
    float *slopes = t->slopes + row;
    for (; keys.first < keys.end; keys.first += KEPT_BITS) {
        struct kept_bits bits =
            drops ? kept_bits_of(job, rows, row, keys.first) : (struct kept_bits){0};
        int count = (int)min_i64(KEPT_BITS, range_length(keys));
        for (int key = 0; key < count; key++, weights += SCORE_STRIDE, slopes += SCORE_STRIDE) {
            struct block weight =
                block_mul(exp_below(F32, load_panel(weights), maximum), reciprocal);
            struct block slope = load_panel(slopes);
            slope = drops ? keep_lanes(slope, bits, key) : slope;
            store_panel(slopes, softmax_gradient(weight, slope, mean_slope));
            store_panel(weights, drops ? keep_lanes(weight, bits, key) : weight);
        }
    }
}

/* dS must sum to 0 over all keys. What it sums to instead is the error of the mean slope. */
static void correct_mean_slope(const struct job *job, const struct rows *rows, int64_t row,
                               const struct tiles *t, struct range keys)
{
    struct block maximum = load_panel(t->maximum + row);
    struct block mean_slope = load_panel(t->mean_slope + row);
    struct block sum = block_of(0);
    struct kept_bits bits = {0};
    for (int64_t key = 0; key < range_length(keys); key++) {
        struct block slope = load_panel(t->slopes + key * SCORE_STRIDE + row);
        if (job->kept.data && key % KEPT_BITS == 0)
            bits = kept_bits_of(job, rows, row, keys.first + key);
        if (job->kept.data)
            slope = keep_lanes(slope, bits, (int)(key % KEPT_BITS));
        struct block score = load_panel(t->weights + key * SCORE_STRIDE + row);
        sum = block_fma(exp_below(F32, score, maximum), block_sub(slope, mean_slope), sum);
    }
    struct block error = block_mul(sum, load_panel(t->reciprocal + row));
    store_panel(t->mean_slope + row, block_add(error, mean_slope));
}

/* scores = cached · panels */
static void score_panel(float *scores, const float *cached, const float *panels, int64_t width,
                        int64_t count)
{
    multiply_panel(&(struct product){.c = scores,
                                     .c_stride = SCORE_STRIDE,
                                     .a = cached,
                                     .a_stride = stride_for(width),
                                     .b = panels,
                                     .b_stride = PANEL,
                                     .rows = count,
                                     .depth = width});
}

/* The scores, and dO·Vᵀ. */
static void start_panel(const struct job *job, const struct rows *rows, int64_t row,
                        const struct tiles *t, struct window window)
{
    int64_t key_stride = stride_for(job->keys.width);
    int64_t count = range_length(window.shown);
    score_panel(t->weights + row, t->keys, t->query_panels + row * key_stride, job->keys.width,
                count);
    alter_panel(t->weights + row, SCORE_STRIDE, job, rows, row, window);
    score_panel(t->slopes + row, t->values,
                t->gradient_panels + row * stride_for(job->values.width), job->values.width, count);
}

static void differentiate_panel(const struct job *job, const struct rows *rows, int64_t row,
                                const struct tiles *t, struct window window, bool corrects)
{
    int64_t key_stride = stride_for(job->keys.width);
    int64_t count = range_length(window.shown);
    start_panel(job, rows, row, t, window);
    if (corrects)
        correct_mean_slope(job, rows, row, t, window.shown);
    if (job->kept.data)
        find_slopes(job, rows, row, t, window.shown, true);
    else
        find_slopes(job, rows, row, t, window.shown, false);

    const struct block ones = block_of(1);
    multiply_panel(&(struct product){.c = t->query_sums + row * key_stride,
                                     .c_stride = PANEL,
                                     .a = t->keys,
                                     .a_stride = key_stride,
                                     .a_transposed = true,
                                     .b = t->slopes + row,
                                     .b_stride = SCORE_STRIDE,
                                     .rows = job->keys.width,
                                     .depth = count,
                                     .factors = &ones});
}

/* sums += scores · rows, for each key. */
static void add_over_rows(float *sums, int64_t sums_width, const float *scores, int64_t keys,
                          const float *rows, int64_t count, int64_t width)
{
    const struct block ones = block_of(1);
    for (int64_t at = 0; at < width; at += PANEL)
        multiply_panel(&(struct product){.c = sums + at,
                                         .c_stride = sums_width,
                                         .a = scores,
                                         .a_stride = SCORE_STRIDE,
                                         .b = rows + at,
                                         .b_stride = stride_for(width),
                                         .rows = keys,
                                         .depth = count,
                                         .factors = &ones});
}

static void add_bias_gradient(const struct backward *b, const struct rows *rows,
                              const float *slopes, struct range keys)
{
    float scale = b->job->attributes->bias_scale;
    for (int64_t row = 0; row < rows->count; row++) {
        float *to = (float *)scores_in(&b->bias_gradient, b->job, rows, row) + keys.first;
        for (int64_t key = 0; key < range_length(keys); key++)
            to[key] += scale * slopes[key * SCORE_STRIDE + row];
    }
}

static void differentiate_tile(const struct backward *b, const struct rows *rows,
                               const struct tiles *t, struct window window)
{
    const struct job *job = b->job;
    struct range keys = window.shown;
    load_keys(t->keys, job, &job->keys, rows, keys);
    load_keys(t->values, job, &job->values, rows, keys);
    /* Where few keys share the weight, dS cancels down to the rounding error of a half's O. More
     * than one tile would need a second pass over the keys. */
    bool corrects = b->out.dtype != F32 && !job->sink.data && !b->has_slopes &&
                    rows->sequence.key_length <= TILE_KEYS;
    for (int64_t row = 0; row < rows->count; row += PANEL)
        differentiate_panel(job, rows, row, t, window, corrects);

    float *sums = t->key_sums + keys.first * b->sums_width;
    add_over_rows(sums, b->sums_width, t->slopes, range_length(keys), t->queries, rows->count,
                  job->keys.width);
    add_over_rows(sums + attention_padded(job->keys.width), b->sums_width, t->weights,
                  range_length(keys), t->gradients, rows->count, job->values.width);
    if (b->bias_gradient.data && !b->has_slopes)
        add_bias_gradient(b, rows, t->slopes, keys);
}

/* ---- Key heads ---- */

static void differentiate_block(const struct backward *b, const struct rows *rows,
                                const struct tiles *t)
{
    start_block(b, rows, t);
    if (b->has_slopes)
        add_slopes_gradient(b, rows, t);
    for_tiles(b, rows, t, differentiate_tile);
    finish_block(b, rows, t);
}

static float *part_sums_of(const struct backward *b, const struct rows *rows, int64_t part)
{
    const int64_t *strides = b->part_view->strides;
    return b->part_sums + part * strides[0] + rows->batch * strides[1] +
           rows->key_head * strides[2] + rows->sequence.key_start * strides[3];
}

static void store_key_gradients(const struct backward *b, const struct rows *rows,
                                const float *sums)
{
    const struct operand *keys = &b->key_gradient;
    const struct operand *values = &b->value_gradient;
    for (int64_t key = 0; key < rows->sequence.key_length; key++, sums += b->sums_width) {
        struct place place = {rows->batch, rows->sequence.key_start + key, 1};
        store_row(key_in(keys, rows, place), keys->dtype, sums, keys->width, 1);
        store_row(key_in(values, rows, place), values->dtype, sums + attention_padded(keys->width),
                  values->width, 1);
    }
}

static void find_block(struct rows *rows, const struct job *job, int64_t head, int64_t block)
{
    find_rows(rows, job, head / job->key_heads, head % job->key_heads, block * BLOCK_ROWS,
              BLOCK_ROWS);
}

/* A part takes every so many blocks, which evens out the work under a causal mask. */
static void run_part(void *context, int64_t chunk)
{
    const struct backward *b = context;
    int64_t head = chunk / b->parts;
    int64_t block = chunk % b->parts;
    struct rows rows;
    find_block(&rows, b->job, head, block);

    float *scratch = chunk_scratch();
    struct tiles t = take_tiles(&scratch, b->job);
    struct moments moments;
    if (b->has_slopes) {
        t.moments = &moments;
        moments.queries = take_wide_lanes(&scratch, b->job->keys.width);
        moments.gradients = take_wide_lanes(&scratch, b->job->values.width);
    }
    t.key_sums = b->part_sums ? part_sums_of(b, &rows, block) : scratch;
    memset(t.key_sums, 0, (size_t)(rows.sequence.key_length * b->sums_width) * sizeof(float));
    while (rows.count > 0) {
        differentiate_block(b, &rows, &t);
        block += b->parts;
        find_block(&rows, b->job, head, block);
    }
    if (b->parts == 1)
        store_key_gradients(b, &rows, t.key_sums);
}

static void join_parts(void *context, int64_t head)
{
    const struct backward *b = context;
    struct rows rows;
    find_block(&rows, b->job, head, 0);
    float *sums = part_sums_of(b, &rows, 0);
    for (int64_t part = 1; part < b->parts; part++) {
        const float *more = part_sums_of(b, &rows, part);
        for (int64_t at = 0; at < rows.sequence.key_length * b->sums_width; at += PANEL)
            store_panel(sums + at, block_add(load_panel(sums + at), load_panel(more + at)));
    }
    store_key_gradients(b, &rows, sums);
}

static struct operand saved(const struct bound_step *bound, enum attention_input which)
{
    return operand_of(bound->step->in[which], bound->in[which]);
}

static struct operand gradient(const struct bound_step *bound, enum attention_gradient which)
{
    return operand_of(bound->step->out[which], bound->out[which]);
}

void run_backward(const struct job *job, const struct bound_step *bound)
{
    const view *parts = bound->step->out[ATTENTION_PARTS];
    const view *bias_gradient = bound->step->out[ATTENTION_BIAS_GRADIENT];
    struct backward b = {
        .job = job,
        .out = saved(bound, ATTENTION_SAVED_OUT),
        .maximum = saved(bound, ATTENTION_SAVED_MAXIMUM),
        .total = saved(bound, ATTENTION_SAVED_TOTAL),
        .out_gradient = saved(bound, ATTENTION_OUT_GRADIENT),
        .query_gradient = gradient(bound, ATTENTION_QUERY_GRADIENT),
        .key_gradient = gradient(bound, ATTENTION_KEY_GRADIENT),
        .value_gradient = gradient(bound, ATTENTION_VALUE_GRADIENT),
        .bias_gradient = gradient(bound, ATTENTION_BIAS_GRADIENT),
        .sink_gradient = gradient(bound, ATTENTION_SINK_GRADIENT),
        .has_slopes = bias_gradient && bias_gradient->dtype == F64,
        .sums_width = attention_sums_width(job->keys.width, job->values.width),
        .parts = parts ? parts->shape[0] : 1,
        .part_view = parts,
        .part_sums = (float *)bound->out[ATTENTION_PARTS],
    };
    int64_t heads = job->attributes->count * job->key_heads;
    parallel_for(heads * b.parts, run_part, &b);
    if (b.parts > 1)
        parallel_for(heads, join_parts, &b);
}
