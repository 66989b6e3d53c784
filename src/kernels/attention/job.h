/* What the parts of the attention engine share.
 *
 * The rows of one key head are its queries, by position and then by head within the group, so that
 * a group reads each key once. A block of rows meets the keys one tile at a time. With many rows,
 * each lane of a vector is a row: keys and values then need no transposing, and softmax no sums
 * across lanes. With few rows, lanes run along the head instead. */
#pragma once

#include "kernels/softmax.h"
#include "steps/attention.h"

enum {
    PANEL = BLOCK_LANES, /* rows side by side in the lanes of a block */
    MAX_BLOCK_ROWS = 256,
    MAX_FEW_ROWS = 12,
    TILE_KEYS = 96,
    MAX_TILE_KEYS = 128,
};

/* Strides are in bytes. `data` is null for an absent operand. */
struct operand {
    char *data;
    enum dtype dtype;
    bool flat; /* of rank 1 */
    int64_t batch, head, position, element;
    int64_t width;
};

/* The keys or the values. */
struct cache {
    struct operand codes, tail, scale, offset;
    bool scales_paged;
    int64_t width; /* in numbers, with the tail */
};

struct job {
    const struct attention_attributes *attributes;
    struct operand query, bias, mask, kept, sink, pages;
    struct cache keys, values;
    int64_t key_heads, group;
    int64_t page_keys;
    int64_t query_end, key_end; /* of all sequences if they are padded on the left, or else -1 */
};

/* Some rows of one key head. In a block of whole panels, the last row fills up its panel. */
struct rows {
    struct attention_sequence sequence;
    int64_t batch, key_head;
    int count;
    int32_t position[MAX_BLOCK_ROWS], head[MAX_BLOCK_ROWS];
    int32_t first_key[MAX_BLOCK_ROWS], end_key[MAX_BLOCK_ROWS]; /* neither ever decreases */
};

struct range {
    int64_t first, end;
};

INLINE int64_t range_length(struct range r) { return r.end - r.first; }

INLINE struct range range_within(struct range r, struct range limits)
{
    return (struct range){max_i64(r.first, limits.first), min_i64(r.end, limits.end)};
}

/* Rows of floats in scratch are padded to whole panels, and by one more against cache conflicts. */
INLINE int64_t stride_for(int64_t width) { return (ceil_div(width, PANEL) + 1) * PANEL; }

/* Cuts a piece from scratch memory. */
INLINE float *take_floats(float **scratch, int64_t count)
{
    float *piece = *scratch;
    *scratch += round_up((size_t)count, CACHE_LINE / sizeof(float));
    return piece;
}

INLINE struct block load_panel(const float *from) { return load_block(F32, (const char *)from, 0); }
INLINE void store_panel(float *to, struct block x) { store_block(F32, (char *)to, 0, x, false); }

/* ---- operands.c ---- */

struct operand operand_of(const view *v, const char *data) PER_ISA(attention_operand_of);
/* False, with the fault set, if a page number or a padding is out of range. */
bool start_job(struct job *job, const struct bound_step *bound) PER_ISA(attention_start_job);
/* Up to `most` rows from `first` on. The count is 0 if the sequence ends before them. */
void find_rows(struct rows *rows, const struct job *job, int64_t batch, int64_t key_head,
               int64_t first, int64_t most) PER_ISA(attention_find_rows);

/* The keys that any of these rows may see, going by their positions alone. */
INLINE struct range keys_of(const struct rows *rows, struct range some)
{
    return (struct range){rows->first_key[some.first], rows->end_key[some.end - 1]};
}

INLINE char *row_in(const struct operand *o, const struct rows *rows, int64_t row)
{
    return o->data + rows->batch * o->batch + rows->head[row] * o->head +
           (rows->sequence.query_start + rows->position[row]) * o->position;
}

INLINE float *statistic_in(const struct operand *o, const struct job *job, const struct rows *rows,
                           int64_t row)
{
    if (!job->attributes->statistics_by_sequence)
        return (float *)row_in(o, rows, row);
    int64_t index = rows->sequence.query_start * job->key_heads * job->group +
                    rows->head[row] * rows->sequence.query_length + rows->position[row];
    return (float *)o->data + index * o->width;
}

INLINE int64_t first_score_of(const struct rows *rows, int64_t row)
{
    const struct attention_sequence *s = &rows->sequence;
    return s->first_score +
           (rows->head[row] * s->query_length + rows->position[row]) * s->key_length;
}

