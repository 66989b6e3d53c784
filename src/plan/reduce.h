/* Reductions: checks of their dimensions and results, and steps for the reduce engine. */
#pragma once

#include "plan/views.h"
#include "steps/reduce.h"

/* The dtypes whose elements PyTorch can rank. */
enum { ORDERED = ALL_FLOATS | SIGNED_INTS | SET(U8) | SET(BOOL) };

static inline dim_set one_dim(int dim) { return 1U << dim; }
static inline dim_set all_dims(const view *v) { return one_dim(v->rank) - 1; }

/* The number of elements that are reduced to each result. */
int64_t slice_length(const view *v, dim_set dims);

/* ---- Checks ---- */

/* A null or empty list means all dimensions. */
dim_set expect_dims(struct plan *p, const int_list *dims, const view *v);
/* `out` has the shape of `in` without the dimensions, or with an extent of 1 if they are kept. */
bool expect_reduced_shape(struct plan *p, const view *out, const view *in, dim_set dims, bool keep);
bool expect_one_element(struct plan *p, const view *v);
/* For reductions that have no value for an empty slice. */
bool expect_filled_slices(struct plan *p, const view *v, dim_set dims);
/* An output of int32 or int64 that can hold every position in a slice of that length. */
bool expect_positions(struct plan *p, const view *out, int64_t length);

/* ---- Steps ---- */

/* The outputs and the centre have one element for each slice, in the slices' order; extents of 1
 * in their shapes do not matter. Any strides and standard dtypes will do. */
struct reduction {
    enum reduce_op op;
    const view *in;
    dim_set dims;
    enum dtype dtype; /* `in` is converted to it; halves are then summed in fp32 or better */
    double parameter;
    const view *centre;
    const view *out, *second_out;
};

/* An empty slice gives what PyTorch gives, where that has an answer. */
void plan_reduction(struct plan *p, const struct reduction *reduction);
/* The common case: one output, and elements in their own dtype. */
void plan_reduce(struct plan *p, enum reduce_op op, const view *out, const view *in, dim_set dims);
/* Sums over the dimensions along which `out` broadcasts to `in`, as a gradient needs. */
void plan_sum_to(struct plan *p, const view *out, const view *in);
/* Engines compute halves in fp32, so an input that is to be rounded to one needs a copy. */
const view *plan_rounded_to(struct plan *p, const view *in, enum dtype dtype);
/* A temporary for the results, with the rank of `in`. */
const view *plan_reduced_temp(struct plan *p, enum dtype dtype, const view *in, dim_set dims);
/* The view of results with the rank of `in`. Null gives null. */
const view *plan_keep_dims(struct plan *p, const view *results, const view *in, dim_set dims);
