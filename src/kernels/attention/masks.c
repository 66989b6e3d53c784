/* Biases, masks and dropout: which keys a tile needs, and what happens to their scores. */
#include <stdalign.h>

#include "kernels/attention/job.h"

/* Some elements of a row, side by side. */
static void gather(char *to, const char *from, const struct operand *o, int64_t count)
{
    int size = (int)dtype_size(o->dtype);
    if (o->element == size && count * size < VBYTES) {
        copy_few_bytes(to, from, (int)count * size);
        return;
    }
    for (int64_t key = 0; key < count; key++)
        for (int byte = 0; byte < size; byte++)
            to[key * size + byte] = from[key * o->element + byte];
}

/* ---- Surveying ---- */

/* For each byte of a row of a bias or a mask, whether any row has something there. */
struct findings {
    alignas(VBYTES) int8_t shown[MAX_TILE_KEYS * sizeof(float)];
    alignas(VBYTES) int8_t altered[MAX_TILE_KEYS * sizeof(float)];
};

/* The elements from the first byte that is not zero to the last. */
static struct range marked_elements(const int8_t *marks, int64_t bytes, int64_t size)
{
    int64_t first = 0;
    int64_t end = bytes;
    while (first + VBYTES <= end && !vany(vload_bytes(marks + first) != 0))
        first += VBYTES;
    while (first + VBYTES <= end && !vany(vload_bytes(marks + end - VBYTES) != 0))
        end -= VBYTES;
    while (first < end && !marks[first])
        first++;
    while (first < end && !marks[end - 1])
        end--;
    return first < end ? (struct range){first / size, ceil_div(end, size)} : (struct range){0};
}

static vi8 minus_infinities(enum dtype dtype)
{
    if (dtype == F32)
        return (vi8)splat(-INFINITY);
    return (vi8)((uint16_t)(dtype == F16 ? 0xfc00 : 0xff80) + (vu16){0});
}

INLINE vi8 shown_bytes(vi8 x, bool is_mask, vi8 hiding)
{
    return is_mask ? (vi8)(x == 0) : x ^ hiding;
}

/* At least a vector of bytes, so that the last vector can overlap the one before. */
INLINE void examine(struct findings *found, const char *const *starts, int count, int64_t bytes,
                    bool is_mask, vi8 hiding)
{
    for (int64_t next = 0; next < bytes; next += VBYTES) {
        int64_t at = min_i64(next, bytes - VBYTES);
        vi8 shown = {0};
        vi8 altered = {0};
        for (int row = 0; row < count; row++) {
            vi8 x = vload_bytes(starts[row] + at);
            shown |= shown_bytes(x, is_mask, hiding);
            altered |= x;
        }
        vstore_bytes(found->shown + at, shown);
        vstore_bytes(found->altered + at, altered);
    }
}

/* For rows that are strided, or shorter than a vector. */
static void examine_gathered(struct findings *found, const char *const *starts, int count,
                             const struct operand *o, int64_t keys)
{
    int64_t size = dtype_size(o->dtype);
    char gathered[MAX_TILE_KEYS * sizeof(float)] = {0};
    *found = (struct findings){0};
    for (int row = 0; row < count; row++) {
        gather(gathered, starts[row], o, keys);
        for (int64_t at = 0; at < keys * size; at += VBYTES) {
            vi8 x = vload_bytes(gathered + at);
            vi8 shown = shown_bytes(x, size == 1, minus_infinities(o->dtype));
            vstore_bytes(found->shown + at, vload_bytes(found->shown + at) | shown);
            vstore_bytes(found->altered + at, vload_bytes(found->altered + at) | x);
        }
    }
}

static struct range hull(struct range a, struct range b)
{
    if (range_length(a) <= 0 || range_length(b) <= 0)
        return range_length(a) > 0 ? a : b;
    return (struct range){min_i64(a.first, b.first), max_i64(a.end, b.end)};
}

static void narrow_by(struct window *window, const struct operand *o, const struct job *job,
                      const struct rows *rows, struct range some)
{
    int64_t first = window->shown.first;
    int64_t size = dtype_size(o->dtype);
    int64_t bytes = range_length(window->shown) * size;
    if (bytes <= 0)
        return;
    const char *starts[MAX_BLOCK_ROWS];
    int count = 0;
    for (int64_t row = some.first; row < some.end; row++) {
        starts[count] = scores_in(o, job, rows, row) + first * o->element;
        count += count == 0 || starts[count] != starts[count - 1];
    }

    struct findings found;
    if (bytes < VBYTES || o->element != size)
        examine_gathered(&found, starts, count, o, range_length(window->shown));
    else if (size == 1)
        examine(&found, starts, count, bytes, true, (vi8){0});
    else
        examine(&found, starts, count, bytes, false, minus_infinities(o->dtype));
    struct range shown = marked_elements(found.shown, bytes, size);
    struct range altered = marked_elements(found.altered, bytes, size);
    window->shown = (struct range){first + shown.first, first + shown.end};
    window->altered =
        hull(window->altered, (struct range){first + altered.first, first + altered.end});
}

struct window survey(const struct job *job, const struct rows *rows, struct range some,
                     struct range keys)
{
    keys = range_within(keys, keys_of(rows, some));
    struct range before = {keys.first, rows->first_key[some.end - 1]};
    struct range after = {rows->end_key[some.first], keys.end};
    struct window window = {keys, hull(before, after)};
    if (job->mask.data)
        narrow_by(&window, &job->mask, job, rows, some);
    if (job->bias.data)
        narrow_by(&window, &job->bias, job, rows, some);
    window.altered = range_within(window.altered, window.shown);
    return window;
}

