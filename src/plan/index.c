#include "plan/index.h"

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/plan_internal.h"

const view *plan_at_least_1d(struct plan *p, const view *v)
{
    return v && v->rank == 0 ? plan_unsqueeze(p, v, 0) : v;
}

/* ---- Selections ---- */

bool select_slices(struct plan *p, struct selection *selection, const view *table, int dim,
                   const view *index)
{
    int rank = table->rank - 1 + index->rank;
    if (rank > MAX_RANK)
        return plan_refuse(p, "%s is %s and %s is %s, which gives rank %d, but the limit is %d",
                           table->name, shape_text(table).chars, index->name,
                           shape_text(index).chars, rank, MAX_RANK);
    int end = dim + index->rank;
    *selection = (struct selection){rank, .indices = {index}, .attributes = {1, end, {dim}}};
    for (int i = 0; i < rank; i++) {
        int follows = i < dim ? i : i >= end ? i - index->rank + 1 : -1;
        selection->attributes.follows[i] = follows;
        selection->shape[i] = follows >= 0 ? table->shape[follows] : index->shape[i - dim];
    }
    return view_count(index) == 0 ? plan_ok(p) : expect_dtype_in(p, index, INDEX_DTYPES);
}

bool select_elements(struct plan *p, struct selection *selection, const view *table, int dim,
                     const view *index)
{
    int rank = table->rank;
    if (!expect_rank(p, index, rank, rank))
        return false;
    *selection = (struct selection){rank, .indices = {index}, .attributes = {1, rank, {dim}}};
    for (int i = 0; i < rank; i++) {
        selection->attributes.follows[i] = i == dim ? -1 : i;
        selection->shape[i] = index->shape[i];
        if (i != dim && index->shape[i] > table->shape[i])
            return plan_refuse(p, "%s is %s, but may exceed %s, which is %s, only in dimension %d",
                               index->name, shape_text(index).chars, table->name,
                               shape_text(table).chars, dim);
    }
    return expect_dtype_in(p, index, INDEX_DTYPES);
}

/* ---- Steps ---- */

static void plan_walk(struct plan *p, struct step *step, const struct selection *selection)
{
    int64_t count = shape_count(selection->shape, selection->rank);
    if (!plan_ok(p) || count == 0)
        return;
    const view *table = step->in[INDEX_TABLE];
    if (view_count(table) == 0) {
        plan_refuse(p, "%s is %s, so no entry of %s can be in range", table->name,
                    shape_text(table).chars, selection->indices[0]->name);
        return;
    }
    step->engine = ENGINE_INDEX;
    step->partial = true;
    step->attributes = &selection->attributes;
    for (int i = 0; i < selection->attributes.indices; i++)
        step->in[INDEX_FIRST + i] = selection->indices[i];

    /* The work is that of the selection: a few rows of a large table are still a tiny step. */
    int64_t before = p->elements;
    plan_step(p, step, sizeof selection->attributes);
    p->elements = min_i64(before + 2 * count, INT64_MAX / 2);
}

void plan_gather_step(struct plan *p, const view *out, const view *table,
                      const struct selection *selection, const view *count)
{
    struct step step = {
        .op = INDEX_GATHER, .out = {out}, .in = {[INDEX_TABLE] = table, [INDEX_COUNT] = count}};
    plan_walk(p, &step, selection);
}

void plan_scatter_step(struct plan *p, enum index_op op, const view *table,
                       const struct selection *selection, const view *source)
{
    if (source->dtype != table->dtype && source->buffer != BUFFER_CONSTANT)
        source = plan_dense_as(p, source, table->dtype);
    source = plan_expand(p, source, selection->shape, selection->rank);
    struct step step = {
        .op = (int)op, .out = {table}, .in = {[INDEX_TABLE] = table, [INDEX_SOURCE] = source}};
    plan_walk(p, &step, selection);
}

enum dtype combining_dtype(enum dtype dtype)
{
    if (dtype_in(dtype, COMBINABLE))
        return dtype;
    if (dtype_in(dtype, INTS_AND_BOOL))
        return dtype_size(dtype) < 4 ? I32 : I64;
    return dtype == C64 ? C128 : F32;
}

/* Converts only the selected elements from one table to another. */
static void convert_selected(struct plan *p, const view *to, const view *from,
                             const struct selection *selection)
{
    const view *selected = plan_temp(p, from->dtype, selection->shape, selection->rank);
    plan_gather_step(p, selected, from, selection, NULL);
    plan_scatter_step(p, INDEX_ASSIGN, to, selection, selected);
}

void plan_scatter_into(struct plan *p, enum index_op op, const view *out, const view *self,
                       const struct selection *selection, const view *source)
{
    enum { SPARSE_SHARE = 8 };
    enum dtype dtype = op == INDEX_ASSIGN ? out->dtype : combining_dtype(out->dtype);
    if (dtype == out->dtype) {
        plan_copy(p, out, self);
        plan_scatter_step(p, op, out, selection, source);
        return;
    }
    if (source->buffer == BUFFER_CONSTANT)
        source = plan_dense_as(p, source, out->dtype);
    const view *wide = plan_temp_like(p, dtype, self);
    if (shape_count(selection->shape, selection->rank) > view_count(self) / SPARSE_SHARE) {
        plan_copy(p, wide, self);
        plan_scatter_step(p, op, wide, selection, source);
        plan_copy(p, out, wide);
    } else {
        convert_selected(p, wide, self, selection);
        plan_scatter_step(p, op, wide, selection, source);
        plan_copy(p, out, self);
        convert_selected(p, out, wide, selection);
    }
}
