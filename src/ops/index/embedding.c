#include "ops/index/embedding.h"

#include "ops/norm/vector_norm.h"
#include "plan/index.h"

/* Each row of the result is the bag of the gradient's rows that name it, so it is written once. */
void plan_embedding_backward(struct plan *p, const view *gradient, const view *indices,
                             int64_t rows, int64_t padding, bool scale_by_frequency,
                             const view *out)
{
    expect_dtype_in(p, gradient, ALL_FLOATS);
    expect_dtype_in(p, indices, INDEX_DTYPES);
    expect_same_dtype(p, out, gradient);
    expect_range(p, "numWeights", rows, 0, INT64_MAX);
    if (!expect_rank(p, gradient, 1, MAX_RANK))
        return;
    int64_t count = view_count(indices);
    int64_t columns = gradient->shape[gradient->rank - 1];
    if (shape_count(gradient->shape, gradient->rank - 1) != count)
        plan_refuse(p, "%s is %s, but must have a row for each entry of %s, which is %s",
                    gradient->name, shape_text(gradient).chars, indices->name,
                    shape_text(indices).chars);
    if (!expect_shape(p, out, (int64_t[]){rows, columns}, 2) || columns == 0)
        return;

    const view *dense = plan_dense_for(p, out);
    plan_fold_rows_by_index(p, scale_by_frequency ? INDEX_BAG_MEAN : INDEX_BAG_SUM, dense,
                            plan_reshape(p, gradient, (int64_t[]){count, columns}, 2), indices,
                            (struct bag_attributes){padding});
    plan_copy(p, out, dense);
}

static bool expect_bag_inputs(struct plan *p, const struct bag_arguments *it)
{
    expect_dtype_in(p, it->weight, ALL_FLOATS);
    expect_rank(p, it->weight, 2, 2);
    expect_dtype_in(p, it->indices, INDEX_DTYPES);
    expect_rank(p, it->indices, 1, 1);
    expect_dtype_in(p, it->offsets, INDEX_DTYPES);
    expect_rank(p, it->offsets, 1, 1);
    expect_range(p, "mode", it->mode, 0, 2);
    expect_same_dtype(p, it->sample_weights, it->weight);
    expect_same_shape(p, it->sample_weights, it->indices);
    if (it->sample_weights && it->mode != 0)
        plan_refuse(p, "%s needs mode 0, but mode is %ld", it->sample_weights->name, it->mode);
    if (plan_ok(p) && it->offsets->shape[0] < it->include_last_offset)
        plan_refuse(p, "%s is empty, but includeLastOffset is true", it->offsets->name);
    return plan_ok(p) &&
           expect_range(p, "paddingIdx", it->padding, INT64_MIN, it->weight->shape[0] - 1);
}

void plan_embedding_bag(struct plan *p, const struct bag_arguments *it)
{
    static const enum index_op ops[] = {INDEX_BAG_SUM, INDEX_BAG_MEAN, INDEX_BAG_MAX};
    if (!expect_bag_inputs(p, it))
        return;
    int64_t shape[] = {it->offsets->shape[0] - it->include_last_offset, it->weight->shape[1]};
    const view *owners = unless_empty(it->owners);
    const view *winners = ops[it->mode] == INDEX_BAG_MAX ? it->winners : NULL;
    expect_same_dtype(p, it->out, it->weight);
    expect_shape(p, it->out, shape, 2);
    expect_dtype_in(p, it->owners, INDEX_DTYPES);
    expect_same_shape(p, owners, it->indices);
    expect_dtype_in(p, it->sizes, INDEX_DTYPES);
    if (!same_shape(it->sizes, it->offsets))
        expect_shape(p, it->sizes, shape, 1);
    expect_dtype_in(p, it->winners, INDEX_DTYPES);
    if (!expect_shape(p, winners, shape, 2))
        return;

    const view *sizes = plan_slice(p, it->sizes, 0, 0, shape[0], 1);
    struct bag_attributes attributes = {it->padding};
    struct step step = {ENGINE_INDEX,
                        (int)ops[it->mode],
                        .partial = true,
                        .attributes = &attributes,
                        .out = {plan_dense_for(p, it->out),
                                [BAG_SIZES] = plan_dense_for_as(p, sizes, I64),
                                [BAG_OWNERS] = plan_dense_for_as(p, owners, I64),
                                [BAG_WINNERS] = plan_dense_for_as(p, winners, I64)},
                        .in = {[BAG_TABLE] = plan_dense_rows(p, it->weight),
                               [BAG_ROWS] = plan_dense_as(p, it->indices, I64),
                               [BAG_STARTS] = plan_dense_as(p, it->offsets, I64),
                               [BAG_WEIGHTS] = plan_dense(p, it->sample_weights)}};
    if (shape[0] == 0)
        plan_fill(p, step.out[BAG_OWNERS], 0);
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, it->out, step.out[0]);
    plan_copy(p, sizes, step.out[BAG_SIZES]);
    plan_copy(p, owners, step.out[BAG_OWNERS]);
    plan_copy(p, winners, step.out[BAG_WINNERS]);
    plan_fill(p, plan_slice(p, it->sizes, 0, shape[0], it->sizes->shape[0] - shape[0], 1), 0);
    if (!winners)
        plan_fill(p, it->winners, 0);
}

/* All rows are read before any is written, so one that is named twice is scaled once. */
void plan_embedding_renorm(struct plan *p, const view *self, const view *indices, double max_norm,
                           double power)
{
    expect_dtype_in(p, self, ALL_FLOATS);
    if (!expect_rank(p, self, 2, 2))
        return;
    int64_t count = view_count(indices);
    struct selection selection;
    if (!select_slices(p, &selection, self, 0, plan_reshape(p, indices, &count, 1)))
        return;
    selection.attributes.wraps = true;
    const view *rows = plan_temp(p, self->dtype, selection.shape, 2);
    plan_gather_step(p, rows, self, &selection, NULL);
    plan_renorm(p, rows, plan_real(p, power), 0, plan_real(p, max_norm), rows);
    plan_scatter_step(p, INDEX_ASSIGN, self, &selection, rows);
}
