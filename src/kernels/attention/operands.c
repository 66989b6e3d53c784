/* Finding rows and keys in the operands, and moving them to and from fp32. */
#include "acl/error_codes/rt_error_codes.h"
#include "kernels/attention/job.h"

struct operand operand_of(const view *v, const char *data)
{
    if (!v)
        return (struct operand){0};
    int64_t size = dtype_size(v->dtype);
    struct operand o = {.data = (char *)data,
                        .dtype = v->dtype,
                        .flat = v->rank == 1,
                        .element = v->strides[v->rank - 1] * size,
                        .width = v->shape[v->rank - 1]};
    if (!o.flat) {
        o.batch = v->strides[0] * size;
        o.head = v->strides[1] * size;
        o.position = v->strides[2] * size;
    }
    return o;
}

static struct operand input(const struct bound_step *bound, enum attention_input which)
{
    return operand_of(bound->step->in[which], bound->in[which]);
}

static struct cache cache_of(struct operand codes)
{
    return (struct cache){.codes = codes,
                          .width = codes.dtype == U8 ? 2 * codes.width : codes.width};
}

static int32_t page_number(const struct job *job, int64_t batch, int64_t index)
{
    return *(const int32_t *)(job->pages.data + batch * job->pages.batch +
                              index * job->pages.element);
}

static bool check_pages(const struct job *job, const struct bound_step *bound)
{
    int64_t pages = bound->step->in[ATTENTION_KEY]->shape[0];
    for (int64_t batch = 0; batch < job->attributes->count; batch++) {
        int64_t used = ceil_div(job->attributes->sequences[batch].key_length, job->page_keys);
        for (int64_t index = 0; index < used; index++) {
            int32_t page = page_number(job, batch, index);
            if (page >= 0 && page < pages)
                continue;
            fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "%s[%ld, %ld] is %d, but the cache has %ld blocks",
                      bound->step->in[ATTENTION_PAGES]->name, batch, index, page, pages);
            return false;
        }
    }
    return true;
}

/* Where sequences end if they are padded on the left, and otherwise -1. */
static int64_t padded_end(const struct bound_step *bound, enum attention_input padding,
                          enum attention_input padded)
{
    if (!bound->in[padding])
        return -1;
    const struct attention_attributes *attributes = bound->step->attributes;
    int64_t longest = 0;
    for (const struct attention_sequence *s = attributes->sequences;
         s < attributes->sequences + attributes->count; s++)
        longest = max_i64(longest, padded == ATTENTION_KEY ? s->key_length : s->query_length);

    int64_t size = *(const int64_t *)bound->in[padding];
    int64_t extent = bound->step->in[padded]->shape[2];
    if (size >= 0 && size <= extent - longest)
        return extent - size;
    fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "%s is %ld, but %ld positions with a sequence of %ld leave room for 0 to %ld",
              bound->step->in[padding]->name, size, extent, longest, extent - longest);
    return -1;
}

bool start_job(struct job *job, const struct bound_step *bound)
{
    const struct step *step = bound->step;
    *job = (struct job){
        .attributes = step->attributes,
        .query = input(bound, ATTENTION_QUERY),
        .bias = input(bound, ATTENTION_BIAS),
        .mask = input(bound, ATTENTION_MASK),
        .kept = input(bound, ATTENTION_KEPT),
        .sink = input(bound, ATTENTION_SINK),
        .keys = cache_of(input(bound, ATTENTION_KEY)),
        .values = cache_of(input(bound, ATTENTION_VALUE)),
        .key_heads = step->in[ATTENTION_KEY]->shape[1],
        .group = step->in[ATTENTION_QUERY]->shape[1] / step->in[ATTENTION_KEY]->shape[1],
        .page_keys = step->in[ATTENTION_KEY]->shape[2],
        .query_end = -1,
        .key_end = -1,
    };
    if (step->op == ATTENTION_BACKWARD)
        return true;

    job->pages = input(bound, ATTENTION_PAGES);
    job->keys.tail = input(bound, ATTENTION_KEY_TAIL);
    job->keys.width += job->keys.tail.width;
    job->keys.scale = input(bound, ATTENTION_KEY_SCALE);
    job->keys.offset = input(bound, ATTENTION_KEY_OFFSET);
    job->keys.scales_paged = job->attributes->key_scales_paged;
    job->values.scale = input(bound, ATTENTION_VALUE_SCALE);
    job->values.offset = input(bound, ATTENTION_VALUE_OFFSET);
    job->values.scales_paged = job->attributes->value_scales_paged;
    job->query_end = padded_end(bound, ATTENTION_QUERY_PADDING, ATTENTION_QUERY);
    job->key_end = padded_end(bound, ATTENTION_KEY_PADDING, ATTENTION_KEY);
    return !bound->fault->status && (!job->pages.data || check_pages(job, bound));
}

