/* Steps of the GEMM engine: out [..., M, N] from A [..., M, K] and B [..., K, N].
 *
 * Operands are aligned at their last dimensions and broadcast. All may have any strides, but codes
 * (int4, and int8 that has a scale in GEMM_F32) need a stride of 1 in one of their last two
 * dimensions, and int4 needs even strides in all others. */
#pragma once

#include "steps/step.h"

enum gemm_op {
    /* out = alpha·A·((B + offset)·scale) + beta·addend. Only GEMM_F32 takes a scale. */
    GEMM_F32,
    GEMM_F64,
    /* out = A·B + addend, modulo 2^64. */
    GEMM_I64,
    /* For int4, int8 and int16, with sums modulo 2^32: out = A·B + addend. With a scale,
     * out = that·scale·row_scale + late_addend, in fp32. */
    GEMM_I32,
};

enum gemm_input {
    GEMM_A,
    GEMM_B,
    GEMM_ADDEND,      /* [..., M, N] */
    GEMM_SCALE,       /* [..., K / scale_depth rounded up, N] */
    GEMM_OFFSET,      /* the same */
    GEMM_ROW_SCALE,   /* [..., M, 1] */
    GEMM_LATE_ADDEND, /* [..., M, N] */
    GEMM_GROUP_LIST,  /* int64, dense */
};

enum gemm_list_type { GEMM_LIST_ENDS, GEMM_LIST_SIZES, GEMM_LIST_INDEXED_SIZES };

/* With a group list, each group is a product of its own over a range of M or of K. Operands of rank
 * 3 have a matrix for each group from `first` on; the step leaves other groups alone. Rows beyond
 * the last group are set to zero. */
struct gemm_groups {
    enum gemm_list_type list_type;
    bool split_depth;
    int64_t first, count;
    int64_t total; /* over all steps */
};

struct gemm_attributes {
    double alpha, beta;
    int64_t scale_depth; /* a multiple of GEMM_SCALE_UNIT, or 0 for all of K */
    struct gemm_groups groups;
};

enum { GEMM_SCALE_UNIT = 32 };
