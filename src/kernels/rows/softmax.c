/* Softmax and log-softmax along rows.
 *
 * The first pass finds a segment's maximum and its sum of exponentials, and the second writes the
 * results. Softmax of rows that are one segment keeps the exponentials instead, in a single pass.
 */
/* Lanes: f32 f64 */
#include "kernels/softmax.h"

#include "kernels/rows/loops.h"
#include "steps/softmax.h"

enum { FOUND_MAXIMUM, FOUND_SUM };
enum { KNOWN_MAXIMUM, KNOWN_NORMALIZER }; /* 1 / the lifted sum, or log(sum) */
enum { KEPT_BLOCKS = ROWS_SEGMENT_BYTES / sizeof(struct block) };

struct softmax_row {
    bool masked, stream; /* the first is a constant */
    const char *x, *mask;
    char *out;
    uintptr_t x_ahead;
    struct block *kept;
    struct block scale, maximum, normalizer;
    struct running_sum sum; /* or the maxima */
};

INLINE struct softmax_row row_at(const struct rows_tile *tile, int64_t row, bool masked)
{
    const struct masked_softmax_options *options = tile->step->options;
    return (struct softmax_row){
        .masked = masked,
        .stream = tile->stream,
        .x = row_of(&tile->in[SOFTMAX_X], row),
        .mask = masked ? row_of(&tile->in[SOFTMAX_MASK], row) : NULL,
        .out = row_of(&tile->out[SOFTMAX_OUT], row),
        .x_ahead = row_ahead(&tile->in[SOFTMAX_X], row),
        .scale = block_of(masked ? (real)options->scale : 1),
    };
}

/* For fp32 lanes. */
INLINE struct block load_mask(const char *mask, struct place at)
{
    const char *bools = mask + at.column;
    char padded[2 * VBYTES] = {0};
    if (!is_whole_block(at.count)) {
        copy_few_bytes(padded, bools, at.count);
        bools = padded;
    }
    vhalves pairs;
    memcpy(&pairs, bools, sizeof pairs);
    vu32 both = vextend_halves(pairs);
    struct block masks = {(vreal)((both & 0xff) != 0), (vreal)((both >> 8) != 0)};
    return at.dtype == BF16 ? masks : zip_block(masks);
}

/* Elements that are masked, or past the row's end, are -inf. */
INLINE struct block load_logits(const struct softmax_row *r, struct place at)
{
    vreal excluded = vconst(-INFINITY);
    struct block x = load_at(r->x, at);
    if (r->masked) {
        struct block mask = load_mask(r->mask, at);
        x = block_mul(x, r->scale);
        x = (struct block){vselect((vmask)mask.first, excluded, x.first),
                           vselect((vmask)mask.second, excluded, x.second)};
    }
    return fill_rest(at.dtype, x, at.count, excluded);
}

INLINE void store_result(const struct softmax_row *r, struct place at, struct block value)
{
    store_inexact(at.dtype, r->out, at.column, at.count, value, r->stream);
}

/* ---- Maxima and sums ---- */

INLINE void visit_maximum(void *context, struct place at)
{
    struct softmax_row *r = context;
    r->sum.ways[at.way] = raise_maximum(r->sum.ways[at.way], load_logits(r, at));
}

INLINE real maximum_of(enum dtype dtype, const struct rows_tile *tile, int64_t row, bool masked)
{
    struct softmax_row r = row_at(tile, row, masked);
    r.sum.ways[0] = r.sum.ways[1] = block_of(LEAST_MAXIMUM);
    for_blocks(dtype, tile->columns, visit_maximum, &r);
    struct block maxima = raise_maximum(r.sum.ways[0], r.sum.ways[1]);
    return max_of_lanes(vmax(maxima.first, maxima.second));
}

INLINE void visit_sum(void *context, struct place at)
{
    struct softmax_row *r = context;
    prefetch_at(r->x_ahead, at);
    r->sum.ways[0] = add_exp_below(at.dtype, r->sum.ways[0], load_logits(r, at), r->maximum);
}

INLINE void measure_as(enum dtype dtype, const struct rows_tile *tile, bool masked)
{
    for (int64_t row = 0; row < tile->rows; row++)
        tile->found[row].at[FOUND_MAXIMUM] = maximum_of(dtype, tile, row, masked);
    for (int64_t row = 0; row < tile->rows; row++) {
        struct softmax_row r = row_at(tile, row, masked);
        r.maximum = block_of((real)tile->found[row].at[FOUND_MAXIMUM]);
        for_blocks(dtype, tile->columns, visit_sum, &r);
        tile->found[row].at[FOUND_SUM] = sum_of_lanes(r.sum.ways[0].first + r.sum.ways[0].second);
    }
}

static void merge_segments(struct row_facts *total, const struct row_facts *next)
{
    double rise = next->at[FOUND_MAXIMUM] - total->at[FOUND_MAXIMUM];
    if (rise > 0) {
        total->at[FOUND_MAXIMUM] = next->at[FOUND_MAXIMUM];
        total->at[FOUND_SUM] = total->at[FOUND_SUM] * exp(-rise) + next->at[FOUND_SUM];
    } else {
        total->at[FOUND_SUM] += next->at[FOUND_SUM] * exp(rise);
    }
}

/* ---- Softmax of whole rows ---- */

INLINE void visit_keep(void *context, struct place at)
{
    struct softmax_row *r = context;
    prefetch_at(r->x_ahead, at);
    struct block exponentials =
        lifted_exp_below(at.dtype, load_logits(r, at), r->maximum, RESULT_LIFT);
    r->sum.ways[0].first += exponentials.first + exponentials.second;
    *r->kept++ = exponentials;
}

