#include "graph/operators/reductions.h"

#include <math.h>

#include "ops/norm/vector_norm.h"
#include "ops/reduce/sum.h"

/* ---- Sums ---- */

void infer_sum(struct plan *p, view *y, const view *x, const int_list *axes, bool keep,
               bool empty_is_none)
{
    if (axes && axes->count == 0 && empty_is_none)
        infer_like(p, y, x);
    else if (axes)
        infer_norm(p, y, x, axes, keep);
}

void lower_sum(struct plan *p, const view *x, const int_list *axes, bool keep, bool empty_is_none,
               const view *y)
{
    if (axes->count == 0 && empty_is_none)
        plan_copy(p, y, x);
    else
        plan_sum(p, REDUCE_SUM, x, axes, keep, y->dtype, y);
}

static dim_set spatial_dims(const view *x, aclFormat format)
{
    bool channels_last = format == ACL_FORMAT_NHWC || format == ACL_FORMAT_NDHWC;
    return all_dims(x) & ~one_dim(0) & ~one_dim(channels_last ? x->rank - 1 : 1);
}

void infer_instance_sums(struct plan *p, view *sum, const view *x, aclFormat format)
{
    sum->dtype = F32;
    if (expect_known_rank(p, x, 2, MAX_RANK))
        infer_reduced(p, sum, x, spatial_dims(x, format), true);
}

void lower_instance_sums(struct plan *p, const view *x, aclFormat format, const view *sum,
                         const view *square_sum)
{
    dim_set dims = spatial_dims(x, format);
    plan_reduce(p, REDUCE_SUM, sum, x, dims);
    plan_reduce(p, REDUCE_SUM, square_sum, lower_map(p, MAP_MUL, F32, x, VIEWS(x, x)), dims);
}

/* ---- Norms ---- */

void infer_norm(struct plan *p, view *y, const view *x, const int_list *axes, bool keep)
{
    if (x->rank != UNKNOWN_RANK)
        infer_reduced(p, y, x, expect_dims(p, axes, x), keep);
}

void lower_norm(struct plan *p, const view *x, float order, const int_list *axes, bool keep,
                float epsilon, const view *y)
{
    const view *norms = plan_temp_like(p, F32, y);
    plan_p_norm(p, x, plan_real(p, order), axes, keep, norms);
    plan_map_step(p, MAP_MAXIMUM, F32, y, VIEWS(norms, plan_real(p, epsilon)));
}

void expect_normalizable(struct plan *p, const view *x, aclFormat format, const int_list *axes,
                         const view *declared, aclFormat declared_format)
{
    if (x->rank == 0)
        plan_refuse(p, "x is a scalar, but must have a dimension");
    if (format != ACL_FORMAT_ND || declared_format != ACL_FORMAT_ND)
        plan_refuse(p, "%s has format %d, but must have ND (2)",
                    format != ACL_FORMAT_ND ? "x" : "y",
                    format != ACL_FORMAT_ND ? format : declared_format);
    if (!shapes_agree(declared, x))
        plan_refuse(p, "y is declared with shape %s, but x is %s", extents_text(declared).chars,
                    extents_text(x).chars);
    if (declared->dtype != NO_DTYPE && declared->dtype != x->dtype)
        plan_refuse(p, "y is declared with dtype %s, but x is %s", dtype_name(declared->dtype),
                    dtype_name(x->dtype));
    if (x->rank != UNKNOWN_RANK)
        expect_dims(p, axes, x);
}

void lower_l2_normalize(struct plan *p, const view *x, const int_list *axes, float epsilon,
                        const view *y)
{
    const view *norms = plan_reduced_temp(p, F32, x, expect_dims(p, axes, x));
    lower_norm(p, x, 2, axes, true, epsilon < 0 ? 0 : sqrtf(epsilon), norms);
    plan_map_step(p, MAP_DIV, F32, y, VIEWS(x, norms));
}

/* ---- Softmax ---- */

static void lower_integer_softmax_grad(struct plan *p, const view *x, const view *gradient,
                                       dim_set dims, const view *y)
{
    const view *totals = plan_reduced_temp(p, x->dtype, x, dims);
    plan_reduce(p, REDUCE_SUM, totals, lower_map(p, MAP_MUL, x->dtype, x, VIEWS(x, gradient)),
                dims);
    plan_binary(p, MAP_MUL, x, lower_map(p, MAP_SUB, x->dtype, x, VIEWS(gradient, totals)), y);
}

static const view *with_dims_last(struct plan *p, const view *v, dim_set dims)
{
    int order[MAX_RANK];
    int count = 0;
    for (int last = 0; last < 2; last++)
        for (int dim = 0; dim < v->rank; dim++)
            if (((dims & one_dim(dim)) != 0) == last)
                order[count++] = dim;
    return plan_permute(p, v, order);
}

static void lower_softmax_along(struct plan *p, enum softmax_kind kind, const view *x,
                                const view *gradient, int64_t dim, const view *y)
{
    if (gradient)
        plan_softmax_backward(p, kind, gradient, x, dim, y);
    else
        plan_softmax(p, kind, x, dim, y);
}

void lower_softmax(struct plan *p, enum softmax_kind kind, const view *x, const view *gradient,
                   const int_list *axes, const view *y)
{
    dim_set dims = expect_dims(p, axes, x);
    if (axes->count == 0)
        plan_refuse(p, "%s is empty", axes->name);
    if (!plan_ok(p) || view_count(x) == 0)
        return;
    if (dtype_in(x->dtype, INTS)) {
        lower_integer_softmax_grad(p, x, gradient, dims & all_dims(x), y);
    } else if (axes->count == 1) {
        lower_softmax_along(p, kind, x, gradient, axes->items[0], y);
    } else {
        const int64_t shape[] = {view_count(x) / slice_length(x, dims), slice_length(x, dims)};
        const view *target = with_dims_last(p, y, dims);
        const view *result = plan_dense_for(p, target);
        lower_softmax_along(p, kind, plan_reshape(p, with_dims_last(p, x, dims), shape, 2),
                            gradient ? plan_reshape(p, with_dims_last(p, gradient, dims), shape, 2)
                                     : NULL,
                            1, plan_reshape(p, result, shape, 2));
        plan_copy(p, target, result);
    }
}
