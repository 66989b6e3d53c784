/* The gradients of softmax and log-softmax along rows: one pass sums, and the next writes. */
/* Lanes: f32 f64 */
#include "kernels/rows/loops.h"
#include "kernels/softmax.h"
#include "steps/softmax.h"

struct gradient_row {
    bool logarithmic, stream; /* the first is a constant */
    const char *y, *dy;
    char *out;
    uintptr_t y_ahead, dy_ahead;
    struct running_sum sum;
    struct block total;
};

INLINE struct gradient_row gradient_row_at(const struct rows_tile *tile, int64_t row,
                                           bool logarithmic)
{
    return (struct gradient_row){
        .logarithmic = logarithmic,
        .stream = tile->stream,
        .y = row_of(&tile->in[SOFTMAX_X], row),
        .dy = row_of(&tile->in[SOFTMAX_DY], row),
        .out = row_of(&tile->out[SOFTMAX_OUT], row),
        .y_ahead = row_ahead(&tile->in[SOFTMAX_X], row),
        .dy_ahead = row_ahead(&tile->in[SOFTMAX_DY], row),
    };
}

INLINE void visit_gradient_sum(void *context, struct place at)
{
    struct gradient_row *r = context;
    if (r->logarithmic)
        add_to(&r->sum, at, load_at(r->dy, at));
    else
        add_product_to(&r->sum, at, load_at(r->dy, at), load_at(r->y, at));
}

INLINE void sum_gradients_as(enum dtype dtype, const struct rows_tile *tile, bool logarithmic)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        struct gradient_row r = gradient_row_at(tile, row, logarithmic);
        for_blocks(dtype, tile->columns, visit_gradient_sum, &r);
        tile->found[row] = (struct row_facts){{total_of(&r.sum)}};
    }
}

static void finish_gradient(const struct rows_tile *tile)
{
    memcpy(tile->known, tile->found, (size_t)tile->rows * sizeof *tile->known);
}

INLINE void visit_gradient(void *context, struct place at)
{
    struct gradient_row *r = context;
    struct block y = load_at(r->y, at);
    struct block dy = load_at(r->dy, at);
    struct block dx =
        r->logarithmic ? log_softmax_gradient(y, dy, r->total) : softmax_gradient(y, dy, r->total);
    store_at(r->out, at, dx, r->stream);
}

INLINE void visit_gradient_and_prefetch(void *context, struct place at)
{
    const struct gradient_row *r = context;
    prefetch_at(r->y_ahead, at);
    prefetch_at(r->dy_ahead, at);
    visit_gradient(context, at);
}

INLINE void write_gradients_as(enum dtype dtype, const struct rows_tile *tile, bool logarithmic)
{
    for (int64_t row = 0; row < tile->rows; row++) {
        struct gradient_row r = gradient_row_at(tile, row, logarithmic);
        r.total = block_of((real)tile->known[row].at[0]);
        /* Nearby rows are prefetched only where exponentials leave the loads time for it. */
        if (tile->far || logarithmic)
            for_blocks(dtype, tile->columns, visit_gradient_and_prefetch, &r);
        else
            for_blocks(dtype, tile->columns, visit_gradient, &r);
    }
}

INLINE void sum_plain(enum dtype dtype, const struct rows_tile *tile)
{
    sum_gradients_as(dtype, tile, false);
}

INLINE void sum_log(enum dtype dtype, const struct rows_tile *tile)
{
    sum_gradients_as(dtype, tile, true);
}

INLINE void write_plain(enum dtype dtype, const struct rows_tile *tile)
{
    write_gradients_as(dtype, tile, false);
}

INLINE void write_log(enum dtype dtype, const struct rows_tile *tile)
{
    write_gradients_as(dtype, tile, true);
}

static void run_sum_plain(const struct rows_tile *tile) { for_dtype(tile, sum_plain); }
static void run_sum_log(const struct rows_tile *tile) { for_dtype(tile, sum_log); }
static void run_write_plain(const struct rows_tile *tile) { for_dtype(tile, write_plain); }
static void run_write_log(const struct rows_tile *tile) { for_dtype(tile, write_log); }

static const struct rows_pass plain_sums = {.run = run_sum_plain, .finish = finish_gradient};
static const struct rows_pass plain_results = {.run = run_write_plain};
static const struct rows_pass log_sums = {.run = run_sum_log, .finish = finish_gradient};
static const struct rows_pass log_results = {.run = run_write_log};

rows_table rows_softmax_grad PER_LANE(rows_softmax_grad) = {
    [ROWS_SOFTMAX_GRAD] = {{&plain_sums, &plain_results}},
    [ROWS_LOG_SOFTMAX_GRAD] = {{&log_sums, &log_results}},
};
