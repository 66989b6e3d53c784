/* Softmax and log-softmax of rows that are one long segment, in a single pass.
 *
 * An exponential is a longer chain of operations than a core can look ahead, and writing results
 * waits for memory. So each turn starts one block's exponentials, finishes those of the block
 * before, and writes a block of the row before. */
#include "kernels/rows/loops.h"
#include "kernels/softmax.h"
#include "steps/softmax.h"

rows_chooser rows_overlapped_softmax PER_ISA(rows_overlapped_softmax);

enum { LEAST_COLUMNS = 256, KEPT_BLOCKS = ROWS_SEGMENT_BYTES / sizeof(struct block) };

struct row {
    const char *x;
    char *out;
    struct block maximum;
    struct block normalizer; /* 1 / the lifted sum, or log(sum) */
};

struct sweep {
    bool logarithmic; /* a constant */
    struct row current, previous;
    uintptr_t next_x;
    struct split_power first, second; /* the block that is started */
    struct block sum;
    /* For softmax, the exponentials. Those of each block replace the previous row's. */
    struct block *kept;
};

INLINE struct block load_logits(const char *x, struct place at)
{
    return fill_rest(at.dtype, load_at(x, at), at.count, vconst(-INFINITY));
}

/* ---- One row's maximum ---- */

struct search {
    const char *x;
    struct block maxima[WAYS];
};

INLINE void visit_maximum(void *context, struct place at)
{
    struct search *search = context;
    search->maxima[at.way] = raise_maximum(search->maxima[at.way], load_logits(search->x, at));
}

INLINE struct row row_at(enum dtype dtype, const struct rows_tile *tile, int64_t row)
{
    struct search search = {row_of(&tile->in[SOFTMAX_X], row),
                            {block_of(LEAST_MAXIMUM), block_of(LEAST_MAXIMUM)}};
    for_blocks(dtype, tile->columns, visit_maximum, &search);
    struct block maxima = raise_maximum(search.maxima[0], search.maxima[1]);
    return (struct row){search.x, row_of(&tile->out[SOFTMAX_OUT], row),
                        block_of(max_of_lanes(vmax(maxima.first, maxima.second)))};
}

/* ---- The turns ---- */

INLINE void finish_block(enum dtype dtype, struct sweep *s)
{
    struct block mantissas = {exp2_fraction(dtype, s->first.fraction),
                              exp2_fraction(dtype, s->second.fraction)};
    struct block powers = {s->first.power, s->second.power};
    if (s->logarithmic) {
        s->sum = block_fma(mantissas, powers, s->sum);
        return;
    }
    struct block exponentials = block_mul(mantissas, powers);
    s->sum.first += exponentials.first + exponentials.second;
    s->kept[-1] = exponentials;
}

INLINE void measure(void *context, struct place at)
{
    struct sweep *s = context;
    prefetch_at(s->next_x, at);
    int lift = s->logarithmic ? 0 : RESULT_LIFT;
    struct block x = block_sub(load_logits(s->current.x, at), s->current.maximum);
    struct split_power first = split_nonpositive(x.first, lift);
    struct split_power second = split_nonpositive(x.second, lift);
    finish_block(at.dtype, s);
    s->first = first;
    s->second = second;
    s->kept++;
}

/* Beside a huge maximum, the logarithm would be lost if the two were added first. */
INLINE void store_previous(const struct sweep *s, struct place at, bool stream)
{
    const struct row *row = &s->previous;
    struct block result =
        s->logarithmic ? block_sub(block_sub(load_at(row->x, at), row->maximum), row->normalizer)
                       : block_mul(*s->kept, row->normalizer);
    store_inexact(at.dtype, row->out, at.column, at.count, result, stream);
}

INLINE void write_and_measure(void *context, struct place at)
{
    store_previous(context, at, false);
    measure(context, at);
}

INLINE void only_write(void *context, struct place at)
{
    struct sweep *s = context;
    store_previous(s, at, false);
    s->kept++;
}

INLINE void only_stream(void *context, struct place at)
{
    struct sweep *s = context;
    store_previous(s, at, true);
    s->kept++;
}

/* ---- Rows ---- */

/* The first turn finishes a block of zeros, for which there is room before `kept`. */
INLINE struct row sweep_row(enum dtype dtype, const struct rows_tile *tile, int64_t row,
                            struct sweep s, void (*turn)(void *, struct place))
{
    s.current = row_at(dtype, tile, row);
    s.next_x = (uintptr_t)s.current.x + (uintptr_t)tile->in[SOFTMAX_X].stride;
    for_blocks(dtype, tile->columns, turn, &s);
    finish_block(dtype, &s);
    float sum = sum_of_lanes(s.sum.first + s.sum.second);
    s.current.normalizer = block_of(s.logarithmic ? logf(sum) : 1 / sum);
    return s.current;
}

/* Stores that bypass the caches are a tenth faster in a burst, so such rows are written at once. */
INLINE void sweep_rows(enum dtype dtype, const struct rows_tile *tile, bool logarithmic)
{
    struct block kept[1 + KEPT_BLOCKS];
    struct sweep s = {.logarithmic = logarithmic, .kept = kept + 1};
    int64_t row = 0;
    do {
        s.previous = row == 0 || tile->stream ? sweep_row(dtype, tile, row, s, measure)
                                              : sweep_row(dtype, tile, row, s, write_and_measure);
        struct sweep writing = s;
        if (tile->stream)
            for_blocks(dtype, tile->columns, only_stream, &writing);
    } while (++row < tile->rows);
    if (!tile->stream)
        for_blocks(dtype, tile->columns, only_write, &s);
}

INLINE void softmax_as(enum dtype dtype, const struct rows_tile *tile)
{
    sweep_rows(dtype, tile, false);
}

INLINE void log_softmax_as(enum dtype dtype, const struct rows_tile *tile)
{
    sweep_rows(dtype, tile, true);
}

static void softmax(const struct rows_tile *tile) { for_dtype(tile, softmax_as); }
static void log_softmax(const struct rows_tile *tile) { for_dtype(tile, log_softmax_as); }

static rows_table kernels = {
    [ROWS_SHORT_SOFTMAX] = {{&(const struct rows_pass){.run = softmax}}, .row_by_row = true},
    [ROWS_LOG_SOFTMAX] = {{&(const struct rows_pass){.run = log_softmax}}, .row_by_row = true},
};

const struct rows_kernel *rows_overlapped_softmax(const struct step *step)
{
    const struct rows_attributes *rows = step->attributes;
    bool fits = rows->columns >= LEAST_COLUMNS && rows->columns <= rows_segment(rows->dtype);
    return fits && kernels[step->op].passes[0] && !step->in[SOFTMAX_MASK] ? &kernels[step->op]
                                                                          : NULL;
}