/* ---- Altering scores ---- */

static void load_bias(float *to, const struct job *job, const char *from, int64_t count)
{
    const struct operand *bias = &job->bias;
    if (bias->element == dtype_size(bias->dtype)) {
        load_row(to, from, bias->dtype, count);
    } else {
        char gathered[MAX_TILE_KEYS * sizeof(float)] = {0};
        gather(gathered, from, bias, count);
        load_row(to, gathered, bias->dtype, count);
    }
    float scale = job->attributes->bias_scale;
    for (int64_t at = 0; at < count && scale != 1; at += VL) {
        vf32 x = vload(F32, to, at);
        vstore(F32, to, at, vselect(x == -INFINITY, x, x * scale));
    }
}

/* What is added to a row's scores: -inf for a hidden key. Zeros follow, up to a whole panel. */
static void find_addends(float *restrict to, const struct job *job, const struct rows *rows,
                         int64_t row, struct range keys)
{
    int64_t count = range_length(keys);
    const struct operand *bias = &job->bias;
    if (bias->data)
        load_bias(to, job, scores_in(bias, job, rows, row) + keys.first * bias->element, count);
    for (int64_t at = 0; !bias->data && at < count; at += PANEL)
        store_panel(to + at, block_of(0));

    if (job->mask.data) {
        int64_t step = job->mask.element;
        const char *mask = scores_in(&job->mask, job, rows, row) + keys.first * step;
        int64_t at = 0;
        for (; step == 1 && at + VL <= count; at += VL) {
            vi32 shown = (vi32)vextend_bytes(mask + at, sizeof(float)) == 0;
            vstore(F32, to, at, vselect(shown, vload(F32, to, at), splat(-INFINITY)));
        }
        for (; at < count; at++)
            to[at] = mask[at * step] ? -INFINITY : to[at];
    }
}

/* A hidden key stays hidden even if its score is NaN or infinite. */
INLINE vf32 with_addend(vf32 score, vf32 addend)
{
    return vselect(addend == -INFINITY, addend, score + addend);
}

void alter_row(float *scores, const struct job *job, const struct rows *rows, int64_t row,
               struct window window)
{
    struct range keys = window.altered;
    if (range_length(keys) <= 0)
        return;
    scores += keys.first - window.shown.first;
    float addends[MAX_TILE_KEYS];
    find_addends(addends, job, rows, row, keys);
    for (int64_t at = 0; at < range_length(keys); at += VL)
        vstore(F32, scores, at, with_addend(vload(F32, scores, at), vload(F32, addends, at)));
    for (int64_t key = keys.first; key < min_i64(keys.end, rows->first_key[row]); key++)
        scores[key - keys.first] = -INFINITY;
    for (int64_t key = max_i64(keys.first, rows->end_key[row]); key < keys.end; key++)
        scores[key - keys.first] = -INFINITY;
}

static void add_to_panel(float *scores, int64_t stride, const struct job *job,
                         const struct rows *rows, int64_t first_row, struct range keys)
{
    enum { ROOM = PANEL * (MAX_TILE_KEYS + PANEL) };
    alignas(CACHE_LINE) float by_row[ROOM];
    alignas(CACHE_LINE) float by_key[ROOM];
    int64_t count = range_length(keys);
    for (int lane = 0; lane < PANEL; lane++)
        find_addends(by_row + lane * stride_for(count), job, rows, first_row + lane, keys);
    rows_to_panels(by_key, by_row, count);
    for (int64_t key = 0; key < count; key++, scores += stride) {
        struct block x = load_panel(scores);
        struct block addend = load_panel(by_key + key * PANEL);
        store_panel(scores, (struct block){with_addend(x.first, addend.first),
                                           with_addend(x.second, addend.second)});
    }
}

void alter_panel(float *scores, int64_t stride, const struct job *job, const struct rows *rows,
                 int64_t first_row, struct window window)
{
    struct range keys = window.altered;
    if (range_length(keys) <= 0)
        return;
    scores += (keys.first - window.shown.first) * stride;
    if (job->bias.data || job->mask.data)
        add_to_panel(scores, stride, job, rows, first_row, keys);
    if (rows->first_key[first_row + PANEL - 1] <= keys.first &&
        rows->end_key[first_row] >= keys.end)
        return;

    for (int lane = 0; lane < PANEL; lane += VL) {
        vi32 first = (vi32)vload_bytes(rows->first_key + first_row + lane);
        vi32 end = (vi32)vload_bytes(rows->end_key + first_row + lane);
        float *at = scores + lane;
        for (int32_t key = (int32_t)keys.first; key < keys.end; key++, at += stride)
            vstore(F32, at, 0,
                   vselect((first <= key) & (key < end), vload(F32, at, 0), splat(-INFINITY)));
    }
}

/* ---- Dropout ---- */

struct kept_bits kept_bits_of(const struct job *job, const struct rows *rows, int64_t first_row,
                              int64_t first_key)
{
    uint32_t words[PANEL];
    for (int lane = 0; lane < PANEL; lane++) {
        uint64_t bit = (uint64_t)(first_score_of(rows, first_row + lane) + first_key);
        uint64_t bits = 0;
        size_t bytes_left = (size_t)job->kept.width - bit / 8;
        if (bytes_left >= sizeof bits)
            memcpy(&bits, job->kept.data + bit / 8, sizeof bits);
        else
            memcpy(&bits, job->kept.data + bit / 8, bytes_left);
        words[lane] = (uint32_t)(bits >> bit % 8);
    }
    return (struct kept_bits){(vu32)vload_bytes(words), (vu32)vload_bytes(words + VL)};
}
