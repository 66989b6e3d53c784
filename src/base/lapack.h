/* The system's LAPACK, loaded on demand, since few programs decompose a matrix. */
#pragma once

#include "base/util.h"

/* The routines for F64 or for C128, by their Fortran interface: matrices are column-major, and
 * each character argument's length follows all the others. */
struct lapack {
    void (*getrf)(const int *m, const int *n, void *a, const int *lda, int *pivots, int *info);
    void (*gesv)(const int *n, const int *columns, void *a, const int *lda, int *pivots, void *b,
                 const int *ldb, int *info);
    void (*potrf)(const char *triangle, const int *n, void *a, const int *lda, int *info, size_t);
    void (*geqrf)(const int *m, const int *n, void *a, const int *lda, void *tau, void *work,
                  const int *work_length, int *info);
    void (*orgqr)(const int *m, const int *n, const int *k, void *a, const int *lda,
                  const void *tau, void *work, const int *work_length, int *info);
    /* For F64 alone. */
    void (*gesdd)(const char *job, const int *m, const int *n, void *a, const int *lda, double *s,
                  void *u, const int *ldu, void *vt, const int *ldvt, void *work,
                  const int *work_length, int *integers, int *info, size_t);
};

/* Null if no LAPACK can be loaded. */
const struct lapack *lapack_for(bool is_complex);
/* Some builds cannot be called from two threads at once. */
void lapack_lock(void);
void lapack_unlock(void);
