/* Operators that only move elements. Most become views, and so cost nothing inside a stage. */
#include "graph/operators/shapes.h"

static struct text list_text(const int_list *list)
{
    return text_of_ints(list->items, list->count);
}

void infer_assign(struct plan *p, view *result, const view *ref, const view *value, bool validate)
{
    expect_same_dtype(p, ref, value);
    if (validate)
        expect_agreeing(p, ref, value);
    infer_like(p, result, value);
}

void infer_reshape(struct plan *p, view *y, const view *x, const int_list *shape)
{
    if (!infer_from_list(p, y, shape, UNKNOWN_EXTENT) || is_too_large(y))
        return;
    int open = NO_PORT;
    int64_t known = 1;
    for (int dim = 0; dim < y->rank; dim++) {
        if (y->shape[dim] == UNKNOWN_EXTENT && open != NO_PORT)
            plan_refuse(p, "shape is %s, but only one entry may be -1", list_text(shape).chars);
        open = y->shape[dim] == UNKNOWN_EXTENT ? dim : open;
        known *= y->shape[dim] == UNKNOWN_EXTENT ? 1 : y->shape[dim];
    }
    if (!plan_ok(p) || !shape_is_known(x))
        return;
    if (open != NO_PORT && known > 0)
        y->shape[open] = view_count(x) / known;
    if (!shape_is_known(y) || view_count(y) != view_count(x))
        plan_refuse(p, "shape is %s, which does not fit x, %s", list_text(shape).chars,
                    shape_text(x).chars);
}

/* Whether the list and the rank are known, and the list has `each` entries for each dimension. */
static bool expect_one_per_dim(struct plan *p, const int_list *list, const view *x, int each)
{
    return list && x->rank != UNKNOWN_RANK && expect_count(p, list, each * x->rank);
}

static void read_order(struct plan *p, int *order, const view *x, const int_list *perm)
{
    for (int dim = 0; dim < x->rank; dim++)
        order[dim] = expect_dim(p, "an entry of perm", perm->items[dim], x);
}

void infer_transpose(struct plan *p, view *y, const view *x, const int_list *perm)
{
    if (!expect_one_per_dim(p, perm, x, 1))
        return;
    int order[MAX_RANK];
    read_order(p, order, x, perm);
    expect_dims(p, perm, x);
    y->rank = x->rank;
    for (int dim = 0; dim < x->rank; dim++)
        y->shape[dim] = x->shape[order[dim]];
}

const view *lower_transpose(struct plan *p, const view *x, const int_list *perm)
{
    int order[MAX_RANK];
    read_order(p, order, x, perm);
    return plan_permute(p, x, order);
}

void infer_slice(struct plan *p, view *y, const view *x, const int_list *offsets,
                 const int_list *size)
{
    if (!expect_entries_from(p, offsets, 0) || !expect_entries_from(p, size, -1) ||
        !expect_one_per_dim(p, offsets, x, 1) || !expect_one_per_dim(p, size, x, 1))
        return;
    set_shape(y, size->items, x->rank);
    for (int dim = 0; dim < x->rank; dim++) {
        if (x->shape[dim] == UNKNOWN_EXTENT)
            continue;
        int64_t rest = x->shape[dim] - offsets->items[dim];
        if (rest < 0 || size->items[dim] > rest)
            plan_refuse(p, "offsets is %s and size is %s, which leaves x, %s",
                        list_text(offsets).chars, list_text(size).chars, extents_text(x).chars);
        y->shape[dim] = size->items[dim] == -1 ? rest : size->items[dim];
    }
}

const view *lower_slice(struct plan *p, const view *x, const int_list *offsets, const view *y)
{
    for (int dim = 0; dim < x->rank; dim++)
        x = plan_slice(p, x, dim, offsets->items[dim], y->shape[dim], 1);
    return x;
}

void infer_broadcast_to(struct plan *p, view *y, const view *x, const int_list *shape)
{
    if (infer_from_list(p, y, shape, 0) && shape_is_known(x))
        expect_broadcasts_to(p, x, y);
}

void infer_pad(struct plan *p, view *y, const view *x, const int_list *paddings)
{
    if (!expect_entries_from(p, paddings, 0) || !expect_one_per_dim(p, paddings, x, 2))
        return;
    infer_like(p, y, x);
    for (int dim = 0; dim < x->rank; dim++)
        if (x->shape[dim] != UNKNOWN_EXTENT)
            y->shape[dim] += paddings->items[2 * dim] + paddings->items[2 * dim + 1];
}

/* From the outside in, so that each element is written once. */
void lower_pad(struct plan *p, const view *x, const int_list *paddings, const view *y)
{
    for (int dim = 0; dim < x->rank; dim++) {
        int64_t before = paddings->items[2 * dim];
        int64_t after = paddings->items[2 * dim + 1];
        plan_fill(p, plan_slice(p, y, dim, 0, before, 1), 0);
        plan_fill(p, plan_slice(p, y, dim, before + x->shape[dim], after, 1), 0);
        y = plan_slice(p, y, dim, before, x->shape[dim], 1);
    }
    plan_copy(p, y, x);
}
