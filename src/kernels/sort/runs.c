/* Runs of equal rows. */
#include "kernels/sort/words.h"

struct runs {
    const char *rows;
    const int64_t *order; /* or null */
    int64_t length, width, room;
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

/* Returns the number of runs, or one more than there is room for. Nothing here branches on whether
 * a run begins, which would be hard to predict. */
INLINE int64_t find_runs(struct runs it, int size, int64_t width)
{
    int64_t run = -1;
    int64_t first = 0;
    int64_t length = 0;
    for (int64_t i = 0, previous = 0; i < it.length; i++) {
        int64_t row = it.order ? it.order[i] : i;
        int64_t begins = (i == 0) | rows_differ(&it, previous, row, size, width);
        run += begins;
        if (run == it.room)
            break;
        first += (row - first) & -begins;
        length = (length & (begins - 1)) + 1;
        it.firsts[run] = first;
        if (it.lengths)
            it.lengths[run * it.lengths_stride] = length;
        if (it.run_of_row)
            it.run_of_row[row] = run;
        previous = row;
    }
    return run + 1;
}

INLINE int64_t find_runs_of(const struct runs *it, int size)
{
    return it->width == 1 ? find_runs(*it, size, 1) : find_runs(*it, size, it->width);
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
                      .room = view_count(step->out[RUN_FIRSTS]),
                      .magnitude_bits = dtype_in(in->dtype, ALL_FLOATS)
                                            ? (1ULL << (dtype_bits(in->dtype) - 1)) - 1
                                            : UINT64_MAX,
                      .infinity = infinity_of(in->dtype),
                      .firsts = (int64_t *)bound->out[RUN_FIRSTS],
                      .run_of_row = (int64_t *)bound->out[RUN_OF_ROW],
                      .lengths = (int64_t *)bound->out[RUN_LENGTHS],
                      .lengths_stride =
                          step->out[RUN_LENGTHS] ? step->out[RUN_LENGTHS]->strides[0] : 0};

    int64_t count;
    switch (dtype_size(in->dtype)) {
    case 1: count = find_runs_of(&it, 1); break;
    case 2: count = find_runs_of(&it, 2); break;
    case 4: count = find_runs_of(&it, 4); break;
    default: count = find_runs_of(&it, 8); break;
    }
    *(int64_t *)bound->out[RUN_COUNT] = count;
    if (count > it.room)
        fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s has more distinct entries than the %ld that %s has room for", in->name,
                  it.room, step->out[RUN_FIRSTS]->name);
}
