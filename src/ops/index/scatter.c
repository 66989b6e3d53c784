#include "ops/index/scatter.h"

#include "plan/fill.h"
#include "plan/overlap.h"
#include "plan/reduce.h"

enum { COMBINED_DTYPES = STANDARD & ~(SET(U16) | SET(U32) | SET(U64)) };
enum reduce_code { REDUCE_CODE_MAX = 3, REDUCE_CODE_MIN, REDUCE_CODE_MEAN };

static const enum index_op ops_by_code[] = {INDEX_ASSIGN, INDEX_ADD, INDEX_MULTIPLY,
                                            INDEX_MAX,    INDEX_MIN, INDEX_ADD};

bool expect_scatterable(struct plan *p, enum index_op op, const view *self, const view *source)
{
    dtype_set dtypes = op == INDEX_ASSIGN ? STANDARD : COMBINED_DTYPES;
    expect_dtype_in(p, self, op == INDEX_MAX || op == INDEX_MIN ? dtypes & REALS : dtypes);
    if (!view_is_constant(source))
        return expect_same_dtype(p, source, self);
    if (source->dtype == C128 && source->value.parts[1] != 0 && !dtype_in(self->dtype, COMPLEX))
        return plan_refuse(p, "%s is complex, but %s is %s", source->name, self->name,
                           dtype_name(self->dtype));
    return plan_ok(p);
}

/* ---- Single elements ---- */

/* The part of the source that has an index. */
static const view *plan_indexed_part(struct plan *p, const view *source, const view *index)
{
    if (view_is_constant(source))
        return source;
    const view *part = plan_at_least_1d(p, source);
    expect_rank(p, part, index->rank, index->rank);
    for (int dim = 0; dim < index->rank && plan_ok(p); dim++) {
        if (index->shape[dim] > part->shape[dim])
            plan_refuse(p, "%s is %s, which exceeds %s, which is %s", index->name,
                        shape_text(index).chars, source->name, shape_text(source).chars);
        else if (index->shape[dim] < part->shape[dim])
            part = plan_slice(p, part, dim, 0, index->shape[dim], 1);
    }
    return part;
}

/* What leaves any element as it is when combined with it. */
static const view *plan_identity(struct plan *p, enum index_op op, enum dtype dtype)
{
    if (op == INDEX_ADD || op == INDEX_MULTIPLY)
        return plan_integer(p, op == INDEX_MULTIPLY);
    if (dtype_in(dtype, ALL_FLOATS))
        return plan_real(p, op == INDEX_MAX ? -__builtin_inf() : __builtin_inf());
    int64_t highest = dtype == I32 ? INT32_MAX : INT64_MAX;
    return plan_integer(p, op == INDEX_MAX ? ~highest : highest);
}

static void plan_divide_by_arrivals(struct plan *p, const view *out, const view *sums,
                                    const struct selection *selection, bool include_self)
{
    bool exact = dtype_in(sums->dtype, INTS);
    const view *counts = plan_temp_like(p, exact ? sums->dtype : I32, sums);
    plan_fill(p, counts, 1);
    if (!include_self)
        plan_scatter_step(p, INDEX_ASSIGN, counts, selection, plan_integer(p, 0));
    plan_scatter_step(p, INDEX_ADD, counts, selection, plan_integer(p, 1));
    if (!exact || out->dtype == sums->dtype) {
        plan_map_step(p, exact ? MAP_DIV_FLOOR : MAP_DIV, sums->dtype, out, VIEWS(sums, counts));
        return;
    }

    /* In PyTorch both wrap around in the narrow type, and a count that comes to 0 is taken as 1. */
    const view *wrapped = plan_dense_as(p, counts, out->dtype);
    const view *is_zero = plan_temp_like(p, BOOL, wrapped);
    plan_map_step(p, MAP_EQUAL, out->dtype, is_zero, VIEWS(wrapped, plan_integer(p, 0)));
    plan_fill_where(p, wrapped, is_zero, plan_integer(p, 1));
    plan_map_step(p, MAP_DIV_FLOOR, out->dtype, out,
                  VIEWS(plan_dense_as(p, sums, out->dtype), wrapped));
}

