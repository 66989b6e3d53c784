#include "plan/index.h"

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/plan_internal.h"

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
    expect_countable(p, "the selection", selection->shape, rank);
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
    int64_t count = plan_ok(p) ? shape_count(selection->shape, selection->rank) : 0;
    if (count == 0)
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

/* ---- Bags ---- */

void plan_fold_rows_by_index(struct plan *p, enum index_op op, const view *out, const view *rows,
                             const view *index, struct bag_attributes grouping)
{
    const view *starts =
        plan_temp_like(p, I64, &(view){out->name, .rank = 1, .shape = {out->shape[0] + 1}});
    const view *order = plan_temp(p, I64, rows->shape, 1);
    struct step group = {ENGINE_INDEX,
                         INDEX_GROUP,
                         .partial = true,
                         .out = {starts, order},
                         .in = {plan_dense_as(p, index, I64)},
                         .attributes = &grouping};
    plan_step(p, &group, sizeof grouping);

    struct bag_attributes attributes = {.skipped_row = -1};
    struct step fold = {ENGINE_INDEX,
                        (int)op,
                        .partial = true,
                        .out = {out},
                        .in = {[BAG_TABLE] = plan_dense_rows(p, rows),
                               [BAG_ROWS] = order,
                               [BAG_STARTS] = starts,
                               [BAG_BASE] = op == INDEX_BAG_ADD ? out : NULL},
                        .attributes = &attributes};
    plan_step(p, &fold, sizeof attributes);
}

/* Whether a selection is of whole, long rows of a dense table, and worth a pass over its rows. */
static bool suits_bags(const view *table, const struct selection *selection)
{
    enum { LEAST_ROW = 32 };
    const struct index_attributes *it = &selection->attributes;
    int64_t row = shape_count(table->shape + 1, table->rank - 1);
    return it->indices == 1 && it->indexed[0] == 0 && view_is_dense(table) && row >= LEAST_ROW &&
           selection->rank - it->indices_end == table->rank - 1 &&
           shape_count(selection->shape, selection->rank) >= max_i64(table->shape[0], 1) &&
           table->shape[0] > 0;
}

static void plan_add_rows(struct plan *p, const view *table, const struct selection *selection,
                          const view *source)
{
    const view *index = selection->indices[0];
    int64_t row = view_count(table) / table->shape[0];
    source = plan_expand(p, source, selection->shape, selection->rank);
    plan_fold_rows_by_index(p, INDEX_BAG_ADD,
                            plan_reshape(p, table, (int64_t[]){table->shape[0], row}, 2),
                            plan_reshape(p, source, (int64_t[]){view_count(index), row}, 2), index,
                            (struct bag_attributes){-1, selection->attributes.wraps});
}

/* ---- Scatters of any dtype ---- */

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
    if (op == INDEX_ADD && dtype_in(out->dtype, HALVES) && source->dtype == out->dtype &&
        suits_bags(out, selection)) {
        plan_copy(p, out, self);
        plan_add_rows(p, out, selection, source);
        return;
    }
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
