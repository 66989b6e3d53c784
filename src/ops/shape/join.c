#include "ops/shape/join.h"

#include "ops/shape/boxes.h"

/* Members are promoted together, and the result must be castable to the output. */
static bool expect_joinable(struct plan *p, const view_list *tensors, const view *out)
{
    if (!expect_members(p, tensors))
        return false;
    for (int i = 0; i < tensors->count; i++) {
        const view *member = tensors->items[i];
        if (member->dtype == out->dtype)
            expect_dtype_in(p, member, MOVABLE);
        else if (expect_dtype_in(p, member, STANDARD))
            expect_castable(p, member->dtype, out);
    }
    return plan_ok(p);
}

/* Lays the members end to end along a dimension, which those of a lower rank get as a new one. */
static void plan_members(struct plan *p, const view *out, int dim, const view_list *tensors)
{
    struct parts parts = {0};
    int64_t start = 0;
    int64_t length = 0;
    for (int i = 0; i < tensors->count && plan_ok(p); i++) {
        const view *member = tensors->items[i];
        if (view_count(member) > 0) {
            member = member->rank < out->rank ? plan_unsqueeze(p, member, dim) : member;
            add_part(&parts, member, length);
            length += member->shape[dim];
        }
        if (parts.count == MAX_STEP_INPUTS || i == tensors->count - 1) {
            plan_join(p, plan_slice(p, out, dim, start, length, 1), dim, &parts);
            start += length;
            length = parts.count = 0;
        }
    }
}

/* PyTorch lets a tensor of shape [0] join those of any other. */
void plan_cat(struct plan *p, const view_list *tensors, int64_t dim, const view *out)
{
    if (!expect_joinable(p, tensors, out))
        return;
    const view *model = tensors->items[0];
    for (int i = 1; i < tensors->count && is_placeholder(model); i++)
        model = tensors->items[i];
    if (is_placeholder(model)) {
        expect_same_shape(p, out, model);
        return;
    }
    expect_rank(p, model, 1, MAX_RANK);
    int along = expect_dim(p, "dim", dim, model);

    view expected = *model;
    int64_t length = 0;
    for (int i = 0; i < tensors->count; i++) {
        const view *member = tensors->items[i];
        if (is_placeholder(member))
            continue;
        expected.shape[along] = member->shape[along];
        if (!expect_rank(p, member, model->rank, model->rank) ||
            !expect_shape(p, member, expected.shape, expected.rank))
            return;
        length = min_i64(length + member->shape[along], INT64_MAX / 2);
    }
    expected.shape[along] = length;
    expect_shape(p, out, expected.shape, expected.rank);
    plan_members(p, out, along, tensors);
}

void plan_stack(struct plan *p, const view_list *tensors, int64_t dim, const view *out)
{
    if (!expect_joinable(p, tensors, out))
        return;
    const view *model = tensors->items[0];
    if (!expect_range(p, "dim", dim, -model->rank - 1, model->rank))
        return;
    int along = (int)(dim < 0 ? dim + model->rank + 1 : dim);
    view expected = *plan_unsqueeze(p, model, along);
    if (plan_ok(p))
        expected.shape[along] = tensors->count;
    expect_shape(p, out, expected.shape, expected.rank);
    for (int i = 0; i < tensors->count; i++)
        expect_same_shape(p, tensors->items[i], model);
    plan_members(p, out, along, tensors);
}

void plan_split(struct plan *p, const view *self, const int_list *sizes, int64_t dim,
                const view_list *outs)
{
    expect_dtype_in(p, self, MOVABLE);
    expect_rank(p, self, 1, MAX_RANK);
    int along = expect_dim(p, "dim", dim, self);
    expect_members(p, outs);
    expect_count(p, sizes, outs->count);

    int64_t at = 0;
    for (int i = 0; i < outs->count && plan_ok(p); i++) {
        int64_t size = sizes->items[i];
        if (size < 0 || size > self->shape[along] - at) {
            at = -1;
            break;
        }
        const view *part = plan_slice(p, self, along, at, size, 1);
        expect_same_dtype(p, outs->items[i], self);
        expect_shape(p, outs->items[i], part->shape, part->rank);
        plan_copy(p, outs->items[i], part);
        at += size;
    }
    if (at != self->shape[along])
        plan_refuse(p, "%s is %s, which does not divide the %ld positions of dimension %d of %s",
                    sizes->name, text_of_ints(sizes->items, sizes->count).chars, self->shape[along],
                    along, self->name);
}

/* ---- Joining chunks ---- */

static int64_t chunk_length(const view *v, int dim, int64_t chunks)
{
    return ceil_div(v->shape[dim], chunks) * shape_count(v->shape + dim + 1, v->rank - dim - 1);
}

/* Lays each row of the matrix along the rows of one matrix of the target, and zeros after it. */
static void plan_wrapped(struct plan *p, const view *target, const view *matrix)
{
    int64_t width = target->shape[2];
    int64_t whole = matrix->shape[1] / width;
    int64_t rest = matrix->shape[1] % width;
    const view *filled = plan_slice(p, target, 1, 0, whole, 1);
    plan_copy(p, filled,
              plan_reshape(p, plan_slice(p, matrix, 1, 0, whole * width, 1), filled->shape, 3));
    plan_fill(p, plan_slice(p, target, 1, whole, target->shape[1] - whole, 1), 0);
    if (rest > 0)
        plan_copy(p, plan_slice(p, plan_select(p, target, 1, whole), 1, 0, rest, 1),
                  plan_slice(p, matrix, 1, whole * width, rest, 1));
}

void plan_chunk_cat(struct plan *p, const view_list *tensors, int64_t dim, int64_t chunks,
                    const view *out)
{
    expect_range(p, "numChunks", chunks, 1, INT32_MAX);
    expect_dtype_in(p, out, STANDARD);
    if (!expect_joinable(p, tensors, out))
        return;
    const view *model = tensors->items[0];
    int along = expect_dim(p, "dim", dim, model);
    if (!expect_range(p, "dim", along, 0, MAX_RANK - 2))
        return;
    view expected = *model;
    expected.rank = along + 2;
    expected.shape[along] = chunks;
    expected.shape[along + 1] = 0;
    for (int i = 0; i < tensors->count; i++) {
        const view *member = tensors->items[i];
        view leading = *member;
        for (int j = 0; j < along; j++)
            leading.shape[j] = model->shape[j];
        if (!expect_rank(p, member, along + 1, MAX_RANK) ||
            !expect_shape(p, member, leading.shape, leading.rank))
            return;
        expected.shape[along + 1] =
            min_i64(expected.shape[along + 1] + chunk_length(member, along, chunks), INT64_MAX / 2);
    }
    if (!expect_shape(p, out, expected.shape, expected.rank) || view_count(out) == 0)
        return;

    int64_t rows = shape_count(model->shape, along);
    const view *dense = plan_dense_for(p, out);
    const view *cube = plan_reshape(p, dense, (int64_t[]){rows, chunks, out->shape[along + 1]}, 3);
    for (int64_t i = 0, at = 0; i < tensors->count && plan_ok(p); i++) {
        const view *member = tensors->items[i];
        int64_t length = chunk_length(member, along, chunks);
        if (length > 0)
            plan_wrapped(p, plan_slice(p, cube, 2, at, length, 1),
                         plan_reshape(p, member, (int64_t[]){rows, view_count(member) / rows}, 2));
        at += length;
    }
    plan_copy(p, out, dense);
}
