/* Quantisation with scales that follow from the data. */
#include "ops/quant/dynamic_quant.h"

#include <float.h>

/* A block that is larger is cut into parts, unless there are enough blocks for all threads. */
enum { PART_ELEMENTS = 32 * KIB, ENOUGH_CHUNKS = 256 };

enum granularity { PER_TOKEN, PER_CHANNEL, PER_TENSOR };

struct dynamic {
    const view *x, *smoothing, *group_ends;
    const view *y, *scales, *offsets;
    struct dynamic_attributes attributes;
};

static void plan_dynamic_step(struct plan *p, enum quant_op op, struct dynamic *d)
{
    struct dynamic_attributes *a = &d->attributes;
    int64_t blocks = view_count(d->scales);
    if (!plan_ok(p) || blocks == 0)
        return;
    a->parts = min_i64(a->block_rows * a->block_columns / PART_ELEMENTS, ENOUGH_CHUNKS / blocks);
    const view *parts =
        a->parts > 1 ? plan_temp(p, F32, (int64_t[]){blocks, a->parts, 2}, 3) : NULL;

    struct staged y = plan_stage(p, d->y);
    struct staged scales = plan_stage(p, d->scales);
    struct staged offsets = plan_stage(p, d->offsets);
    struct step step = {.engine = ENGINE_QUANT,
                        .op = op,
                        .out = {y.dense, scales.dense, offsets.dense, parts},
                        .in = {plan_dense(p, d->x), plan_dense_as(p, d->smoothing, F32),
                               plan_dense_as(p, d->group_ends, I64)},
                        .attributes = a};
    plan_step(p, &step, sizeof *a);
    plan_deliver(p, y);
    plan_deliver(p, scales);
    plan_deliver(p, offsets);
}

/* Takes the last `rank` dimensions of x, 1 or 2, as those of a matrix. */
static void cut_into_matrices(struct dynamic *d, int rank)
{
    const view *x = d->x;
    int64_t outer = shape_count(x->shape, x->rank - rank);
    d->attributes.matrices = rank == 2 ? outer : 1;
    d->attributes.rows = rank == 2 ? x->shape[x->rank - 2] : outer;
    d->attributes.columns = x->shape[x->rank - 1];
}

static void plan_per_channel(struct plan *p, struct dynamic *d)
{
    if (d->group_ends)
        plan_refuse(p, "%s is given, but \"perchannel\" takes none", d->group_ends->name);
    if (!expect_rank(p, d->x, 2, MAX_RANK))
        return;
    cut_into_matrices(d, 2);
    if (d->smoothing)
        expect_shape(p, d->smoothing, (int64_t[]){d->attributes.rows, 1},
                     d->smoothing->rank == 2 ? 2 : 1);
    view each_column = *d->x;
    each_column.shape[each_column.rank - 2] = d->attributes.columns;
    expect_shape(p, d->scales, each_column.shape, each_column.rank - 1);
    plan_dynamic_step(p, QUANT_COLUMNS, d);
}

static void expect_column_smoothing(struct plan *p, const struct dynamic *d)
{
    int64_t columns = d->attributes.columns;
    if (!d->group_ends) {
        expect_shape(p, d->smoothing, &columns, 1);
        return;
    }
    expect_dtype_in(p, d->group_ends, INDEX_DTYPES);
    expect_present(p, d->smoothing, "smoothScales, which groupIndex needs,");
    if (expect_rank(p, d->group_ends, 1, 1) && d->group_ends->shape[0] == 0)
        plan_refuse(p, "%s is empty", d->group_ends->name);
    expect_shape(p, d->smoothing, (int64_t[]){view_count(d->group_ends), columns}, 2);
}

