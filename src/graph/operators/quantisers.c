#include "graph/operators/quantisers.h"

void infer_row_scales(struct plan *p, view *scales, const view *x, int axes)
{
    scales->dtype = F32;
    if (axes != UNKNOWN_RANK && expect_known_rank(p, x, axes, MAX_RANK))
        set_shape(scales, x->shape, x->rank - axes);
}

static int64_t blocks_in(int64_t extent, int64_t block)
{
    return extent <= 0 ? extent : (extent - 1) / block + 1;
}

void infer_block_scales(struct plan *p, view *scales, const view *x, int64_t block_rows,
                        int64_t block_columns)
{
    expect_range(p, "row_block_size", block_rows, 1, INT64_MAX);
    expect_range(p, "col_block_size", block_columns, 1, INT64_MAX);
    infer_as(p, scales, x, F32);
    if (!expect_known_rank(p, x, 2, 3))
        return;
    scales->shape[x->rank - 2] = blocks_in(x->shape[x->rank - 2], block_rows);
    scales->shape[x->rank - 1] = blocks_in(x->shape[x->rank - 1], block_columns);
}

static const view *per_column(struct plan *p, const view *v, const view *var)
{
    int64_t columns = var->shape[var->rank - 1];
    if (v && view_count(v) != columns)
        plan_refuse(p, "%s is %s, but needs an element for each of the last %ld of var", v->name,
                    shape_text(v).chars, columns);
    return plan_ok(p) ? plan_reshape(p, v, &columns, 1) : v;
}

void lower_quant_scatter(struct plan *p, const view *var, const view *indices, const view *updates,
                         const view *scales, const view *zero_points, int64_t axis,
                         int64_t quant_axis, bool multiplies)
{
    enum { OVERWRITE = 1 };
    if (!expect_rank(p, var, 3, MAX_RANK))
        return;
    scales = per_column(p, scales, var);
    zero_points = per_column(p, zero_points, var);
    /* Dividing by a rounded reciprocal would move ties. */
    if (multiplies && expect_broadcasts_to(p, scales, updates)) {
        updates = lower_map(p, MAP_MUL, F32, updates, VIEWS(updates, scales));
        scales = lower_map(p, MAP_COPY, F32, scales, VIEWS(plan_real(p, 1)));
    }
    plan_quant_scatter(p, var, indices, updates, scales, zero_points, axis, quant_axis, OVERWRITE);
}
