/* Attention for a few rows, as in decoding: lanes run along the head, and the cache is read where
 * it lies. */
#include "kernels/attention/job.h"

/* Twelve sums, three rows and one vector of the cache fill sixteen registers. */
enum { STRIP_ROWS = 3, STRIP_KEYS = 4, STRIP_VECTORS = 4 };
enum { SCORE_STRIDE = MAX_TILE_KEYS + 2 * PANEL, KEYS_AHEAD = 8 };

typedef float quad __attribute__((vector_size(16)));

/* Keys or values of a floating dtype, whose rows can be read as whole vectors. */
struct run {
    const char *data;
    enum dtype dtype;
    int64_t stride, width;
};

static bool is_readable(const struct cache *cache)
{
    return dtype_in(cache->codes.dtype, FLOATS) && !cache->tail.data && cache->width % VL == 0;
}

static struct run run_of(const struct job *job, const struct cache *cache, const struct rows *rows,
                         struct range keys, float *staging)
{
    if (is_readable(cache))
        return (struct run){key_in(&cache->codes, rows, place_of(job, rows, keys.first)),
                            cache->codes.dtype, cache->codes.position, cache->width};
    load_keys(staging, job, cache, rows, keys);
    return (struct run){(const char *)staging, F32,
                        stride_for(cache->width) * (int64_t)sizeof(float),
                        ceil_div(cache->width, VL) * VL};
}

/* ---- Scores ---- */

INLINE vf32 add_zipped(int size, vf32 a, vf32 b)
{
    return (vf32)vzip(size, false, (vi8)a, (vi8)b) + (vf32)vzip(size, true, (vi8)a, (vi8)b);
}

INLINE quad sums_of_four(const vf32 *four)
{
    vf32 mixed = add_zipped(8, add_zipped(4, four[0], four[1]), add_zipped(4, four[2], four[3]));
    if (VL > 8)
        mixed += SWAP(mixed, SWAPPED_8);
    if (VL > 4)
        mixed += SWAP(mixed, SWAPPED_4);
    return __builtin_shufflevector(mixed, mixed, 0, 1, 2, 3);
}

INLINE void prefetch_strip(const char *first, int64_t stride, int64_t bytes)
{
    for (const char *at = first; at < first + bytes; at += CACHE_LINE) {
        UNROLL
        for (int key = 0; key < STRIP_KEYS; key++)
            __builtin_prefetch(at + key * stride);
    }
}

/* Meanwhile it fetches the values, whose rows are too far apart for hardware to follow. The last
 * strip overlaps the one before, and keys too few for a strip are taken one at a time. */
INLINE void score_rows(enum dtype dtype, int rows, float *scores, const float *queries,
                       int64_t query_stride, struct run keys, struct run values, int64_t count)
{
    int64_t value_bytes = values.width * dtype_size(values.dtype);
    int64_t strip = count < STRIP_KEYS ? 1 : STRIP_KEYS;
    int64_t step = count < STRIP_KEYS ? 0 : keys.stride;
    for (int64_t next = 0; next < count; next += strip) {
        int64_t first = min_i64(next, count - strip);
        const char *key = keys.data + first * keys.stride;
        prefetch_strip(key + KEYS_AHEAD * step, step, keys.width * dtype_size(dtype));
        prefetch_strip(values.data + first * values.stride, values.stride, value_bytes);

        vf32 sums[STRIP_ROWS][STRIP_KEYS] = {0};
#pragma GCC unroll 2
        for (int64_t at = 0; at < keys.width; at += VL) {
            UNROLL
            for (int j = 0; j < STRIP_KEYS; j++) {
                vf32 x = vload(dtype, key + j * step, at);
                UNROLL
                for (int i = 0; i < rows; i++)
                    sums[i][j] = vfma(vload(F32, queries, i * query_stride + at), x, sums[i][j]);
            }
        }
        UNROLL
        for (int i = 0; i < rows; i++) {
            quad four = sums_of_four(sums[i]);
            memcpy(scores + (int64_t)i * SCORE_STRIDE + first, &four, sizeof four);
        }
    }
}

INLINE void score_strip_of(enum dtype dtype, int64_t rows, float *scores, const float *queries,
                           int64_t query_stride, struct run keys, struct run values, int64_t count)
{
    switch (rows) {
    case 1: score_rows(dtype, 1, scores, queries, query_stride, keys, values, count); break;
    case 2: score_rows(dtype, 2, scores, queries, query_stride, keys, values, count); break;
    default: score_rows(dtype, 3, scores, queries, query_stride, keys, values, count); break;
    }
}

static __attribute__((noinline)) void score_strip(int64_t rows, float *scores, const float *queries,
                                                  int64_t stride, struct run keys,
                                                  struct run values, int64_t count)
{
    switch (keys.dtype) {
    case F16: score_strip_of(F16, rows, scores, queries, stride, keys, values, count); break;
    case BF16: score_strip_of(BF16, rows, scores, queries, stride, keys, values, count); break;
    default: score_strip_of(F32, rows, scores, queries, stride, keys, values, count); break;
    }
}

/* ---- Weights ---- */

/* Turns scores into weights, and returns the factor by which earlier weights shrink. */
static float weigh(float *scores, int64_t count, float *maximum, float *total)
{
    store_panel(scores + count, block_of(-INFINITY));
    struct block earlier = block_of(*maximum);
    struct block largest = earlier;
    for (int64_t key = 0; key < count; key += PANEL)
        largest = raise_maximum(largest, load_panel(scores + key));
    *maximum = max_of_lanes(vmax(largest.first, largest.second));
    largest = block_of(*maximum);

    struct block sum = block_of(0);
    for (int64_t key = 0; key < count; key += PANEL) {
        struct block weights = exp_below(F32, load_panel(scores + key), largest);
        store_panel(scores + key, weights);
        sum = block_add(sum, weights);
    }
    float shrinkage = exp_below(F32, earlier, largest).first[0];
    *total = *total * shrinkage + sum_of_lanes(sum.first + sum.second);
    return shrinkage;
}

