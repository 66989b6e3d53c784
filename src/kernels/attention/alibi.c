/* The pass over the keys that finds the gradient of ALiBi's slopes. moments.h has the arithmetic.
 */
#include "kernels/attention/backward.h"

static struct float_rows rows_of_width(const float *data, int64_t width)
{
    return (struct float_rows){data, stride_for(width), width};
}

static void measure_tile(const struct backward *b, const struct rows *rows, const struct tiles *t,
                         struct window window)
{
    const struct job *job = b->job;
    int64_t first = window.shown.first;
    int64_t count = range_length(window.shown);
    load_keys(t->keys, job, &job->keys, rows, window.shown);
    load_keys(t->values, job, &job->values, rows, window.shown);
    memset(t->weights, 0, (size_t)count * SCORE_STRIDE * sizeof(float));
    for (int64_t row = 0; row < rows->count; row += PANEL) {
        alter_panel(t->weights + row, SCORE_STRIDE, job, rows, row, window);
        struct kept_bits bits = {0};
        for (int64_t key = 0; job->kept.data && key < count; key++) {
            if (key % KEPT_BITS == 0)
                bits = kept_bits_of(job, rows, row, first + key);
            store_panel(t->slopes + key * SCORE_STRIDE + row,
                        keep_lanes(block_of(1), bits, (int)(key % KEPT_BITS)));
        }
    }
    add_moments(t->moments,
                &(struct moment_tile){first, count, rows_of_width(t->keys, job->keys.width),
                                      rows_of_width(t->values, job->values.width), t->weights,
                                      job->kept.data ? t->slopes : NULL, SCORE_STRIDE});
}

static void start_moments(const struct backward *b, const struct rows *rows, const struct tiles *t)
{
    const struct job *job = b->job;
    const struct attention_attributes *attributes = job->attributes;
    struct moments *m = t->moments;
    struct range all = {0, rows->count};
    m->rows = ceil_div(rows->count, PANEL) * PANEL;
    m->rooted = attributes->rooted_distances;
    /* The block's own copies were rounded when they were scaled. */
    load_rows(t->keys, &job->query, rows, all, m->rows, 1);
    load_rows(t->values, &b->out_gradient, rows, all, m->rows, 1);
    widen_to_lanes(m->queries, rows_of_width(t->keys, job->keys.width), m->rows, attributes->scale);
    widen_to_lanes(m->gradients, rows_of_width(t->values, job->values.width), m->rows,
                   attributes->kept_scale);
    for (int64_t row = 0; row < m->rows; row++) {
        m->position[row] = (double)(rows->position[row] + attributes->slope_shift);
        m->maximum[row] = t->maximum[row];
        m->total[row] = job->sink.data ? exp(sink_of(job, rows, row) - m->maximum[row]) : 0;
        m->slope[row] = m->distance[row] = m->both[row] = 0;
    }
}

void add_slopes_gradient(const struct backward *b, const struct rows *rows, const struct tiles *t)
{
    const struct moments *m = t->moments;
    start_moments(b, rows, t);
    for_tiles(b, rows, t, measure_tile);
    for (int64_t row = 0; row < rows->count; row++) {
        if (m->total[row] == 0)
            continue;
        double mean = m->slope[row] / m->total[row];
        t->mean_slope[row] = (float)mean;
        *(double *)row_in(&b->bias_gradient, rows, row) -=
            (m->both[row] - mean * m->distance[row]) / m->total[row];
    }
}
