/* Decompositions, one matrix after another. */
#include <complex.h>

#include "base/lapack.h"
#include "kernels/linalg/kernels.h"

struct problem {
    const struct lapack *lapack;
    const struct step *step;
    int parts; /* the doubles in an element */
    int m, n;
    double *a;
    double *results[3];
    double *work, *tau;
    int work_length;
    int *integers;
};

/* Each returns null, or what is wrong with the matrix. */
typedef const char *decomposition(const struct problem *p);

static double *element(const struct problem *p, double *matrix, int64_t rows, int64_t row,
                       int64_t column)
{
    return matrix + (column * rows + row) * p->parts;
}

static size_t bytes_of(const struct problem *p, int64_t elements)
{
    return (size_t)(elements * p->parts) * sizeof(double);
}

static const char *invert(const struct problem *p)
{
    int info = 0;
    memset(p->results[0], 0, bytes_of(p, (int64_t)p->n * p->n));
    for (int i = 0; i < p->n; i++)
        *element(p, p->results[0], p->n, i, i) = 1;
    p->lapack->gesv(&p->n, &p->n, p->a, &p->n, p->integers, p->results[0], &p->n, &info);
    return info ? "is singular" : NULL;
}

static const char *find_determinant(const struct problem *p)
{
    int info = 0;
    p->lapack->getrf(&p->n, &p->n, p->a, &p->n, p->integers, &info);
    double complex sign = 1;
    double logarithm = 0;
    for (int i = 0; i < p->n; i++) {
        double complex pivot = 0;
        memcpy(&pivot, element(p, p->a, p->n, i, i), bytes_of(p, 1));
        logarithm += log(cabs(pivot));
        sign *= p->parts == 1 ? copysign(1, creal(pivot)) : pivot / cabs(pivot);
        sign = p->integers[i] == i + 1 ? sign : -sign;
    }
    sign = info ? 0 : sign;
    memcpy(p->results[0], &sign, bytes_of(p, 1));
    *p->results[1] = logarithm;
    return NULL;
}

static const char *factor_cholesky(const struct problem *p)
{
    bool upper = ((const struct linalg_attributes *)p->step->attributes)->upper;
    int info = 0;
    p->lapack->potrf(upper ? "U" : "L", &p->n, p->a, &p->n, &info, 1);
    for (int column = 0; column < p->n; column++)
        memset(element(p, p->a, p->n, upper ? column + 1 : 0, column), 0,
               bytes_of(p, upper ? p->n - column - 1 : column));
    return info ? "is not positive definite" : NULL;
}

static const char *factor_qr(const struct problem *p)
{
    const view *r = p->step->out[2];
    int rows = (int)r->shape[r->rank - 1];
    int k = (int)min_i64(p->m, p->n);
    int info = 0;
    p->lapack->geqrf(&p->m, &p->n, p->a, &p->m, p->tau, p->work, &p->work_length, &info);
    memset(p->results[0], 0, bytes_of(p, (int64_t)rows * p->n));
    for (int column = 0; column < p->n; column++)
        memcpy(element(p, p->results[0], rows, 0, column), element(p, p->a, p->m, 0, column),
               bytes_of(p, min_i64(column + 1, rows)));
    if (p->results[1]) {
        memcpy(p->results[1], p->a, bytes_of(p, (int64_t)p->m * k));
        p->lapack->orgqr(&p->m, &rows, &k, p->results[1], &p->m, p->tau, p->work, &p->work_length,
                         &info);
    }
    return NULL;
}

static const char *factor_svd(const struct problem *p)
{
    /* LAPACK may end the process over such a matrix. */
    for (int64_t i = 0; i < (int64_t)p->m * p->n; i++)
        if (!isfinite(p->a[i]))
            return "has a value that is not finite";

    const view *u = p->step->out[3];
    const view *transpose = p->step->out[4];
    int rows = transpose ? (int)transpose->shape[transpose->rank - 1] : 1;
    const char *job = "N";
    if (u)
        job = u->shape[u->rank - 2] == p->m && rows == p->n ? "A" : "S";
    int info = 0;
    p->lapack->gesdd(job, &p->m, &p->n, p->a, &p->m, p->results[0], p->results[1], &p->m,
                     p->results[2], &rows, p->work, &p->work_length, p->integers, &info, 1);
    return info ? "made the SVD fail to converge" : NULL;
}

static double *part_of(const struct bound_step *bound, int slot, int64_t index, int64_t count)
{
    const view *v = bound->step->out[slot];
    return v ? (double *)(bound->out[slot] + index * (view_count(v) / count) * dtype_size(v->dtype))
             : NULL;
}

void decompose(const struct bound_step *bound)
{
    static decomposition *const decompositions[] = {
        [LINALG_INVERSE] = invert,           [LINALG_SLOGDET] = find_determinant,
        [LINALG_CHOLESKY] = factor_cholesky, [LINALG_QR] = factor_qr,
        [LINALG_SVD] = factor_svd,
    };
    const view *a = bound->step->out[0];
    enum linalg_op op = (enum linalg_op)bound->step->op;
    struct problem p = {.lapack = lapack_for(a->dtype == C128),
                        .step = bound->step,
                        .parts = a->dtype == C128 ? 2 : 1,
                        .m = (int)a->shape[a->rank - 1],
                        .n = (int)a->shape[a->rank - 2],
                        .work = (double *)bound->out[1]};
    p.work_length = (int)lapack_work_length(op, p.m, p.n);
    p.tau = p.work + (int64_t)p.work_length * p.parts;
    p.integers = (int *)(p.tau + min_i64(p.m, p.n) * p.parts);

    int64_t count = shape_count(a->shape, a->rank - 2);
    lapack_lock();
    for (int64_t index = 0; index < count && !bound->fault->status; index++) {
        p.a = part_of(bound, 0, index, count);
        for (int i = 0; i < 3; i++)
            p.results[i] = part_of(bound, 2 + i, index, count);
        const char *flaw = decompositions[op](&p);
        if (flaw)
            fault_set(bound->fault, ACL_ERROR_RT_AICPU_EXCEPTION, "matrix %ld of the input %s",
                      index, flaw);
    }
    lapack_unlock();
}