static int32_t clamped(int64_t key, int64_t length)
{
    return (int32_t)max_i64(0, min_i64(key, length));
}

void find_rows(struct rows *rows, const struct job *job, int64_t batch, int64_t key_head,
               int64_t first, int64_t most)
{
    struct attention_sequence s = job->attributes->sequences[batch];
    if (job->query_end >= 0)
        s.query_start = job->query_end - s.query_length;
    if (job->key_end >= 0)
        s.key_start = job->key_end - s.key_length;
    rows->sequence = s;
    rows->batch = batch;
    rows->key_head = key_head;
    int count = rows->count = clamped(s.query_length * job->group - first, most);

    int64_t position = first / job->group;
    int64_t member = first % job->group;
    int64_t padded_count = min_i64(ceil_div(count, PANEL) * PANEL, most);
    for (int row = 0; row < padded_count; row++) {
        rows->position[row] = (int32_t)position;
        rows->head[row] = (int32_t)(key_head * job->group + member);
        rows->first_key[row] = clamped(position + s.lowest, s.key_length);
        rows->end_key[row] = clamped(max_i64(position + s.highest + 1, s.prefix), s.key_length);
        if (row + 1 < count && ++member == job->group) {
            member = 0;
            position++;
        }
    }
}

struct place place_of(const struct job *job, const struct rows *rows, int64_t key)
{
    if (!job->pages.data)
        return (struct place){rows->batch, rows->sequence.key_start + key, INT32_MAX};
    int64_t slot = key % job->page_keys;
    return (struct place){page_number(job, rows->batch, key / job->page_keys), slot,
                          job->page_keys - slot};
}

/* ---- To fp32 ---- */

enum { ROWS_AHEAD = 8 };

/* Meanwhile it fetches the row that lies `ahead` bytes on. */
INLINE void widen_row_of(enum dtype dtype, float *to, const char *from, int64_t width, float factor,
                         int64_t ahead)
{
    int64_t at = 0;
    for (; at + PANEL <= width; at += PANEL) {
        __builtin_prefetch(from + ahead + at * dtype_size(dtype));
        vstore(F32, to, at, vload(dtype, from, at) * factor);
        vstore(F32, to, at + VL, vload(dtype, from, at + VL) * factor);
    }
    if (at == width)
        return;
    struct block rest = load_some(dtype, from, at, (int)(width - at));
    rest = dtype == BF16 ? zip_block(rest) : rest;
    store_panel(to + at, block_mul(rest, block_of(factor)));
}

static void widen_codes(float *restrict to, const int8_t *restrict from, int64_t bytes, bool pairs)
{
    if (pairs) {
        for (int64_t at = 0; at < bytes; at++) {
            to[2 * at] = (float)(((from[at] & 15) ^ 8) - 8);
            to[2 * at + 1] = (float)(from[at] >> 4);
        }
    } else {
        for (int64_t at = 0; at < bytes; at++)
            to[at] = (float)from[at];
    }
    store_panel(to + (pairs ? 2 * bytes : bytes), block_of(0));
}

INLINE void widen_row(float *to, const char *from, enum dtype dtype, int64_t width, float factor,
                      int64_t ahead)
{
    switch (dtype) {
    case F16: widen_row_of(F16, to, from, width, factor, ahead); break;
    case BF16: widen_row_of(BF16, to, from, width, factor, ahead); break;
    default: widen_row_of(F32, to, from, width, factor, ahead); break;
    }
}

void load_row(float *to, const char *from, enum dtype dtype, int64_t width)
{
    widen_row(to, from, dtype, width, 1, 0);
}

void load_rows(float *to, const struct operand *o, const struct rows *rows, struct range some,
               int64_t padded_count, float factor)
{
    const struct operand own = *o;
    int64_t stride = stride_for(own.width);
    for (int64_t row = some.first; row < some.end; row++, to += stride)
        widen_row(to, row_in(&own, rows, row), own.dtype, own.width, factor,
                  ROWS_AHEAD * own.position);
    for (int64_t at = 0; at < (padded_count - range_length(some)) * stride; at += PANEL)
        store_panel(to + at, block_of(0));
}

INLINE void widen_keys_of(enum dtype dtype, float *to, int64_t to_stride, const char *from,
                          int64_t stride, int64_t width, int64_t count)
{
    for (; count > 0; count--, to += to_stride, from += stride)
        widen_row_of(dtype, to, from, width, 1, ROWS_AHEAD * stride);
}