void plan_scatter_reduce(struct plan *p, const view *self, int64_t dim, const view *index,
                         const view *source, int64_t reduce, bool include_self, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    if (!expect_range(p, "reduce", reduce, 0, REDUCE_CODE_MEAN))
        return;
    enum index_op op = ops_by_code[reduce];
    expect_scatterable(p, op, self, source);
    if (reduce == REDUCE_CODE_MEAN)
        expect_dtype_in(p, self, COMBINED_DTYPES & NUMBERS);
    if (!expect_like(p, out, self))
        return;
    /* PyTorch asks nothing of an empty index. */
    if (view_count(index) == 0) {
        plan_copy(p, out, self);
        return;
    }

    bool in_place = out == self;
    self = plan_at_least_1d(p, self);
    out = in_place ? self : plan_at_least_1d(p, out);
    index = plan_at_least_1d(p, index);
    struct selection selection;
    select_elements(p, &selection, self, along, index);
    source = plan_indexed_part(p, source, index);
    if (!plan_ok(p))
        return;
    if (op == INDEX_ASSIGN || (include_self && reduce != REDUCE_CODE_MEAN)) {
        plan_scatter_into(p, op, out, self, &selection, source);
        return;
    }

    enum dtype dtype = combining_dtype(out->dtype);
    const view *result = dtype == out->dtype ? out : plan_temp_like(p, dtype, self);
    plan_copy(p, result, self);
    if (!include_self)
        plan_scatter_step(p, INDEX_ASSIGN, result, &selection, plan_identity(p, op, dtype));
    plan_scatter_step(p, op, result, &selection, source);
    if (reduce == REDUCE_CODE_MEAN)
        plan_divide_by_arrivals(p, out, result, &selection, include_self);
    else
        plan_copy(p, out, result);
}

void plan_scatter(struct plan *p, const view *self, int64_t dim, const view *index,
                  const view *source, int64_t reduce, const view *out)
{
    if (expect_range(p, "reduce", reduce, 0, REDUCE_CODE_MAX - 1))
        plan_scatter_reduce(p, self, dim, index, source, reduce, true, out);
}

void plan_put(struct plan *p, const view *self, const view *index, const view *source,
              bool accumulate)
{
    enum index_op op = accumulate ? INDEX_ADD : INDEX_ASSIGN;
    int64_t count = view_count(self);
    if (view_count(source) != view_count(index))
        plan_refuse(p, "%s is %s and %s is %s, but they must have as many elements", source->name,
                    shape_text(source).chars, index->name, shape_text(index).chars);
    if (!expect_scatterable(p, op, self, source))
        return;

    const view *whole = plan_try_reshape(p, self, &count, 1) ? self : plan_dense(p, self);
    const view *flat = plan_reshape(p, whole, &count, 1);
    struct selection selection;
    if (!select_slices(p, &selection, flat, 0, index))
        return;
    selection.attributes.wraps = true;
    plan_scatter_into(p, op, flat, flat, &selection,
                      plan_reshape(p, source, index->shape, index->rank));
    plan_copy(p, self, whole);
}

void plan_one_hot(struct plan *p, const view *self, int64_t classes, const view *on,
                  const view *off, int64_t axis, const view *out)
{
    expect_dtype_in(p, self, SIGNED_INTS | SET(U8));
    expect_rank(p, self, 0, MAX_RANK - 1);
    expect_range(p, "numClasses", classes, 0, INT64_MAX);
    expect_dtype_in(p, out, STANDARD);
    expect_same_dtype(p, on, out);
    expect_same_dtype(p, off, out);
    expect_one_element(p, on);
    expect_one_element(p, off);
    if (!expect_range(p, "axis", axis, -self->rank - 1, self->rank))
        return;
    int dim = (int)(axis < 0 ? axis + self->rank + 1 : axis);
    if (!dtype_in(self->dtype, INDEX_DTYPES))
        self = plan_dense_as(p, self, I32);
    const view *index = plan_unsqueeze(p, self, dim);
    view result = *index;
    result.shape[dim] = classes;

    struct selection selection;
    if (!expect_shape(p, out, result.shape, result.rank) ||
        !select_elements(p, &selection, out, dim, index))
        return;
    plan_copy(p, out, plan_reshape(p, off, NULL, 0));
    plan_scatter_step(p, INDEX_ASSIGN, out, &selection, plan_reshape(p, on, NULL, 0));
}

/* ---- Whole slices ---- */

