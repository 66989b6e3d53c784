#include "plan/elementwise.h"

#include "plan/checks.h"
#include "plan/plan_internal.h"

/* ---- Promotion and broadcasting ---- */

/* "self is float32, other is int8" */
static struct text describe(const view *const *views, int count,
                            struct text (*property)(const view *))
{
    struct text text = {""};
    for (int i = 0; i < count; i++)
        text_append_item(&text,
                         text_of("%s is %s", views[i]->name, property(views[i]).chars).chars);
    return text;
}

static struct text dtype_text(const view *v) { return text_of("%s", dtype_name(v->dtype)); }

/* A scalar stands for its category's default dtype. */
static enum dtype promoting_dtype(const view *v)
{
    if (v->buffer != BUFFER_CONSTANT || v->dtype == BOOL)
        return v->dtype;
    if (dtype_in(v->dtype, INTS))
        return I64;
    return v->dtype == F64 ? F32 : C64;
}

enum dtype plan_promote(struct plan *p, const view *const *inputs, int count)
{
    enum { SCALARS, RANK_ZERO, TENSORS, CLASSES };
    enum dtype classes[CLASSES] = {NO_DTYPE, NO_DTYPE, NO_DTYPE};
    for (int i = 0; i < count; i++) {
        if (!expect_dtype_in(p, inputs[i], STANDARD))
            return F32;
        int class = inputs[i]->rank > 0 ? TENSORS : RANK_ZERO;
        enum dtype *joint = &classes[inputs[i]->buffer == BUFFER_CONSTANT ? SCALARS : class];
        enum dtype dtype = promoting_dtype(inputs[i]);
        *joint = *joint == NO_DTYPE ? dtype : dtype_promote(*joint, dtype);
        if (*joint == NO_DTYPE) {
            plan_refuse(p, "%s, and no dtype holds them all",
                        describe(inputs, count, dtype_text).chars);
            return F32;
        }
    }

    enum dtype result = NO_DTYPE;
    for (int class = SCALARS; class < CLASSES; class++)
        if (classes[class] != NO_DTYPE)
            result =
                result == NO_DTYPE ? classes[class] : dtype_promote_weak(classes[class], result);
    return result;
}

bool widen_shape(view *joint, const view *v)
{
    int added = v->rank > joint->rank ? v->rank - joint->rank : 0;
    joint->rank += added;
    bool fits = true;
    for (int dim = joint->rank - 1, own = v->rank - 1; dim >= 0; dim--, own--) {
        int64_t known = dim >= added ? joint->shape[dim - added] : 1;
        int64_t extent = own >= 0 ? v->shape[own] : 1;
        fits &= known == 1 || extent == 1 || extent == known;
        joint->shape[dim] = known != 1 ? known : extent;
    }
    return fits;
}

bool expect_broadcast(struct plan *p, const view *out, const view *const *inputs, int count)
{
    int rank = 0;
    for (int i = 0; i < count; i++)
        rank = inputs[i]->rank > rank ? inputs[i]->rank : rank;

    int64_t shape[MAX_RANK];
    bool matches = out->rank == rank;
    for (int dim = 0; dim < rank; dim++) {
        shape[dim] = 1;
        for (int i = 0; i < count; i++) {
            int own = dim - (rank - inputs[i]->rank);
            int64_t extent = own >= 0 ? inputs[i]->shape[own] : 1;
            if (extent != 1 && shape[dim] != 1 && extent != shape[dim])
                return plan_refuse(p, "the shapes do not broadcast: %s",
                                   describe(inputs, count, shape_text).chars);
            shape[dim] = extent != 1 ? extent : shape[dim];
        }
        matches = matches && out->shape[dim] == shape[dim];
    }
    if (matches)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but the result is %s: %s", out->name, shape_text(out).chars,
                       text_of_ints(shape, rank).chars, describe(inputs, count, shape_text).chars);
}

/* ---- Maps ---- */

void plan_map_step(struct plan *p, enum map_op op, enum dtype dtype, const view *out,
                   const view *const *operands)
{
    /* A copy converts straight to its output, and a single value is prepared in the step's dtype.
     */
    struct map_attributes attributes = {op == MAP_COPY ? out->dtype : dtype};
    struct step step = {ENGINE_MAP, (int)op, .in_place = true, .out = {out},
                        .attributes = &attributes};
    for (int i = 0; operands[i]; i++)
        step.in[i] = operands[i];
    plan_step(p, &step, sizeof attributes);
}

