/* Two strided views meet if a sum of multiples of their strides, each multiple bounded by its
 * extent, equals the distance between them. Tensor layouts make that search very short. */
#include "plan/overlap.h"

enum { SEARCH_BUDGET = 1 << 16 };

struct term {
    int64_t stride; /* positive */
    int64_t most;   /* the multiple runs from 0 to this */
};

struct equation {
    struct term terms[2 * MAX_RANK + 1]; /* largest stride first */
    int count;
    int64_t target;
    int budget;
};

struct span view_span(const view *v)
{
    int64_t lowest = 0;
    int64_t highest = 0;
    for (int dim = 0; dim < v->rank; dim++) {
        int64_t reach = v->strides[dim] * (v->shape[dim] - 1);
        lowest += min_i64(reach, 0);
        highest += max_i64(reach, 0);
    }
    int bits = dtype_bits(v->dtype);
    return (struct span){v->offset - ceil_div(-lowest * bits, 8),
                         v->offset + ceil_div((highest + 1) * bits, 8)};
}

/* Adds `stride * n`, for n from low to high, to the left side. */
static void add_term(struct equation *e, int64_t stride, int64_t low, int64_t high)
{
    e->target -= stride * (stride > 0 ? low : high);
    struct term term = {abs_i64(stride), high - low};
    if (term.stride == 0 || term.most == 0)
        return;

    int at = 0;
    while (at < e->count && e->terms[at].stride > term.stride)
        at++;
    if (at < e->count && e->terms[at].stride == term.stride) {
        e->terms[at].most += term.most;
        return;
    }
    for (int i = e->count++; i > at; i--)
        e->terms[i] = e->terms[i - 1];
    e->terms[at] = term;
}

static int64_t gcd(int64_t a, int64_t b) { return b ? gcd(b, a % b) : a; }

static bool solvable(struct equation *e, int first, int64_t target)
{
    if (first == e->count)
        return target == 0;

    int64_t reach_of_rest = 0;
    int64_t divisor = e->terms[first].stride;
    for (int i = first + 1; i < e->count; i++) {
        reach_of_rest += e->terms[i].stride * e->terms[i].most;
        divisor = gcd(divisor, e->terms[i].stride);
    }
    if (target < 0 || target % divisor != 0)
        return false;

    struct term term = e->terms[first];
    int64_t least = ceil_div(max_i64(target - reach_of_rest, 0), term.stride);
    for (int64_t n = min_i64(term.most, target / term.stride); n >= least; n--)
        if (--e->budget < 0 || solvable(e, first + 1, target - n * term.stride))
            return true;
    return false;
}

static bool same_elements(const view *a, const view *b)
{
    if (dtype_bits(a->dtype) != dtype_bits(b->dtype))
        return false;
    /* Aligned at the last dimension, as broadcasting aligns them. */
    for (int i = a->rank - 1, j = b->rank - 1; i >= 0 || j >= 0; i--, j--) {
        int64_t extent = i >= 0 ? a->shape[i] : 1;
        if (extent != (j >= 0 ? b->shape[j] : 1) || (extent > 1 && a->strides[i] != b->strides[j]))
            return false;
    }
    return true;
}

enum overlap views_overlap(const view *a, const char *a_address, const view *b,
                           const char *b_address)
{
    struct span a_span = view_span(a);
    struct span b_span = view_span(b);
    int64_t distance = (int64_t)((uintptr_t)b_address - (uintptr_t)a_address);
    if (distance >= a_span.end - b_span.begin || distance <= a_span.begin - b_span.end)
        return OVERLAP_NONE;

    distance += b->offset - a->offset;
    if (distance == 0 && same_elements(a, b))
        return OVERLAP_SAME;

    int64_t a_bits = dtype_bits(a->dtype);
    int64_t b_bits = dtype_bits(b->dtype);
    struct equation e = {.target = distance * 8, .budget = SEARCH_BUDGET};
    for (int dim = 0; dim < a->rank; dim++)
        add_term(&e, a->strides[dim] * a_bits, 0, a->shape[dim] - 1);
    for (int dim = 0; dim < b->rank; dim++)
        add_term(&e, -b->strides[dim] * b_bits, 0, b->shape[dim] - 1);
    /* Where in their elements the two meet, in the largest unit that divides everything. */
    int64_t unit = gcd(gcd(a_bits, b_bits), abs_i64(distance * 8));
    add_term(&e, unit, 1 - b_bits / unit, a_bits / unit - 1);
    return solvable(&e, 0, e.target) ? OVERLAP_PARTIAL : OVERLAP_NONE;
}

bool view_overlaps_itself(const view *v)
{
    if (view_is_dense(v))
        return false;
    /* Two different indices first differ in some dimension, where the second may be the larger. */
    for (int first = 0; first < v->rank; first++) {
        if (v->shape[first] == 1)
            continue;
        struct equation e = {.budget = SEARCH_BUDGET};
        add_term(&e, v->strides[first], 1, v->shape[first] - 1);
        for (int dim = first + 1; dim < v->rank; dim++)
            add_term(&e, v->strides[dim], 1 - v->shape[dim], v->shape[dim] - 1);
        if (solvable(&e, 0, e.target))
            return true;
    }
    return false;
}
