/* Runs of equal rows. One pass marks where they begin, and tells each piece its first run. */
#include "kernels/sort/words.h"
#include "runtime/pool.h"

enum { LEAST_PIECE = 8 * KIB, MOST_PIECES = 64 * KIB };

struct runs {
    const char *rows;
    const int64_t *order; /* or null */
    int64_t length, width, size;
    int64_t piece;
    bool *marks;
    int64_t *before; /* the number of runs that begin before each piece */
    /* Of a float's magnitude. An integer's are all bits, and none. */
    uint64_t magnitude_bits, infinity;
    int64_t *firsts, *run_of_row;
    int64_t *lengths;
    int64_t lengths_stride;
};

INLINE bool rows_differ(const struct runs *it, int64_t a, int64_t b, int size, int64_t width)
{
    bool differ = false;
    for (int64_t i = 0; i < width; i++) {
        uint64_t x = 0;
        uint64_t y = 0;
        memcpy(&x, it->rows + (a * width + i) * size, (size_t)size);
        memcpy(&y, it->rows + (b * width + i) * size, (size_t)size);
        bool both_zero = ((x | y) & it->magnitude_bits) == 0;
        differ |= ((x != y) & !both_zero) | ((x & it->magnitude_bits) > it->infinity);
    }
    return differ;
}

INLINE int64_t row_at(const struct runs *it, int64_t i) { return it->order ? it->order[i] : i; }

INLINE int64_t mark_rows(struct runs it, int64_t begin, int64_t end, int size, int64_t width)
{
    int64_t count = 0;
    for (int64_t i = begin; i < end; i++) {
        bool begins = i == 0 || rows_differ(&it, row_at(&it, i - 1), row_at(&it, i), size, width);
        it.marks[i] = begins;
        count += begins;
    }
    return count;
}

INLINE int64_t mark_rows_of(const struct runs *it, int64_t piece, int size)
{
    int64_t begin = piece * it->piece;
    int64_t end = min_i64(begin + it->piece, it->length);
    return it->width == 1 ? mark_rows(*it, begin, end, size, 1)
                          : mark_rows(*it, begin, end, size, it->width);
}

static void mark_piece(void *context, int64_t piece)
{
    const struct runs *it = context;
    int64_t *count = &it->before[piece + 1];
    switch (it->size) {
    case 1: *count = mark_rows_of(it, piece, 1); break;
    case 2: *count = mark_rows_of(it, piece, 2); break;
    case 4: *count = mark_rows_of(it, piece, 4); break;
    default: *count = mark_rows_of(it, piece, 8); break;
    }
}

static int64_t next_mark(const struct runs *it, int64_t from)
{
    const bool *mark =
        from < it->length ? memchr(it->marks + from, true, (size_t)(it->length - from)) : NULL;
    return mark ? mark - it->marks : it->length;
}

/* The runs that begin in a piece, to their ends. Nothing here branches on a mark, which would be
 * hard to predict. */
static void describe_piece(void *context, int64_t piece)
{
    struct runs it = *(const struct runs *)context;
    if (it.before[piece + 1] == it.before[piece])
        return;
    int64_t run = it.before[piece] - 1;
    int64_t first = 0;
    int64_t length = 0;
    int64_t end = next_mark(&it, (piece + 1) * it.piece);
    for (int64_t i = next_mark(&it, piece * it.piece); i < end; i++) {
        int64_t row = row_at(&it, i);
        int64_t begins = it.marks[i];
        run += begins;
        first += (row - first) & -begins;
        length = (length & (begins - 1)) + 1;
        it.firsts[run] = first;
        if (it.lengths)
            it.lengths[run * it.lengths_stride] = length;
        if (it.run_of_row)
            it.run_of_row[row] = run;
    }
}

static uint64_t infinity_of(enum dtype dtype)
{
    switch (dtype) {
    case F16: return 0x7c00;
    case BF16: return 0x7f80;
    case F32: return 0x7f800000;
    case F64: return 0x7ffULL << 52;
    default: return UINT64_MAX;
    }
}

void sort_runs(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const view *in = step->in[0];
    struct runs it = {.rows = bound->in[0],
                      .order = (const int64_t *)bound->in[1],
                      .length = in->shape[0],
                      .width = in->shape[1],
                      .size = dtype_size(in->dtype),
                      .piece = max_i64(LEAST_PIECE, ceil_div(in->shape[0], MOST_PIECES)),
                      .marks = (bool *)bound->out[RUN_MARKS],
                      .before = step_scratch(),
                      .magnitude_bits = dtype_in(in->dtype, ALL_FLOATS)
                                            ? (1ULL << (dtype_bits(in->dtype) - 1)) - 1
                                            : UINT64_MAX,
                      .infinity = infinity_of(in->dtype),
                      .firsts = (int64_t *)bound->out[RUN_FIRSTS],
                      .run_of_row = (int64_t *)bound->out[RUN_OF_ROW],
                      .lengths = (int64_t *)bound->out[RUN_LENGTHS],
                      .lengths_stride =
                          step->out[RUN_LENGTHS] ? step->out[RUN_LENGTHS]->strides[0] : 0};

    int64_t pieces = ceil_div(it.length, it.piece);
    parallel_for(pieces, mark_piece, &it);
    it.before[0] = 0;
    for (int64_t piece = 0; piece < pieces; piece++)
        it.before[piece + 1] += it.before[piece];

    int64_t room = view_count(step->out[RUN_FIRSTS]);
    *(int64_t *)bound->out[RUN_COUNT] = it.before[pieces];
    if (it.before[pieces] <= room)
        parallel_for(pieces, describe_piece, &it);
    else
        fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s has %ld distinct entries, but %s holds only %ld", in->name, it.before[pieces],
                  step->out[RUN_FIRSTS]->name, room);
}
