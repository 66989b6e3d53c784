/* Attention for a block of many rows, each in a lane of its own. */
#include "kernels/attention/job.h"

struct tiles {
    float *queries, *sums; /* for each panel, as many panels as the head is wide */
    float *keys, *values;
    float *scores; /* a panel for each key */
};

static struct block largest_score(const float *scores, int64_t count, struct block maximum)
{
    struct block other = maximum;
    for (int64_t key = 0; key + 1 < count; key += 2) {
        maximum = raise_maximum(maximum, load_panel(scores + key * PANEL));
        other = raise_maximum(other, load_panel(scores + (key + 1) * PANEL));
    }
    other = raise_maximum(other, load_panel(scores + (count - 1) * PANEL));
    return raise_maximum(maximum, other);
}

/* Turns scores into weights, and returns the factor by which earlier weights shrink. */
static struct block weigh(float *scores, int64_t count, float *maxima, float *totals)
{
    struct block earlier = load_panel(maxima);
    struct block maximum = largest_score(scores, count, earlier);
    struct block total = block_of(0);
    for (int64_t key = 0; key < count; key += 2) {
        /* Four exponentials at once hide each other's latency. */
        float *pair = scores + key * PANEL;
        struct block next = key + 1 < count ? load_panel(pair + PANEL) : block_of(-INFINITY);
        struct block first = exp_below(F32, load_panel(pair), maximum);
        struct block second = exp_below(F32, next, maximum);
        store_panel(pair, first);
        store_panel(pair + PANEL, second);
        total = block_add(total, block_add(first, second));
    }
    struct block shrinkage = exp_below(F32, earlier, maximum);
    store_panel(maxima, maximum);
    store_panel(totals, block_fma(load_panel(totals), shrinkage, total));
    return shrinkage;
}

static void drop(float *weights, const struct job *job, const struct rows *rows, int64_t first_row,
                 struct range keys)
{
    for (; keys.first < keys.end; keys.first += KEPT_BITS) {
        struct kept_bits bits = kept_bits_of(job, rows, first_row, keys.first);
        int count = (int)min_i64(KEPT_BITS, range_length(keys));
        for (int key = 0; key < count; key++, weights += PANEL)
            store_panel(weights, keep_lanes(load_panel(weights), bits, key));
    }
}

/* `loaded` is the first key in the tiles. */
static void attend_panel(const struct running *result, const struct job *job,
                         const struct rows *rows, int64_t row, const struct tiles *tiles,
                         int64_t loaded, struct window window, bool started)
{
    int64_t key_stride = stride_for(job->keys.width);
    int64_t value_stride = stride_for(job->values.width);
    int64_t skipped = window.shown.first - loaded;
    int64_t count = range_length(window.shown);
    multiply_panel(&(struct product){.c = tiles->scores,
                                     .c_stride = PANEL,
                                     .a = tiles->keys + skipped * key_stride,
                                     .a_stride = key_stride,
                                     .b = tiles->queries + row * key_stride,
                                     .b_stride = PANEL,
                                     .rows = count,
                                     .depth = job->keys.width});
    alter_panel(tiles->scores, PANEL, job, rows, row, window);
    struct block shrinkage =
        weigh(tiles->scores, count, result->maximum + row, result->total + row);
    if (job->kept.data)
        drop(tiles->scores, job, rows, row, window.shown);
    multiply_panel(&(struct product){.c = tiles->sums + row * value_stride,
                                     .c_stride = PANEL,
                                     .a = tiles->values + skipped * value_stride,
                                     .a_stride = value_stride,
                                     .a_transposed = true,
                                     .b = tiles->scores,
                                     .b_stride = PANEL,
                                     .rows = job->values.width,
                                     .depth = count,
                                     .factors = started ? &shrinkage : NULL});
}

static struct range panel_at(const struct rows *rows, int64_t row)
{
    return (struct range){row, min_i64(row + PANEL, rows->count)};
}

static void attend_tile(const struct running *result, const struct job *job,
                        const struct rows *rows, const struct tiles *tiles, struct range keys,
                        bool *started)
{
    struct window windows[MAX_BLOCK_ROWS / PANEL];
    struct range needed = {keys.end, keys.first};
    int64_t panels = ceil_div(rows->count, PANEL);
    for (int64_t panel = 0; panel < panels; panel++) {
        windows[panel] = survey(job, rows, panel_at(rows, panel * PANEL), keys);
        struct range shown = windows[panel].shown;
        if (range_length(shown) > 0)
            needed =
                (struct range){min_i64(needed.first, shown.first), max_i64(needed.end, shown.end)};
    }

    load_keys(tiles->keys, job, &job->keys, rows, needed);
    load_keys(tiles->values, job, &job->values, rows, needed);
    for (int64_t panel = 0; panel < panels; panel++) {
        if (range_length(windows[panel].shown) <= 0)
            continue;
        attend_panel(result, job, rows, panel * PANEL, tiles, needed.first, windows[panel],
                     started[panel]);
        started[panel] = true;
    }
}

void attend_many(const struct running *result, const struct job *job, const struct rows *rows,
                 struct range keys, float *scratch)
{
    int64_t key_stride = stride_for(job->keys.width);
    int64_t value_stride = stride_for(job->values.width);
    int64_t padded_count = ceil_div(rows->count, PANEL) * PANEL;
    int64_t tile_keys = min_i64(TILE_KEYS, max_i64(range_length(keys), PANEL));
    struct tiles tiles;
    tiles.queries = take_floats(&scratch, padded_count * key_stride);
    tiles.sums = take_floats(&scratch, padded_count * value_stride);
    tiles.keys = take_floats(&scratch, tile_keys * key_stride);
    tiles.values = take_floats(&scratch, tile_keys * value_stride);
    tiles.scores = take_floats(&scratch, (tile_keys + 1) * PANEL);

    for (int64_t row = 0; row < rows->count; row += PANEL) {
        load_rows(tiles.keys, &job->query, rows, panel_at(rows, row), PANEL,
                  job->attributes->scale);
        rows_to_panels(tiles.queries + row * key_stride, tiles.keys, job->keys.width);
        store_panel(result->maximum + row, block_of(LEAST_MAXIMUM));
        store_panel(result->total + row, block_of(0));
    }

    bool started[MAX_BLOCK_ROWS / PANEL] = {0};
    for (int64_t key = keys.first; key < keys.end; key += TILE_KEYS)
        attend_tile(result, job, rows, &tiles,
                    (struct range){key, min_i64(key + TILE_KEYS, keys.end)}, started);

    for (int64_t row = 0; row < rows->count; row += PANEL) {
        float *sums = result->sums + row * value_stride;
        if (started[row / PANEL])
            panels_to_rows(sums, tiles.sums + row * value_stride, job->values.width);
        else
            memset(sums, 0, (size_t)(PANEL * value_stride) * sizeof(float));
    }
}
