#include "ops/norm/vector_norm.h"

#include <math.h>

#include "plan/reduce.h"

static void plan_norms(struct plan *p, const view *out, const view *in, dim_set dims, double order)
{
    if (dtype_in(in->dtype, COMPLEX)) {
        enum dtype dtype = out->dtype == F64 ? C128 : in->dtype;
        const view *magnitudes = plan_temp_like(p, dtype_real_part(dtype), in);
        plan_map_step(p, MAP_ABS, dtype, magnitudes, VIEWS(in));
        in = magnitudes;
    }
    /* The norm of one element is its magnitude, even if its power is out of range. */
    if (slice_length(in, dims) == 1 && order != 0)
        order = 1;
    enum dtype dtype = out->dtype == F64 ? F64 : in->dtype;
    plan_reduction(p, &(struct reduction){REDUCE_NORM, in, dims, dtype, order, .out = out});
}

void plan_p_norm(struct plan *p, const view *self, const view *order, const int_list *dims,
                 bool keep, const view *out)
{
    dim_set reduced = expect_dims(p, dims, self);
    expect_dtype_in(p, self, INEXACT);
    expect_dtype_in(p, order, REALS);
    expect_dtype_in(p, out, ALL_FLOATS);
    expect_reduced_shape(p, out, self, reduced, keep);
    if (scalar_real(order) < 0 || isinf(scalar_real(order)))
        expect_filled_slices(p, self, reduced);
    plan_norms(p, out, self, reduced, scalar_real(order));
}

void plan_vector_norm(struct plan *p, const view *self, const view *order, const int_list *dims,
                      bool keep, enum dtype dtype, const view *out)
{
    enum dtype real = dtype_real_part(dtype);
    expect_dtype_in(p, self, INEXACT);
    expect_dtype_attribute(p, real == dtype ? "dtype" : "the real part of dtype", real, out);
    if (plan_ok(p) && dtype_promote(dtype_real_part(self->dtype), real) != real)
        plan_refuse(p, "dtype is %s, which cannot hold self, which is %s", dtype_name(dtype),
                    dtype_name(self->dtype));
    plan_p_norm(p, self, order, dims, keep, out);
}

void plan_renorm(struct plan *p, const view *self, const view *order, int64_t dim,
                 const view *max_norm, const view *out)
{
    expect_dtype_in(p, self, INEXACT);
    expect_rank(p, self, 2, MAX_RANK);
    expect_dtype_in(p, order, REALS);
    expect_dtype_in(p, max_norm, REALS);
    if (!(scalar_real(order) >= 0))
        plan_refuse(p, "p is %g, but must be at least 0", scalar_real(order));
    if (!(scalar_real(max_norm) >= 0))
        plan_refuse(p, "maxNorm is %g, but must be at least 0", scalar_real(max_norm));
    dim_set others = all_dims(self) & ~one_dim(expect_dim(p, "dim", dim, self));
    if (!expect_like(p, out, self))
        return;

    enum dtype dtype = dtype_promote(self->dtype, F32);
    enum dtype real = dtype_real_part(dtype);
    const view *norms = plan_reduced_temp(p, real, self, others);
    const view *too_long = plan_temp_like(p, BOOL, norms);
    const view *factors = plan_temp_like(p, real, norms);
    plan_norms(p, norms, self, others, scalar_real(order));
    plan_map_step(p, MAP_LESS, real, too_long, VIEWS(max_norm, norms));
    plan_map_step(p, MAP_ADD, real, factors, VIEWS(norms, plan_real(p, 1e-7)));
    plan_map_step(p, MAP_DIV, real, factors, VIEWS(max_norm, factors));
    plan_map_step(p, MAP_WHERE, real, factors, VIEWS(too_long, factors, plan_real(p, 1)));
    plan_map_step(p, MAP_MUL, dtype, out, VIEWS(self, factors));
}
