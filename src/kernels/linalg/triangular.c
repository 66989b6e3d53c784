/* Substitution, a row of the solution at a time. It needs no LAPACK, since llama.cpp calls it. */
#include <complex.h>

#include "kernels/linalg/kernels.h"
#include "runtime/pool.h"

enum { STRIP = 64 }; /* right-hand sides that are solved together */

struct system {
    const struct linalg_attributes *how;
    bool is_complex;
    const void *a;
    void *x;
    int64_t n, columns, strips;
};

/* x[to...] -= a[at] x[from...] */
static void subtract_multiple(const struct system *s, int64_t to, int64_t from, int64_t at,
                              int64_t count)
{
    if (s->is_complex) {
        double complex *x = s->x;
        for (int64_t i = 0; i < count; i++)
            x[to + i] -= ((const double complex *)s->a)[at] * x[from + i];
        return;
    }
    double *x = s->x;
    double factor = ((const double *)s->a)[at];
    INDEPENDENT_ITERATIONS
    for (int64_t i = 0; i < count; i++)
        x[to + i] -= factor * x[from + i];
}

static void divide(const struct system *s, int64_t to, int64_t at, int64_t count)
{
    for (int64_t i = 0; s->is_complex && i < count; i++)
        ((double complex *)s->x)[to + i] /= ((const double complex *)s->a)[at];
    for (int64_t i = 0; !s->is_complex && i < count; i++)
        ((double *)s->x)[to + i] /= ((const double *)s->a)[at];
}

static void solve_strip(void *context, int64_t chunk)
{
    const struct system *s = context;
    int64_t first_row = chunk / s->strips * s->n;
    int64_t column = chunk % s->strips * STRIP;
    int64_t count = min_i64(STRIP, s->columns - column);
    for (int64_t done = 0; done < s->n; done++) {
        int64_t row = s->how->upper ? s->n - 1 - done : done;
        int64_t to = (first_row + row) * s->columns + column;
        int64_t coefficients = (first_row + row) * s->n;
        int64_t begin = s->how->upper ? row + 1 : 0;
        for (int64_t known = begin; known < begin + done; known++)
            subtract_multiple(s, to, to + (known - row) * s->columns, coefficients + known, count);
        if (!s->how->unit_diagonal)
            divide(s, to, coefficients + row, count);
    }
}

void solve_triangular(const struct bound_step *bound)
{
    const view *x = bound->step->out[0];
    struct system s = {bound->step->attributes, x->dtype == C128,      bound->in[1],
                       bound->out[0],           x->shape[x->rank - 2], x->shape[x->rank - 1]};
    s.strips = ceil_div(s.columns, STRIP);
    parallel_for(shape_count(x->shape, x->rank - 2) * s.strips, solve_strip, &s);
}
