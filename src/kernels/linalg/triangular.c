/* Substitution. It needs no LAPACK, since llama.cpp calls it. */
#include <complex.h>

#include "kernels/linalg/kernels.h"
#include "runtime/pool.h"

/* A tile of equations and right-hand sides stays in registers while the known rows pass by. */
enum { TILE_ROWS = 4, TILE_VECTORS = 3, STRIP = TILE_VECTORS * VBYTES / sizeof(double) };

struct system {
    const struct linalg_attributes *how;
    bool is_complex;
    const void *a;
    void *x;
    int64_t n, columns, strips;
};

/* Some right-hand sides of one matrix. Rows are counted in the order in which they are solved, in
 * which every matrix is a lower one. */
struct strip {
    int64_t n, width;
    bool unit_diagonal;
    int64_t a, x;                   /* the index of the first element */
    int64_t a_row, a_column, x_row; /* strides */
};

static struct strip strip_of(const struct system *s, int64_t chunk)
{
    int64_t first = s->how->upper ? s->n - 1 : 0;
    int64_t step = s->how->upper ? -1 : 1;
    int64_t row = chunk / s->strips * s->n + first;
    int64_t column = chunk % s->strips * STRIP;
    return (struct strip){.n = s->n,
                          .width = min_i64(STRIP, s->columns - column),
                          .unit_diagonal = s->how->unit_diagonal,
                          .a = row * s->n + first,
                          .x = row * s->columns + column,
                          .a_row = step * s->n,
                          .a_column = step,
                          .x_row = step * s->columns};
}

/* ---- Any system, where it lies ---- */

static void subtract_multiple(const struct system *s, int64_t to, int64_t from, int64_t at,
                              int64_t count)
{
    double complex *z = s->x;
    double *x = s->x;
    for (int64_t i = 0; s->is_complex && i < count; i++)
        z[to + i] -= ((const double complex *)s->a)[at] * z[from + i];
    for (int64_t i = 0; !s->is_complex && i < count; i++)
        x[to + i] -= ((const double *)s->a)[at] * x[from + i];
}

static void divide(const struct system *s, int64_t to, int64_t at, int64_t count)
{
    for (int64_t i = 0; s->is_complex && i < count; i++)
        ((double complex *)s->x)[to + i] /= ((const double complex *)s->a)[at];
    for (int64_t i = 0; !s->is_complex && i < count; i++)
        ((double *)s->x)[to + i] /= ((const double *)s->a)[at];
}

static void solve_in_place(void *context, int64_t chunk)
{
    const struct system *s = context;
    struct strip it = strip_of(s, chunk);
    for (int64_t row = 0; row < it.n; row++) {
        int64_t to = it.x + row * it.x_row;
        int64_t coefficients = it.a + row * it.a_row;
        for (int64_t known = 0; known < row; known++)
            subtract_multiple(s, to, it.x + known * it.x_row, coefficients + known * it.a_column,
                              it.width);
        if (!it.unit_diagonal)
            divide(s, to, coefficients + row * it.a_column, it.width);
    }
}

/* ---- A real one, with its strip packed in scratch memory ---- */

typedef vf64 packed_row[TILE_VECTORS];

INLINE void add_term(packed_row sum, double coefficient, const packed_row known)
{
    UNROLL
    for (int v = 0; v < TILE_VECTORS; v++)
        sum[v] = vfma(splat_f64(coefficient), known[v], sum[v]);
}

INLINE void solve_rows(const struct strip *it, const double *a, packed_row *x, int64_t first,
                       int rows)
{
    a += it->a + first * it->a_row;
    packed_row sums[TILE_ROWS] = {0};
    for (int64_t known = 0; known < first; known++, a += it->a_column) {
        UNROLL
        for (int i = 0; i < rows; i++)
            add_term(sums[i], a[i * it->a_row], x[known]);
    }
    UNROLL
    for (int i = 0; i < rows; i++) {
        UNROLL
        for (int known = 0; known < i; known++)
            add_term(sums[i], a[i * it->a_row + known * it->a_column], x[first + known]);
        UNROLL
        for (int v = 0; v < TILE_VECTORS; v++) {
            vf64 rest = x[first + i][v] - sums[i][v];
            x[first + i][v] = it->unit_diagonal ? rest : rest / a[i * (it->a_row + it->a_column)];
        }
    }
}

static void solve_packed(void *context, int64_t chunk)
{
    const struct system *s = context;
    const struct strip it = strip_of(s, chunk);
    double *x = (double *)s->x + it.x;
    packed_row *packed = memset(chunk_scratch(), 0, (size_t)it.n * sizeof *packed);
    for (int64_t row = 0; row < it.n; row++)
        memcpy(packed[row], x + row * it.x_row, (size_t)it.width * sizeof *x);

    int64_t first = 0;
    for (; first + TILE_ROWS <= it.n; first += TILE_ROWS)
        solve_rows(&it, s->a, packed, first, TILE_ROWS);
    for (; first < it.n; first++)
        solve_rows(&it, s->a, packed, first, 1);

    for (int64_t row = 0; row < it.n; row++)
        memcpy(x + row * it.x_row, packed[row], (size_t)it.width * sizeof *x);
}

void solve_triangular(const struct bound_step *bound)
{
    const view *x = bound->step->out[0];
    struct system s = {bound->step->attributes, x->dtype == C128,      bound->in[1],
                       bound->out[0],           x->shape[x->rank - 2], x->shape[x->rank - 1]};
    s.strips = ceil_div(s.columns, STRIP);
    bool packs = !s.is_complex && s.n <= SCRATCH_BYTES / (int64_t)sizeof(packed_row);
    parallel_for(shape_count(x->shape, x->rank - 2) * s.strips,
                 packs ? solve_packed : solve_in_place, &s);
}
