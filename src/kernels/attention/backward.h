/* What the parts of the backward pass share. */
#pragma once

#include "kernels/attention/job.h"
#include "kernels/attention/moments.h"

enum { BLOCK_ROWS = 64, SCORE_STRIDE = BLOCK_ROWS + CACHE_LINE / sizeof(float) };
_Static_assert((int)BLOCK_ROWS <= MOMENT_ROWS, "no room");

struct backward {
    const struct job *job;
    struct operand out, maximum, total, out_gradient;
    struct operand query_gradient, key_gradient, value_gradient, bias_gradient, sink_gradient;
    bool has_slopes; /* the bias gradient is that of ALiBi's slopes */
    int64_t sums_width;
    int64_t parts;
    const view *part_view;
    float *part_sums;
};

struct tiles {
    float *queries, *query_panels;      /* scaled */
    float *gradients, *gradient_panels; /* of the output */
    float *query_sums;                  /* panels */
    float *keys, *values;
    float *weights, *slopes; /* P and dS: for each key, a lane for each row */
    float *maximum, *reciprocal, *mean_slope;
    float *key_sums; /* for each key of the sequence, its gradient and then its value's */
    struct moments *moments;
};

typedef void tile_function(const struct backward *b, const struct rows *rows, const struct tiles *t,
                           struct window window);

static inline void for_tiles(const struct backward *b, const struct rows *rows,
                             const struct tiles *t, tile_function *function)
{
    struct range all = {0, rows->count};
    struct range keys = keys_of(rows, all);
    for (int64_t key = keys.first; key < keys.end; key += TILE_KEYS) {
        struct window window = survey(b->job, rows, all, (struct range){key, key + TILE_KEYS});
        if (range_length(window.shown) > 0)
            function(b, rows, t, window);
    }
}

/* ---- alibi.c ---- */

/* For a block that has been started. Also frees its mean slopes of the rounding of O. */
void add_slopes_gradient(const struct backward *b, const struct rows *rows, const struct tiles *t)
    PER_ISA(attention_add_slopes_gradient);
