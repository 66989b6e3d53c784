#include "plan/views.h"

#include <string.h>

#include "plan/plan_internal.h"

#define MAX_WORKSPACE ((int64_t)1 << 56)

const view *plan_constant(struct plan *p, const char *name, enum dtype dtype, union constant value)
{
    static const view constant = {.buffer = BUFFER_CONSTANT};
    view *v = plan_clone(p, &constant);
    v->name = name;
    v->dtype = dtype;
    v->value = value;
    return v;
}

const view *plan_real(struct plan *p, double value)
{
    return plan_constant(p, "a constant", F64, (union constant){.real = value});
}

const view *plan_integer(struct plan *p, int64_t value)
{
    return plan_constant(p, "a constant", I64, (union constant){.integer = value});
}

double scalar_real(const view *scalar)
{
    switch (scalar->dtype) {
    case BOOL: return scalar->value.truth;
    case I64: return (double)scalar->value.integer;
    case U64: return (double)(uint64_t)scalar->value.integer;
    default: return scalar->value.real;
    }
}

bool scalar_equals(const view *scalar, double value)
{
    return scalar_real(scalar) == value && (scalar->dtype != C128 || scalar->value.parts[1] == 0);
}

const view *plan_temp(struct plan *p, enum dtype dtype, const int64_t *shape, int rank)
{
    view temp = {.name = "a temporary", .dtype = dtype, .rank = rank, .buffer = BUFFER_WORKSPACE};
    int64_t count = 1;
    bool overflows = false;
    for (int dim = rank - 1; dim >= 0; dim--) {
        temp.shape[dim] = shape[dim];
        temp.strides[dim] = shape[dim] == 1 ? 0 : count;
        overflows |= __builtin_mul_overflow(count, shape[dim], &count);
    }
    if (overflows || count > (MAX_WORKSPACE - p->workspace_size) / dtype_size(dtype)) {
        plan_refuse(p, "the workspace would be larger than any memory");
        memset(temp.strides, 0, sizeof temp.strides); /* or its slices would overflow */
    } else if (count > 0) {
        temp.offset = (int64_t)round_up((size_t)p->workspace_size, CACHE_LINE);
        p->workspace_size = temp.offset + ceil_div(count * dtype_bits(dtype), 8);
    }
    return plan_clone(p, &temp);
}

const view *plan_temp_like(struct plan *p, enum dtype dtype, const view *model)
{
    view *temp = (view *)plan_temp(p, dtype, model->shape, model->rank);
    temp->name = model->name;
    return temp;
}

const view *plan_slice(struct plan *p, const view *v, int dim, int64_t start, int64_t length,
                       int64_t step)
{
    view *slice = plan_clone(p, v);
    slice->offset += start * v->strides[dim] * dtype_bits(v->dtype) / 8;
    slice->shape[dim] = length;
    slice->strides[dim] = length > 1 ? v->strides[dim] * step : 0;
    return slice;
}

const view *plan_permute(struct plan *p, const view *v, const int *order)
{
    view permuted = *v;
    for (int dim = 0; dim < v->rank; dim++) {
        permuted.shape[dim] = v->shape[order[dim]];
        permuted.strides[dim] = v->strides[order[dim]];
    }
    return plan_clone(p, &permuted);
}

const view *plan_move_dim(struct plan *p, const view *v, int from, int to)
{
    int order[MAX_RANK];
    for (int dim = 0, next = 0; dim < v->rank; dim++) {
        next += next == from;
        order[dim] = dim == to ? from : next++;
    }
    return plan_permute(p, v, order);
}

const view *plan_transpose(struct plan *p, const view *v)
{
    return plan_move_dim(p, v, v->rank - 1, v->rank - 2);
}

const view *plan_unsqueeze(struct plan *p, const view *v, int dim)
{
    if (v->rank == MAX_RANK) {
        plan_refuse(p, "%s has rank %d, but this operator takes at most %d", v->name, v->rank,
                    MAX_RANK - 1);
        return v;
    }
    view longer = *v;
    longer.shape[longer.rank] = 1;
    longer.strides[longer.rank++] = 0;
    return plan_move_dim(p, &longer, v->rank, dim);
}

const view *plan_at_least_1d(struct plan *p, const view *v)
{
    return v && v->rank == 0 ? plan_unsqueeze(p, v, 0) : v;
}

const view *plan_select(struct plan *p, const view *v, int dim, int64_t index)
{
    view *selected = (view *)plan_move_dim(p, plan_slice(p, v, dim, index, 1, 1), dim, v->rank - 1);
    selected->rank--;
    return selected;
}

const view *plan_expand(struct plan *p, const view *v, const int64_t *shape, int rank)
{
    view expanded = *v;
    expanded.rank = rank;
    for (int dim = 0; dim < rank; dim++) {
        int own = dim - (rank - v->rank);
        expanded.shape[dim] = shape[dim];
        expanded.strides[dim] = own >= 0 ? v->strides[own] : 0;
    }
    return plan_clone(p, &expanded);
}

const view *plan_try_reshape(struct plan *p, const view *v, const int64_t *shape, int rank)
{
    view reshaped = *v;
    reshaped.rank = rank;
    /* From the inside out, the new extents use up evenly strided runs of the old elements. */
    int old = v->rank;
    int64_t run = 1;
    int64_t stride = 0;
    /* After a refusal the two shapes may have different sizes, and no stride matters. */
    bool empty = !plan_ok(p) || view_count(v) == 0;
    for (int dim = rank - 1; dim >= 0; dim--) {
        reshaped.shape[dim] = shape[dim];
        reshaped.strides[dim] = 0;
        if (empty || shape[dim] == 1)
            continue;
        while (run % shape[dim] != 0 && old > 0) {
            if (v->shape[--old] == 1)
                continue;
            if (run == 1)
                stride = v->strides[old];
            if (v->strides[old] != stride * run)
                return NULL;
            run *= v->shape[old];
        }
        reshaped.strides[dim] = stride;
        stride *= shape[dim];
        run /= shape[dim];
    }
    return plan_clone(p, &reshaped);
}

const view *plan_reinterpret(struct plan *p, const view *v, enum dtype dtype)
{
    view *same = plan_clone(p, v);
    same->dtype = dtype;
    return same;
}

const view *plan_complex_part(struct plan *p, const view *v, int part)
{
    view *parts = plan_clone(p, v);
    parts->dtype = dtype_real_part(v->dtype);
    parts->offset += part * dtype_size(parts->dtype);
    for (int dim = 0; dim < parts->rank; dim++)
        parts->strides[dim] *= 2;
    if (v->buffer == BUFFER_CONSTANT)
        parts->value.real = v->value.parts[part];
    return parts;
}

const view *plan_diagonal(struct plan *p, const view *matrix)
{
    view *diagonal = plan_clone(p, matrix);
    diagonal->rank = 1;
    diagonal->shape[0] = min_i64(matrix->shape[0], matrix->shape[1]);
    diagonal->strides[0] = diagonal->shape[0] > 1 ? matrix->strides[0] + matrix->strides[1] : 0;
    return diagonal;
}
