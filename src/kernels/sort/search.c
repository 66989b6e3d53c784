/* Binary searches, several at a time so that their loads overlap. They probe as PyTorch does, and
 * so agree with it even where a NaN leaves a sequence without an order. */
#include "kernels/sort/words.h"
#include "runtime/pool.h"

enum { TOGETHER = 8, CHUNK_SEARCHES = KIB };

struct searches {
    const char *sequence, *values;
    int64_t length;
    int64_t *out;
};

/* Whether the value belongs after the element at `at`. */
INLINE bool goes_after(enum dtype dtype, bool right, struct searches it, int64_t at, int64_t i)
{
    if (dtype == I64) {
        int64_t element = ((const int64_t *)it.sequence)[at];
        int64_t value = ((const int64_t *)it.values)[i];
        return right ? element <= value : element < value;
    }
    if (dtype == F32) {
        float element = ((const float *)it.sequence)[at];
        float value = ((const float *)it.values)[i];
        return right ? !(element > value) : !(element >= value);
    }
    double element = ((const double *)it.sequence)[at];
    double value = ((const double *)it.values)[i];
    return right ? !(element > value) : !(element >= value);
}

INLINE void search_together(enum dtype dtype, bool right, struct searches it, int64_t first,
                            int count)
{
    int64_t begins[TOGETHER];
    int64_t ends[TOGETHER];
    for (int i = 0; i < count; i++) {
        begins[i] = 0;
        ends[i] = it.length;
    }
    /* No range is empty while even the shortest possible one is not. */
    for (int64_t shortest = it.length; shortest > 0; shortest = (shortest - 1) / 2) {
        UNROLL
        for (int i = 0; i < count; i++) {
            int64_t middle = (begins[i] + ends[i]) >> 1;
            int64_t after = -(int64_t)goes_after(dtype, right, it, middle, first + i);
            begins[i] += (middle + 1 - begins[i]) & after;
            ends[i] = middle + ((ends[i] - middle) & after);
        }
    }
    /* At most one element is left. */
    for (int i = 0; i < count; i++) {
        bool after = goes_after(dtype, right, it, min_i64(begins[i], it.length - 1), first + i);
        it.out[first + i] = begins[i] + (after & (begins[i] < ends[i]));
    }
}

INLINE void search_as(enum dtype dtype, bool right, struct searches it, int64_t begin, int64_t end)
{
    for (; begin + TOGETHER <= end; begin += TOGETHER)
        search_together(dtype, right, it, begin, TOGETHER);
    for (; begin < end; begin++)
        search_together(dtype, right, it, begin, 1);
}

INLINE void search(enum dtype dtype, bool right, struct searches it, int64_t begin, int64_t end)
{
    if (right)
        search_as(dtype, true, it, begin, end);
    else
        search_as(dtype, false, it, begin, end);
}

static void search_chunk(void *context, int64_t chunk)
{
    const struct bound_step *bound = context;
    const view *sequences = bound->step->in[0];
    const view *values = bound->step->in[1];
    bool right = bound->step->op == SORT_SEARCH_RIGHT;
    struct searches it = {NULL, bound->in[1], sequences->shape[1], (int64_t *)bound->out[0]};
    int64_t end = min_i64((chunk + 1) * CHUNK_SEARCHES, view_count(values));
    for (int64_t begin = chunk * CHUNK_SEARCHES, row_end; begin < end; begin = row_end) {
        int64_t row = begin / values->shape[1];
        row_end = min_i64((row + 1) * values->shape[1], end);
        it.sequence = bound->in[0] + row * it.length * dtype_size(values->dtype);
        switch (values->dtype) {
        case F32: search(F32, right, it, begin, row_end); break;
        case F64: search(F64, right, it, begin, row_end); break;
        default: search(I64, right, it, begin, row_end); break;
        }
    }
}

/* The sequences are not empty. */
void sort_search(const struct bound_step *bound)
{
    parallel_for(ceil_div(view_count(bound->step->in[1]), CHUNK_SEARCHES), search_chunk,
                 (void *)bound);
}
