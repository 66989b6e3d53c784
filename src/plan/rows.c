#include "plan/rows.h"

#include <string.h>

#include "plan/checks.h"
#include "plan/elementwise.h"

/* A band is long enough for its partial sums to be small beside it, and short enough to be summed
 * accurately in fp32. */
enum {
    LEAST_BAND_ROWS = 16,
    MOST_BAND_ROWS = 8 * ROWS_RUN,
    LEAST_BAND_ELEMENTS = 32 * KIB,
    BANDS = 32
};
/* Split rows are taken a few at a time, so that later passes find them in the cache. */
enum { SPLIT_BAND_BYTES = 4 * MIB };

/* ---- Checks ---- */

bool expect_trailing_shape(struct plan *p, const view *v, const view *model)
{
    if (!v)
        return plan_ok(p);
    int axes = v->rank < model->rank ? v->rank : model->rank;
    const int64_t *end = model->shape + model->rank - axes;
    if (axes == v->rank && memcmp(v->shape, end, (size_t)axes * sizeof *end) == 0)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but %s ends in %s", v->name, shape_text(v).chars, model->name,
                       text_of_ints(end, axes).chars);
}

bool expect_one_per_row(struct plan *p, const view *v, const view *model, int axes)
{
    if (!v || !plan_ok(p))
        return plan_ok(p);
    int leading = model->rank - axes;
    bool fits = true;
    for (int dim = 0; dim < leading || dim < v->rank; dim++)
        fits &= (dim < v->rank ? v->shape[dim] : 1) == (dim < leading ? model->shape[dim] : 1);
    if (fits)
        return true;
    return plan_refuse(p, "%s is %s, but %s has %s rows", v->name, shape_text(v).chars, model->name,
                       text_of_ints(model->shape, leading).chars);
}

/* ---- Operands ---- */

/* Null if the rows are not dense, or not evenly spaced. */
static const view *try_by_rows(struct plan *p, const view *v, const struct rows_attributes *layout)
{
    int64_t width = layout->rows > 0 ? view_count(v) / layout->rows : 0;
    int64_t shape[] = {layout->rows / layout->group_rows, layout->group_rows, width};
    const view *rows = plan_try_reshape(p, v, shape, COUNT_OF(shape));
    return rows && (width <= 1 || rows->strides[2] == 1) ? rows : NULL;
}

static const view *input_by_columns(struct plan *p, const view *v, int64_t columns)
{
    int64_t shape[] = {view_count(v), 1, 1, 1};
    v = plan_reshape(p, v, shape, COUNT_OF(shape));
    shape[0] = columns;
    return v->shape[0] == columns ? v : plan_expand(p, v, shape, COUNT_OF(shape));
}

/* ---- The layout ---- */

/* Rows such as some heads of each token are evenly spaced only within groups. */
static int64_t evenly_spaced_rows(const view *v, int leading)
{
    int64_t rows = 1;
    int64_t stride = 0;
    for (int dim = leading - 1; dim >= 0; dim--) {
        if (rows == 1)
            stride = v->strides[dim];
        else if (v->shape[dim] > 1 && v->strides[dim] != rows * stride)
            break;
        rows *= v->shape[dim];
    }
    return rows;
}

static int count_sums(const struct rows_call *call)
{
    int sums = 0;
    for (int i = 0; i < ROWS_OUTPUTS; i++)
        sums += call->column_sums[i] != NULL;
    return sums;
}

static int64_t band_rows(const struct rows_attributes *layout, bool sums)
{
    if (layout->split && sums)
        return layout->rows;
    int64_t columns = max_i64(layout->columns, 1);
    if (layout->split)
        return min_i64(ceil_div(SPLIT_BAND_BYTES / dtype_size(layout->dtype), columns),
                       layout->rows);
    int64_t rows = max_i64(LEAST_BAND_ELEMENTS / columns, ceil_div(layout->rows, BANDS));
    return min_i64(max_i64(rows, LEAST_BAND_ROWS), MOST_BAND_ROWS);
}

static struct rows_attributes layout_of(const struct rows_call *call)
{
    const view *model = call->model;
    int leading = model->rank - call->axes;
    struct rows_attributes layout = {
        .dtype = model->dtype,
        .rows = shape_count(model->shape, leading),
        .columns = shape_count(model->shape + leading, call->axes),
        .epsilon = call->epsilon,
    };
    layout.split = layout.rows > 0 && layout.rows <= ROWS_MAX_TILE &&
                   layout.columns > 2 * rows_segment(layout.dtype);
    layout.group_rows = max_i64(layout.split ? layout.rows : evenly_spaced_rows(model, leading), 1);
    layout.band_rows = band_rows(&layout, count_sums(call) > 0);
    return layout;
}

static const view *scratch_for(struct plan *p, const struct rows_attributes *layout, int sums)
{
    if (layout->split) {
        int64_t shape[] = {ceil_div(layout->columns, rows_segment(layout->dtype)),
                           layout->band_rows, sizeof(struct row_facts) / sizeof(double)};
        return plan_temp(p, F64, shape, COUNT_OF(shape));
    }
    if (sums == 0)
        return NULL;
    int64_t shape[] = {ceil_div(layout->rows, layout->band_rows), rows_sum_levels(layout), sums,
                       ceil_div(layout->columns, ROWS_PADDING) * ROWS_PADDING};
    return plan_temp(p, rows_lane_dtype(layout->dtype), shape, COUNT_OF(shape));
}

/* ---- The step ---- */

void plan_rows(struct plan *p, const struct rows_call *call)
{
    if (!plan_ok(p))
        return;
    struct rows_attributes layout = layout_of(call);
    void *options = call->options ? plan_alloc(p, call->options_size) : NULL;
    if (options)
        layout.options = memcpy(options, call->options, call->options_size);
    /* With one column, a statistic could be the same elements as a row that is still needed. */
    struct step step = {ENGINE_ROWS, (int)call->op, .in_place = layout.columns > 1,
                        .attributes = &layout};

    for (int i = 0; i < ROWS_INPUTS; i++) {
        if (call->column_in[i])
            step.in[i] = input_by_columns(p, call->column_in[i], layout.columns);
        else if (call->in[i])
            step.in[i] = try_by_rows(p, call->in[i], &layout);
        if (call->in[i] && !step.in[i])
            step.in[i] = try_by_rows(p, plan_dense(p, call->in[i]), &layout);
    }

    const view *written[ROWS_OUTPUTS] = {0};
    for (int i = 0; i < ROWS_OUTPUTS; i++) {
        if (call->column_sums[i]) {
            written[i] = plan_dense_for(p, call->column_sums[i]);
            step.out[i] = plan_try_reshape(p, written[i], (int64_t[]){layout.columns, 1, 1, 1}, 4);
        } else if (call->out[i]) {
            step.out[i] = try_by_rows(p, call->out[i], &layout);
        }
        if (call->out[i] && !step.out[i]) {
            written[i] = plan_dense_for(p, call->out[i]);
            step.out[i] = try_by_rows(p, written[i], &layout);
        }
    }
    step.out[ROWS_SCRATCH] = scratch_for(p, &layout, count_sums(call));
    plan_step(p, &step, sizeof layout);

    for (int i = ROWS_OUTPUTS - 1; i >= 0; i--)
        if (written[i])
            plan_copy(p, call->out[i] ? call->out[i] : call->column_sums[i], written[i]);
}