INLINE void visit_kept(void *context, struct place at)
{
    struct softmax_row *r = context;
    store_result(r, at, block_mul(*r->kept++, r->normalizer));
}

/* Short rows go through each stage together, so that their latencies overlap. */
INLINE void whole_rows_as(enum dtype dtype, const struct rows_tile *tile, bool masked)
{
    struct block kept[KEPT_BLOCKS];
    real values[ROWS_MAX_TILE];
    int64_t columns = tile->columns;
    int64_t blocks = ceil_div(columns, BLOCK_LANES);
    int64_t together = max_i64(1, KEPT_BLOCKS / 2 / blocks);
    for (int64_t first = 0; first < tile->rows; first += together) {
        int64_t end = min_i64(first + together, tile->rows);
        for (int64_t row = first; row < end; row++)
            values[row] = maximum_of(dtype, tile, row, masked);
        for (int64_t row = first; row < end; row++) {
            struct softmax_row r = row_at(tile, row, masked);
            r.kept = kept + (row - first) * blocks;
            r.maximum = block_of(values[row]);
            for_blocks(dtype, columns, visit_keep, &r);
            values[row] = 1 / sum_of_lanes(r.sum.ways[0].first);
        }
        for (int64_t row = first; row < end; row++) {
            struct softmax_row r = row_at(tile, row, false);
            r.kept = kept + (row - first) * blocks;
            r.normalizer = block_of(values[row]);
            for_blocks(dtype, columns, visit_kept, &r);
        }
    }
}

/* ---- Softmax of longer rows, and log-softmax ---- */

static void finish_softmax(const struct rows_tile *tile)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        const double *found = tile->found[row].at;
        double lifted_sum = found[FOUND_SUM] * (1 << RESULT_LIFT);
        tile->known[row] = (struct row_facts){{found[FOUND_MAXIMUM], 1 / lifted_sum}};
    }
}

static void finish_log_softmax(const struct rows_tile *tile)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        const double *found = tile->found[row].at;
        double logarithm = REAL_IS_F64 ? log(found[FOUND_SUM]) : logf((float)found[FOUND_SUM]);
        tile->known[row] = (struct row_facts){{found[FOUND_MAXIMUM], logarithm}};
    }
}

INLINE void visit_softmax(void *context, struct place at)
{
    struct softmax_row *r = context;
    struct block exponentials =
        lifted_exp_below(at.dtype, load_logits(r, at), r->maximum, RESULT_LIFT);
    store_result(r, at, block_mul(exponentials, r->normalizer));
}

/* Beside a huge maximum, the logarithm would be lost if the two were added first. */
INLINE void visit_log_softmax(void *context, struct place at)
{
    struct softmax_row *r = context;
    store_result(r, at, block_sub(block_sub(load_at(r->x, at), r->maximum), r->normalizer));
}

INLINE void write_as(enum dtype dtype, const struct rows_tile *tile, bool masked,
                     void (*visit)(void *, struct place))
{
    for (int64_t row = 0; row < tile->rows; row++) {
        struct softmax_row r = row_at(tile, row, masked);
        r.maximum = block_of((real)tile->known[row].at[KNOWN_MAXIMUM]);
        r.normalizer = block_of((real)tile->known[row].at[KNOWN_NORMALIZER]);
        for_blocks(dtype, tile->columns, visit, &r);
    }
}

/* ---- The passes ---- */

INLINE bool is_masked(const struct rows_tile *tile)
{
    return !REAL_IS_F64 && tile->in[SOFTMAX_MASK].data;
}

INLINE void whole_rows(enum dtype dtype, const struct rows_tile *tile)
{
    if (is_masked(tile))
        whole_rows_as(dtype, tile, true);
    else
        whole_rows_as(dtype, tile, false);
}

INLINE void measure(enum dtype dtype, const struct rows_tile *tile)
{
    if (is_masked(tile))
        measure_as(dtype, tile, true);
    else
        measure_as(dtype, tile, false);
}

INLINE void write_softmax(enum dtype dtype, const struct rows_tile *tile)
{
    if (is_masked(tile))
        write_as(dtype, tile, true, visit_softmax);
    else
        write_as(dtype, tile, false, visit_softmax);
}

INLINE void write_log_softmax(enum dtype dtype, const struct rows_tile *tile)
{
    write_as(dtype, tile, false, visit_log_softmax);
}

static void run_whole_rows(const struct rows_tile *tile) { for_dtype(tile, whole_rows); }
static void run_measure(const struct rows_tile *tile) { for_dtype(tile, measure); }
static void run_softmax(const struct rows_tile *tile) { for_dtype(tile, write_softmax); }
static void run_log_softmax(const struct rows_tile *tile) { for_dtype(tile, write_log_softmax); }

static const struct rows_pass whole_softmax = {.run = run_whole_rows};
static const struct rows_pass softmax_sums = {run_measure, finish_softmax, merge_segments};
static const struct rows_pass softmax_results = {.run = run_softmax};
static const struct rows_pass log_softmax_sums = {run_measure, finish_log_softmax, merge_segments};
static const struct rows_pass log_softmax_results = {.run = run_log_softmax};

rows_table rows_softmax PER_LANE(rows_softmax) = {
    [ROWS_SHORT_SOFTMAX] = {{&whole_softmax}},
    [ROWS_SOFTMAX] = {{&softmax_sums, &softmax_results}},
    [ROWS_LOG_SOFTMAX] = {{&log_softmax_sums, &log_softmax_results}},
};
