#include "ops/reduce/statistics.h"

#include <math.h>

/* ---- Variance ---- */

/* Deviations are summed in fp64. That leaves so many digits to spare for a narrower dtype that any
 * element of the slice is near enough to its mean, and one pass will do. */
static const view *plan_centre(struct plan *p, const view *in, dim_set dims)
{
    if (in->dtype == F64) {
        const view *mean = plan_reduced_temp(p, F64, in, dims);
        plan_reduce(p, REDUCE_MEAN, mean, in, dims);
        return mean;
    }
    for (int dim = 0; dim < in->rank; dim++)
        if (dims & one_dim(dim))
            in = plan_slice(p, in, dim, 0, 1, 1);
    return in;
}

static void plan_real_spread(struct plan *p, enum reduce_op op, const view *in, dim_set dims,
                             double divisor, const view *out, const view *mean)
{
    const view *centre = plan_centre(p, in, dims);
    plan_reduction(p, &(struct reduction){op, in, dims, in->dtype, divisor, centre, out, mean});
}

static void plan_complex_spread(struct plan *p, enum reduce_op op, const view *in, dim_set dims,
                                double divisor, const view *out, const view *mean)
{
    const view *variances[2];
    for (int part = 0; part < 2; part++) {
        variances[part] = plan_temp_like(p, F64, out);
        plan_real_spread(p, REDUCE_VAR, plan_complex_part(p, in, part), dims, divisor,
                         variances[part], mean ? plan_complex_part(p, mean, part) : NULL);
    }
    const view *sum = op == REDUCE_STD ? variances[0] : out;
    plan_map_step(p, MAP_ADD, F64, sum, VIEWS(variances[0], variances[1]));
    if (op == REDUCE_STD)
        plan_map_step(p, MAP_SQRT, F64, out, VIEWS(sum));
}

void plan_spread(struct plan *p, enum reduce_op op, const view *self, const int_list *dims,
                 int64_t correction, bool keep, const view *out, const view *mean)
{
    dim_set reduced = expect_dims(p, dims, self);
    expect_dtype_in(p, self, INEXACT);
    expect_dtype_in(p, out, ALL_FLOATS);
    expect_dtype_in(p, mean, dtype_in(self->dtype, COMPLEX) ? COMPLEX : ALL_FLOATS);
    expect_reduced_shape(p, out, self, reduced, keep);
    expect_reduced_shape(p, mean, self, reduced, keep);

    double divisor = fmax((double)slice_length(self, reduced) - (double)correction, 0);
    if (dtype_in(self->dtype, COMPLEX))
        plan_complex_spread(p, op, self, reduced, divisor, out, mean);
    else
        plan_real_spread(p, op, self, reduced, divisor, out, mean);
}

/* ---- The logarithm of a sum of exponentials ---- */

static void plan_complex_log_sum_exp(struct plan *p, const view *self, dim_set dims,
                                     const view *out)
{
    enum dtype dtype = dtype_promote(self->dtype, out->dtype);
    const view *peak = plan_reduced_temp(p, dtype_real_part(dtype), self, dims);
    const view *zero = plan_real(p, 0);
    plan_reduce(p, REDUCE_MAX, peak, plan_complex_part(p, self, 0), dims);
    plan_map_step(p, MAP_NAN_TO_NUM, peak->dtype, peak, VIEWS(peak, zero, zero, zero));

    const view *terms = plan_temp_like(p, dtype, self);
    const view *sum = plan_temp_like(p, dtype, peak);
    plan_map_step(p, MAP_SUB, dtype, terms, VIEWS(self, peak));
    plan_map_step(p, MAP_EXP, dtype, terms, VIEWS(terms));
    plan_reduce(p, REDUCE_SUM, sum, terms, dims);
    plan_map_step(p, MAP_LOG, dtype, sum, VIEWS(sum));
    plan_map_step(p, MAP_ADD, dtype, plan_keep_dims(p, out, self, dims), VIEWS(sum, peak));
}

void plan_log_sum_exp(struct plan *p, const view *self, const int_list *dims, bool keep,
                      const view *out)
{
    bool is_complex = dtype_in(self->dtype, COMPLEX);
    dim_set reduced = expect_dims(p, dims, self);
    expect_dtype_in(p, self, STANDARD);
    expect_dtype_in(p, out, is_complex ? COMPLEX : ALL_FLOATS);
    if (!expect_reduced_shape(p, out, self, reduced, keep))
        return;
    if (is_complex && view_count(self) > 0) {
        plan_complex_log_sum_exp(p, self, reduced, out);
        return;
    }

    enum dtype dtype = dtype_in(self->dtype, ALL_FLOATS) ? self->dtype : F32;
    dtype = out->dtype == F64 ? F64 : dtype;
    const view *peak = plan_reduced_temp(p, dtype == F64 ? F64 : F32, self, reduced);
    plan_reduction(p, &(struct reduction){REDUCE_MAX, self, reduced, dtype, .out = peak});
    plan_reduction(p, &(struct reduction){REDUCE_LOG_SUM_EXP, self, reduced, dtype, .centre = peak,
                                          .out = out});
}

/* ---- Medians ---- */

enum { HAS_MEDIAN = ORDERED & ~SET(BOOL) };

static void plan_medians_of_rows(struct plan *p, enum median_op op, const view *rows,
                                 const view *values, const view *indices)
{
    struct step step = {ENGINE_MEDIAN, (int)op, .in = {plan_dense(p, rows)},
                        .out = {plan_dense_for(p, values), plan_dense_for(p, indices)}};
    plan_step(p, &step, 0);
    plan_copy(p, values, step.out[0]);
    plan_copy(p, indices, step.out[1]);
}

void plan_median(struct plan *p, enum median_op op, const view *self, const view *out)
{
    expect_dtype_in(p, self, HAS_MEDIAN);
    expect_same_dtype(p, out, self);
    expect_one_element(p, out);
    if (view_count(self) == 0)
        plan_fill(p, out, NAN);
    else
        plan_medians_of_rows(p, op, self, out, NULL);
}

void plan_median_dim(struct plan *p, enum median_op op, const view *self, int64_t dim, bool keep,
                     const view *values, const view *indices)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_dtype_in(p, self, HAS_MEDIAN);
    expect_filled_slices(p, self, one_dim(along));
    expect_same_dtype(p, values, self);
    expect_positions(p, indices, slice_length(self, one_dim(along)));
    expect_reduced_shape(p, values, self, one_dim(along), keep);
    if (!expect_reduced_shape(p, indices, self, one_dim(along), keep))
        return;
    const view *rows = self->rank > 0 ? plan_move_dim(p, self, along, self->rank - 1) : self;
    plan_medians_of_rows(p, op, rows, values, indices);
}
