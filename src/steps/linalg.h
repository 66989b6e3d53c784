/* The linear algebra engine's steps. Every operand is dense. */
#pragma once

#include "steps/step.h"

enum linalg_op {
    /* On LAPACK. Matrices are F64 or C128, and column-major: m rows and n columns have the shape
     * [..., n, m]. out[0], which is in[0], holds them and is destroyed; out[1] is LAPACK's room. */
    LINALG_INVERSE,  /* to out[2] */
    LINALG_SLOGDET,  /* signs to out[2], and logarithms as F64 to out[3] */
    LINALG_CHOLESKY, /* in place, with zeros in the other triangle */
    LINALG_QR,       /* R to out[2], and Q to out[3] if that is present */
    LINALG_SVD, /* of F64: values to out[2]; U and V's transpose to out[3] and [4], if present */
    /* Row-major, F64 or C128: replaces out[0], which is in[0], by the solution for in[1]. */
    LINALG_TRIANGULAR_SOLVE,
    /* F32 or F64. From rows in[0] [..., P, C] to columns in[1] [..., C, R], as out[0] [..., P, R].
     */
    LINALG_DISTANCES,
    LINALG_PAIR_DISTANCES, /* the same, but only those above the diagonal, end to end */
    /* By in[0], given in[1] as rows, their distances in[2] and those's gradient in[3]. */
    LINALG_DISTANCES_GRADIENT,
    LINALG_STFT, /* steps/stft.h describes it */
};

struct linalg_attributes {
    bool upper;
    bool unit_diagonal;
    double order; /* of the norm that measures a distance */
};

/* LAPACK's room, in elements of the matrix's dtype, is three arrays: its own, QR's factors,
 * and integers. */
static inline int64_t lapack_work_length(enum linalg_op op, int64_t m, int64_t n)
{
    int64_t k = min_i64(m, n);
    return (op == LINALG_SVD ? 4 * k * k : 0) + 72 * (m + n);
}

static inline int64_t lapack_room(enum linalg_op op, int64_t m, int64_t n)
{
    return lapack_work_length(op, m, n) + 5 * min_i64(m, n);
}
