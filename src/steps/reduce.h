/* The reduce engine's steps: each element of an output sums up one slice of in[0].
 *
 * The outputs and in[1] have the rank of in[0], with an extent of 1 in the dimensions that are
 * reduced. Each may have any strides and any standard dtype. in[0] is not empty. */
#pragma once

#include "steps/step.h"

/* Bit d stands for dimension d. */
typedef unsigned dim_set;

enum reduce_op {
    REDUCE_SUM,    /* of any dtype but bool */
    REDUCE_NANSUM, /* of floats */
    REDUCE_MEAN,   /* of floats and complex numbers */
    REDUCE_PROD,   /* of any dtype but bool */
    /* Of real dtypes, U64 excepted. A NaN wins. On BOOL, these are `any` and `all`. */
    REDUCE_MAX,
    REDUCE_MIN,
    REDUCE_MIN_MAX, /* to out[0] and out[1] */
    /* Along one dimension: the value, and in out[1] its first position. Either may be absent. */
    REDUCE_ARGMAX,
    REDUCE_ARGMIN,
    /* The rest are of floats. */
    REDUCE_NORM, /* the parameter is the order */
    /* The parameter is the divisor, and in[1] is near the mean, which goes to out[1] if present. */
    REDUCE_VAR,
    REDUCE_STD,
    REDUCE_LOG_SUM_EXP, /* in[1] is the maximum */
};

/* An output that lets threads share a slice: dense, with a row of bytes for each part of it. */
enum { REDUCE_SCRATCH = 2 };

struct reduce_attributes {
    dim_set dims;
    enum dtype dtype; /* the elements' own, or one to which they are converted first */
    double parameter;
};

/* Results of blocks are gathered in a wide type. */
static inline enum dtype reduce_total_dtype(enum dtype dtype)
{
    if (dtype_in(dtype, COMPLEX))
        return C128;
    return dtype_in(dtype, ALL_FLOATS) ? F64 : I64;
}

static inline int reduce_totals_per_slice(enum reduce_op op)
{
    bool has_two = op == REDUCE_MIN_MAX || op == REDUCE_ARGMAX || op == REDUCE_ARGMIN ||
                   op == REDUCE_VAR || op == REDUCE_STD;
    return has_two ? 2 : 1;
}