void plan_map(struct plan *p, enum map_op op, const view *out, const view *const *operands)
{
    const struct map_traits *traits = &map_traits[op];
    int conditions = traits->flags & MAP_SELECTS ? 1 : 0;
    const view *const *values = operands + conditions;
    int value_count = traits->inputs - conditions;

    enum dtype dtype = plan_promote(p, values, value_count);
    if (traits->flags & MAP_TO_FLOAT && dtype_in(dtype, INTS_AND_BOOL))
        dtype = dtype_real_part(out->dtype) == F64 ? F64 : F32;
    if (!dtype_in(dtype, traits->dtypes))
        plan_refuse(p, "%s, but the operator computes only in %s",
                    describe(values, value_count, dtype_text).chars,
                    dtype_set_text(traits->dtypes).chars);
    for (int i = traits->inputs; operands[i] && !dtype_in(dtype, COMPLEX); i++)
        if (operands[i]->dtype == C128 && operands[i]->value.parts[1] != 0)
            plan_refuse(p, "%s is complex, but the result is %s", operands[i]->name,
                        dtype_name(dtype));

    expect_castable(p, map_result_dtype(op, dtype), out);
    expect_broadcast(p, out, operands, traits->inputs);
    plan_map_step(p, op, dtype, out, operands);
}

void plan_unary(struct plan *p, enum map_op op, const view *self, const view *out)
{
    plan_map(p, op, out, VIEWS(self));
}

void plan_binary(struct plan *p, enum map_op op, const view *self, const view *other,
                 const view *out)
{
    plan_map(p, op, out, VIEWS(self, other));
}

/* ---- Copies ---- */

static enum dtype unsigned_of_size(enum dtype dtype) { return dtype_size(dtype) == 1 ? U8 : U32; }

void plan_copy(struct plan *p, const view *to, const view *from)
{
    if (!to || to == from)
        return;
    /* Types that have no conversions here can still be moved. */
    if (to->dtype == from->dtype && !dtype_in(to->dtype, STANDARD) &&
        dtype_bits(to->dtype) % 8 == 0) {
        to = plan_reinterpret(p, to, unsigned_of_size(to->dtype));
        from = plan_reinterpret(p, from, to->dtype);
    }
    expect_dtype_in(p, from, STANDARD);
    expect_dtype_in(p, to, STANDARD);
    plan_map_step(p, MAP_COPY, to->dtype, to, VIEWS(from));
}

void plan_fill(struct plan *p, const view *to, double value)
{
    plan_copy(p, to, plan_real(p, value));
}

const view *plan_dense_as(struct plan *p, const view *v, enum dtype dtype)
{
    if (!v || (v->dtype == dtype && view_is_dense(v)))
        return v;
    const view *dense = plan_temp_like(p, dtype, v);
    plan_copy(p, dense, v);
    return dense;
}

const view *plan_dense(struct plan *p, const view *v)
{
    return v ? plan_dense_as(p, v, v->dtype) : NULL;
}

const view *plan_dense_for_as(struct plan *p, const view *out, enum dtype dtype)
{
    return !out || (out->dtype == dtype && view_is_dense(out)) ? out
                                                               : plan_temp_like(p, dtype, out);
}

const view *plan_dense_for(struct plan *p, const view *out)
{
    return out ? plan_dense_for_as(p, out, out->dtype) : NULL;
}

const view *plan_dense_rows(struct plan *p, const view *v)
{
    return !v || has_dense_rows(v) ? v : plan_dense(p, v);
}

const view *plan_dense_rows_for(struct plan *p, const view *out)
{
    return !out || has_dense_rows(out) ? out : plan_temp_like(p, out->dtype, out);
}

const view *plan_reshape(struct plan *p, const view *v, const int64_t *shape, int rank)
{
    const view *reshaped = v ? plan_try_reshape(p, v, shape, rank) : NULL;
    if (reshaped || !v)
        return reshaped;
    reshaped = plan_try_reshape(p, plan_dense(p, v), shape, rank);
    return reshaped ? reshaped : v; /* null only once the plan has failed */
}

const view *plan_snapshot(struct plan *p, const view *v)
{
    view distinct = *v;
    for (int dim = 0; dim < v->rank; dim++)
        distinct.shape[dim] = v->strides[dim] == 0 ? 1 : v->shape[dim];

    view copy = *plan_temp_like(p, v->dtype, &distinct);
    for (int dim = 0; dim < v->rank; dim++) {
        copy.strides[dim] = distinct.shape[dim] > 1;
        for (int other = 0; other < v->rank; other++) {
            int64_t excess = abs_i64(v->strides[dim]) - abs_i64(v->strides[other]);
            if (excess > 0 || (excess == 0 && other > dim))
                copy.strides[dim] *= distinct.shape[other];
        }
    }
    plan_copy(p, plan_clone(p, &copy), plan_clone(p, &distinct));
    return plan_expand(p, &copy, v->shape, v->rank);
}