static void plan_whole_rows(struct plan *p, struct dynamic *d, enum granularity granularity)
{
    struct dynamic_attributes *a = &d->attributes;
    cut_into_matrices(d, 1);
    expect_column_smoothing(p, d);
    if (granularity == PER_TOKEN)
        expect_scale_of_each_row(p, d->scales, d->x);
    else if (d->scales->rank > 0)
        expect_shape(p, d->scales, (int64_t[]){1}, 1);

    if (granularity == PER_TENSOR && !d->smoothing) {
        a->columns *= a->rows;
        a->rows = 1;
    }
    a->block_rows = granularity == PER_TOKEN ? 1 : a->rows;
    a->block_columns = a->columns;
    plan_dynamic_step(p, QUANT_BLOCKS, d);
}

static struct dynamic_rule expect_rule(struct plan *p, enum dtype format, bool symmetric,
                                       float highest)
{
    struct dynamic_rule rule = symmetric_rule(format);
    rule.asymmetric = !symmetric;
    if (highest == 0) {
        rule.lowest = quant_lowest(format);
    } else if (highest >= 1 && highest <= rule.highest) {
        rule.highest = highest;
        rule.lowest = -highest;
    } else {
        plan_refuse(p, "dstTypeMax is %g, but must be 0, or 1 to %g for %s", highest, rule.highest,
                    dtype_name(format));
    }
    return rule;
}

void plan_dynamic_quant(struct plan *p, const view *x, const view *smoothing,
                        const view *group_ends, enum dtype dtype, bool symmetric, const char *mode,
                        float highest, const view *y, const view *scales, const view *offsets)
{
    struct dynamic d = {x, smoothing, group_ends, y, scales, .offsets = symmetric ? NULL : offsets};
    enum granularity granularity =
        expect_choice(p, "quantMode", mode, CHOICES("pertoken", "perchannel", "pertensor"));
    expect_dtype_in(p, x, FLOATS);
    expect_rank(p, x, 1, MAX_RANK);
    expect_dtype_in(p, smoothing, FLOATS);
    expect_codes(p, y, CODES, x);
    expect_format_attribute(p, dtype, y);
    expect_dtype(p, scales, F32);
    if (!symmetric)
        expect_present(p, offsets, "offsetOut, which asymmetric quantisation needs,");
    d.attributes.rule = expect_rule(p, format_of(y), symmetric, highest);
    if (!expect_like(p, d.offsets, scales))
        return;

    if (granularity == PER_CHANNEL)
        plan_per_channel(p, &d);
    else
        plan_whole_rows(p, &d, granularity);
}

void plan_dynamic_block_quant(struct plan *p, const view *x, double least_scale,
                              const char *round_mode, enum dtype dtype, int64_t block_rows,
                              int64_t block_columns, float highest, const view *y,
                              const view *scales)
{
    expect_dtype_in(p, x, FLOATS);
    expect_rank(p, x, 2, 3);
    if (!(least_scale >= 0 && least_scale <= FLT_MAX))
        plan_refuse(p, "minScale is %g, but must be finite and not negative", least_scale);
    expect_choice(p, "roundMode", round_mode, CHOICES("rint"));
    expect_range(p, "rowBlockSize", block_rows, 1, INT64_MAX);
    expect_range(p, "colBlockSize", block_columns, 1, INT64_MAX);
    expect_codes(p, y, BYTE_CODES, x);
    expect_format_attribute(p, dtype, y);
    if (!expect_dtype(p, scales, F32))
        return;

    struct dynamic d = {.x = x, .y = y, .scales = scales, .attributes.rule = symmetric_rule(dtype)};
    struct dynamic_attributes *a = &d.attributes;
    if (highest != 0)
        a->rule = expect_rule(p, dtype, true, highest);
    cut_into_matrices(&d, 2);
    a->rule.least_scale = (float)least_scale;
    a->block_rows = min_i64(block_rows, max_i64(a->rows, 1));
    a->block_columns = min_i64(block_columns, max_i64(a->columns, 1));
    int64_t grid[] = {a->matrices, ceil_div(a->rows, a->block_rows),
                      ceil_div(a->columns, a->block_columns)};
    expect_shape(p, scales, grid + 3 - x->rank, x->rank);
    plan_dynamic_step(p, QUANT_BLOCKS, &d);
}