/* ---- Values ---- */

struct strip_sums {
    float *sums;
    int64_t stride;
    const float *weights, *shrinkage;
};

INLINE void add_columns(enum dtype dtype, int rows, int vectors, struct strip_sums to,
                        struct run values, int64_t at, int64_t count)
{
    vf32 sums[STRIP_ROWS][STRIP_VECTORS] = {0};
    const char *value = values.data + at * dtype_size(dtype);
#pragma GCC unroll 2
    for (int64_t key = 0; key < count; key++, value += values.stride) {
        UNROLL
        for (int j = 0; j < vectors; j++) {
            vf32 x = vload(dtype, value, (int64_t)j * VL);
            UNROLL
            for (int i = 0; i < rows; i++)
                sums[i][j] =
                    vfma(splat(to.weights[(int64_t)i * SCORE_STRIDE + key]), x, sums[i][j]);
        }
    }
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int j = 0; j < vectors; j++) {
            int64_t index = i * to.stride + at + (int64_t)j * VL;
            vf32 earlier = vload(F32, to.sums, index);
            vstore(F32, to.sums, index, vfma(earlier, splat(to.shrinkage[i]), sums[i][j]));
        }
    }
}

INLINE void add_rows(enum dtype dtype, int rows, struct strip_sums to, struct run values,
                     int64_t count)
{
    enum { COLUMNS = STRIP_VECTORS * VL };
    int64_t at = 0;
    for (; at + COLUMNS <= values.width; at += COLUMNS)
        add_columns(dtype, rows, STRIP_VECTORS, to, values, at, count);
    for (; at < values.width; at += VL)
        add_columns(dtype, rows, 1, to, values, at, count);
}

INLINE void add_strip_of(enum dtype dtype, int64_t rows, struct strip_sums to, struct run values,
                         int64_t count)
{
    switch (rows) {
    case 1: add_rows(dtype, 1, to, values, count); break;
    case 2: add_rows(dtype, 2, to, values, count); break;
    default: add_rows(dtype, 3, to, values, count); break;
    }
}

static __attribute__((noinline)) void add_strip(int64_t rows, struct strip_sums to,
                                                struct run values, int64_t count)
{
    switch (values.dtype) {
    case F16: add_strip_of(F16, rows, to, values, count); break;
    case BF16: add_strip_of(BF16, rows, to, values, count); break;
    default: add_strip_of(F32, rows, to, values, count); break;
    }
}

/* ---- Tiles ---- */

struct tiles {
    float *queries, *scores, *keys, *values;
};

static void attend_window(const struct running *result, const struct job *job,
                          const struct rows *rows, const struct tiles *tiles, struct window window)
{
    int64_t key_stride = stride_for(job->keys.width);
    int64_t value_stride = stride_for(job->values.width);
    int64_t count = range_length(window.shown);
    struct run keys = run_of(job, &job->keys, rows, window.shown, tiles->keys);
    struct run values = run_of(job, &job->values, rows, window.shown, tiles->values);

    for (int64_t row = 0, strip; row < rows->count; row += strip) {
        strip = rows->count - row == STRIP_ROWS + 1 ? 2 : min_i64(STRIP_ROWS, rows->count - row);
        score_strip(strip, tiles->scores, tiles->queries + row * key_stride, key_stride, keys,
                    values, count);
        float shrinkage[STRIP_ROWS];
        for (int64_t i = 0; i < strip; i++) {
            float *scores = tiles->scores + i * SCORE_STRIDE;
            alter_row(scores, job, rows, row + i, window);
            shrinkage[i] = weigh(scores, count, &result->maximum[row + i], &result->total[row + i]);
        }
        struct strip_sums sums = {result->sums + row * value_stride, value_stride, tiles->scores,
                                  shrinkage};
        add_strip(strip, sums, values, count);
    }
}

void attend_few(const struct running *result, const struct job *job, const struct rows *rows,
                struct range keys, float *scratch)
{
    int64_t key_stride = stride_for(job->keys.width);
    int64_t value_stride = stride_for(job->values.width);
    struct range all = {0, rows->count};
    struct tiles tiles;
    tiles.queries = take_floats(&scratch, rows->count * key_stride);
    tiles.scores = take_floats(&scratch, (int64_t)STRIP_ROWS * SCORE_STRIDE);
    tiles.keys = take_floats(&scratch, MAX_TILE_KEYS * key_stride);
    tiles.values = take_floats(&scratch, MAX_TILE_KEYS * value_stride);

    load_rows(tiles.queries, &job->query, rows, all, rows->count, job->attributes->scale);
    for (int64_t at = 0; at < rows->count * value_stride; at += PANEL)
        store_panel(result->sums + at, block_of(0));
    for (int row = 0; row < rows->count; row++) {
        result->maximum[row] = LEAST_MAXIMUM;
        result->total[row] = 0;
    }

    while (keys.first < keys.end) {
        int64_t run = min_i64(MAX_TILE_KEYS, place_of(job, rows, keys.first).run);
        struct range tile = {keys.first, min_i64(keys.first + run, keys.end)};
        struct window window = survey(job, rows, all, tile);
        if (range_length(window.shown) > 0)
            attend_window(result, job, rows, &tiles, window);
        keys.first = tile.end;
    }
}