static void widen_keys(float *to, int64_t stride, const struct operand *o, const struct rows *rows,
                       struct place place)
{
    const char *from = key_in(o, rows, place);
    switch (o->dtype) {
    case F32: widen_keys_of(F32, to, stride, from, o->position, o->width, place.run); break;
    case F16: widen_keys_of(F16, to, stride, from, o->position, o->width, place.run); break;
    case BF16: widen_keys_of(BF16, to, stride, from, o->position, o->width, place.run); break;
    default:
        for (int64_t key = 0; key < place.run; key++)
            widen_codes(to + key * stride, (const int8_t *)from + key * o->position, o->width,
                        o->dtype == U8);
    }
}

/* Scales and offsets are dense along the head, or else the same all along it. */
static void decode_keys(float *to, const struct cache *cache, const struct rows *rows,
                        struct place place)
{
    int64_t width = cache->width - cache->tail.width;
    for (; place.run > 0; place.run--, place.slot++, to += stride_for(cache->width)) {
        float *restrict row = to;
        const float *scale = (const float *)key_in(&cache->scale, rows, place);
        const float *offset =
            cache->offset.data ? (const float *)key_in(&cache->offset, rows, place) : NULL;
        if (cache->scale.element == 0) {
            float shift = offset ? *offset : 0;
            for (int64_t at = 0; at < width; at++)
                row[at] = (row[at] + shift) * *scale;
        } else {
            for (int64_t at = 0; at < width; at++)
                row[at] = (row[at] + (offset ? offset[at] : 0)) * scale[at];
        }
    }
}

void load_keys(float *to, const struct job *job, const struct cache *cache, const struct rows *rows,
               struct range keys)
{
    int64_t stride = stride_for(cache->width);
    while (keys.first < keys.end) {
        struct place place = place_of(job, rows, keys.first);
        place.run = min_i64(place.run, range_length(keys));
        widen_keys(to, stride, &cache->codes, rows, place);
        if (cache->scale.data) {
            struct place unpaged = {rows->batch, rows->sequence.key_start + keys.first, place.run};
            decode_keys(to, cache, rows, cache->scales_paged ? place : unpaged);
        }
        if (cache->tail.data) {
            widen_keys(to + cache->width - cache->tail.width, stride, &cache->tail, rows, place);
            for (int64_t key = 0; key < place.run; key++)
                store_panel(to + key * stride + cache->width, block_of(0));
        }
        to += place.run * stride;
        keys.first += place.run;
    }
}

/* ---- From fp32 ---- */

INLINE struct block scaled_for(enum dtype dtype, const float *from, float factor)
{
    struct block x = block_mul(load_panel(from), block_of(factor));
    return dtype == BF16 ? unzip_block(x) : x;
}

INLINE void store_row_of(enum dtype dtype, char *to, const float *from, int64_t width, float factor)
{
    int64_t at = 0;
    for (; at + PANEL <= width; at += PANEL)
        store_block(dtype, to, at, scaled_for(dtype, from + at, factor), false);
    if (at < width)
        store_some(dtype, to, at, (int)(width - at), scaled_for(dtype, from + at, factor), false);
}

void store_row(char *to, enum dtype dtype, const float *from, int64_t width, float factor)
{
    switch (dtype) {
    case F16: store_row_of(F16, to, from, width, factor); break;
    case BF16: store_row_of(BF16, to, from, width, factor); break;
    default: store_row_of(F32, to, from, width, factor); break;
    }
}

/* ---- Transposition ---- */

/* Four rows of one vector each, from four columns of VL rows. */
INLINE void transpose_strip(float *to, int64_t to_stride, const float *from, int64_t from_stride)
{
    vi8 quads[4];
    UNROLL
    for (int i = 0; i < 4; i++)
        quads[i] = vload_quads((const char *)(from + i * from_stride), 16 * from_stride);
    UNROLL
    for (int i = 0; i < 4; i++) {
        vi8 upper = vzip(4, i / 2, quads[0], quads[1]);
        vi8 lower = vzip(4, i / 2, quads[2], quads[3]);
        vstore_bytes(to + i * to_stride, vzip(8, i % 2, upper, lower));
    }
}

void rows_to_panels(float *to, const float *from, int64_t width)
{
    int64_t stride = stride_for(width);
    for (int64_t at = 0; at < width; at += 4) {
        transpose_strip(to + at * PANEL, PANEL, from + at, stride);
        transpose_strip(to + at * PANEL + VL, PANEL, from + VL * stride + at, stride);
    }
}

void panels_to_rows(float *to, const float *from, int64_t width)
{
    int64_t stride = stride_for(width);
    for (int64_t at = 0; at < width; at += VL)
        for (int64_t row = 0; row < PANEL; row += 4)
            transpose_strip(to + row * stride + at, stride, from + at * PANEL + row, PANEL);
}