/* Slices that share elements cannot be written side by side, so the index becomes a mask. */
static void plan_fill_by_mask(struct plan *p, const view *self, int dim, const view *index,
                              const view *value)
{
    const view *mask = plan_temp(p, BOOL, &self->shape[dim], 1);
    struct selection selection;
    if (!select_slices(p, &selection, mask, 0, index))
        return;
    selection.attributes.wraps = true;
    plan_fill(p, mask, 0);
    plan_scatter_step(p, INDEX_ASSIGN, mask, &selection, plan_integer(p, 1));
    for (int later = dim + 1; later < self->rank; later++)
        mask = plan_unsqueeze(p, mask, mask->rank);
    plan_fill_where(p, self, mask, value);
}

static void plan_scatter_slices(struct plan *p, enum index_op op, const view *self, int64_t dim,
                                const view *index, const view *source, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_rank(p, index, 0, 1);
    bool in_place = out == self;
    self = plan_at_least_1d(p, self);
    out = in_place ? self : plan_at_least_1d(p, out);
    struct selection selection;
    if (!select_slices(p, &selection, self, along, plan_at_least_1d(p, index)))
        return;
    bool fills = view_is_constant(source);
    selection.attributes.wraps = fills;
    if (fills && in_place && view_count(self) > 1 && view_overlaps_itself(self))
        plan_fill_by_mask(p, self, along, plan_at_least_1d(p, index), source);
    else if (fills || expect_shape(p, plan_at_least_1d(p, source), selection.shape, selection.rank))
        plan_scatter_into(p, op, out, self, &selection, source);
}

void plan_index_assign(struct plan *p, const view *self, int64_t dim, const view *index,
                       const view *source, const view *out)
{
    if (view_is_constant(source)) {
        expect_scatterable(p, INDEX_ASSIGN, self, source);
    } else {
        expect_dtype_in(p, self, MOVABLE);
        expect_same_dtype(p, source, self);
    }
    if (expect_like(p, out, self))
        plan_scatter_slices(p, INDEX_ASSIGN, self, dim, index, source, out);
}

void plan_index_add(struct plan *p, const view *self, int64_t dim, const view *index,
                    const view *source, const view *alpha, const view *out)
{
    expect_scatterable(p, INDEX_ADD, self, source);
    expect_scatterable(p, INDEX_ADD, self, alpha);
    if (!expect_like(p, out, self))
        return;
    if (!scalar_equals(alpha, 1)) {
        enum dtype dtype = self->dtype == BOOL ? BOOL : combining_dtype(self->dtype);
        const view *scaled = plan_temp_like(p, dtype, source);
        plan_map_step(p, MAP_MUL, dtype, scaled, VIEWS(source, alpha));
        source = scaled;
    }
    plan_scatter_slices(p, INDEX_ADD, self, dim, index, source, out);
}

/* An output that first gets a copy of self must not overlap itself. */
static void fill_stretch(struct plan *p, const view *stretch, const view *value, bool in_place)
{
    if (in_place)
        plan_fill_with(p, stretch, value);
    else
        plan_copy(p, stretch, value);
}

/* The positions are known now, so each evenly spaced stretch of them is one strided fill. */
void plan_index_fill_list(struct plan *p, const view *self, int64_t dim, const int_list *index,
                          const view *value, const view *out)
{
    int along = expect_dim(p, "dim", dim, self);
    expect_scatterable(p, INDEX_ASSIGN, self, value);
    if (!expect_like(p, out, self))
        return;
    bool in_place = out == self;
    plan_copy(p, out, self);
    out = plan_at_least_1d(p, out);
    int64_t extent = out->shape[along];

    int64_t first = 0;
    int64_t length = 0;
    int64_t step = 0;
    for (int i = 0; i < index->count; i++) {
        int64_t position = index->items[i];
        if (position < -extent || position >= extent) {
            expect_range(p, text_of("%s[%d]", index->name, i).chars, position, -extent, extent - 1);
            return;
        }
        position += position < 0 ? extent : 0;
        int64_t gap = position - (first + (length - 1) * step);
        if (length > 0 && gap == 0)
            continue;
        if (length == 1 || (length > 1 && gap == step)) {
            step = gap;
            length++;
            continue;
        }
        if (length > 0)
            fill_stretch(p, plan_slice(p, out, along, first, length, step), value, in_place);
        first = position;
        length = 1;
    }
    fill_stretch(p, plan_slice(p, out, along, first, length, step), value, in_place);
}