/* A row's first key in a bias, a mask or their like. */
INLINE char *scores_in(const struct operand *o, const struct job *job, const struct rows *rows,
                       int64_t row)
{
    const struct attention_sequence *s = &rows->sequence;
    if (o->flat)
        return o->data + first_score_of(rows, row) * o->element;
    if (job->attributes->packed)
        return row_in(o, rows, row) - s->query_start * o->position;
    return row_in(o, rows, row) + s->key_start * o->element;
}

INLINE float sink_of(const struct job *job, const struct rows *rows, int64_t row)
{
    return *(const float *)(job->sink.data + rows->head[row] * job->sink.head);
}

/* Where a key lies in the cache, and how many keys follow it there at one stride. */
struct place {
    int64_t outer, slot, run;
};

struct place place_of(const struct job *job, const struct rows *rows, int64_t key)
    PER_ISA(attention_place_of);

INLINE char *key_in(const struct operand *o, const struct rows *rows, struct place place)
{
    return o->data + place.outer * o->batch + rows->key_head * o->head + place.slot * o->position;
}

/* These fill rows of stride_for(width), each with zeros up to a whole panel. load_rows also adds
 * rows of zeros up to `padded_count`. */
void load_row(float *to, const char *from, enum dtype dtype, int64_t width)
    PER_ISA(attention_load_row);
void load_rows(float *to, const struct operand *o, const struct rows *rows, struct range some,
               int64_t padded_count, float factor) PER_ISA(attention_load_rows);
void load_keys(float *to, const struct job *job, const struct cache *cache, const struct rows *rows,
               struct range keys) PER_ISA(attention_load_keys);
void store_row(char *to, enum dtype dtype, const float *from, int64_t width, float factor)
    PER_ISA(attention_store_row);
/* Between PANEL rows of stride_for(width) and `width` panels, which need as much room. */
void rows_to_panels(float *to, const float *from, int64_t width) PER_ISA(attention_rows_to_panels);
void panels_to_rows(float *to, const float *from, int64_t width) PER_ISA(attention_panels_to_rows);

/* ---- masks.c ---- */

struct window {
    struct range shown;   /* none of the rows sees a key outside */
    struct range altered; /* a part of that; outside it, no score has a bias or is hidden */
};

/* Looks at up to MAX_TILE_KEYS keys. */
struct window survey(const struct job *job, const struct rows *rows, struct range some,
                     struct range keys) PER_ISA(attention_survey);
/* These add the bias and hide keys. Scores begin with those of the first key that is shown. */
void alter_row(float *scores, const struct job *job, const struct rows *rows, int64_t row,
               struct window window) PER_ISA(attention_alter_row);
void alter_panel(float *scores, int64_t stride, const struct job *job, const struct rows *rows,
                 int64_t first_row, struct window window) PER_ISA(attention_alter_panel);

/* For each lane of a panel, the dropout bits of up to KEPT_BITS keys. */
enum { KEPT_BITS = 32 };
struct kept_bits {
    vu32 first, second;
};

struct kept_bits kept_bits_of(const struct job *job, const struct rows *rows, int64_t first_row,
                              int64_t first_key) PER_ISA(attention_kept_bits_of);

/* Zeroes the lanes in which one of those keys is dropped. */
INLINE struct block keep_lanes(struct block x, struct kept_bits bits, int key)
{
    return (struct block){(vf32)((vi32)x.first & (vi32)(bits.first << (31 - key)) >> 31),
                          (vf32)((vi32)x.second & (vi32)(bits.second << (31 - key)) >> 31)};
}

/* ---- product.c ---- */

/* C = A·B + C · factors, where B and C are a panel wide. Strides count floats. */
struct product {
    float *c;
    int64_t c_stride;
    const float *a;
    int64_t a_stride;
    bool a_transposed;
    const float *b;
    int64_t b_stride;
    int64_t rows, depth;
    const struct block *factors; /* one for each lane; if null, C is not read */
};

void multiply_panel(const struct product *product) PER_ISA(attention_multiply_panel);

/* ---- many_rows.c and few_rows.c ---- */

/* The state of each row after some of the keys. The arrays have room for whole panels. */
struct running {
    float *maximum; /* at least -FLT_MAX */
    float *total;   /* of the weights, exp(score - maximum) */
    float *sums;    /* of the weighted values, in rows of stride_for(width) */
};

typedef void attend_function(const struct running *result, const struct job *job,
                             const struct rows *rows, struct range keys, float *scratch);
attend_function attend_many PER_ISA(attention_attend_many);
attend_function attend_few PER_ISA(attention_attend_few); /* without dropout */

/* ---- backward.c ---- */

void run_backward(const struct job *job, const struct bound_step *bound)
    PER_ISA(attention_run_backward);
