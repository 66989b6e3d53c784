#include "ops/index/advanced.h"

#include "ops/index/scatter.h"

typedef unsigned member_set;

static member_set placeholders_in(const view_list *indices)
{
    member_set found = 0;
    for (int i = 0; i < indices->count; i++)
        found |= (member_set)(!indices->items[i] || is_placeholder(indices->items[i])) << i;
    return found;
}

static bool expect_index_count(struct plan *p, const view_list *indices, const view *self)
{
    if (indices->count >= 1 && indices->count <= self->rank)
        return plan_ok(p);
    return plan_refuse(p, "%s has %d members, but must have 1 to %d, as %s is %s", indices->name,
                       indices->count, self->rank, self->name, shape_text(self).chars);
}

/* Broadcasts an index into the shape that all of them have together. */
static bool join_index(struct plan *p, view *joint, const view *index)
{
    if (!widen_shape(joint, index))
        return plan_refuse(p, "%s is %s, which does not broadcast with the indices before it",
                           index->name, shape_text(index).chars);
    return expect_dtype_in(p, index, INDEX_DTYPES);
}

static void append_dim(struct selection *selection, int64_t extent, int follows)
{
    selection->shape[selection->rank] = extent;
    selection->attributes.follows[selection->rank++] = follows;
}

/* The indices' shape takes the place of their dimensions if those are adjacent, else comes first.
 */
static bool select_advanced(struct plan *p, struct selection *selection, const view *self,
                            const view_list *indices, member_set skipped)
{
    *selection = (struct selection){.attributes.wraps = true};
    struct index_attributes *attributes = &selection->attributes;
    view joint = {0};
    for (int dim = 0; dim < indices->count; dim++) {
        if (skipped >> dim & 1)
            continue;
        if (!join_index(p, &joint, indices->items[dim]))
            return false;
        selection->indices[attributes->indices] = indices->items[dim];
        attributes->indexed[attributes->indices++] = dim;
    }
    int count = attributes->indices;
    if (count == 0)
        return plan_refuse(p, "%s skips every dimension", indices->name);
    if (self->rank - count + joint.rank > MAX_RANK)
        return plan_refuse(p, "%s selects a tensor of rank %d, but the limit is %d", indices->name,
                           self->rank - count + joint.rank, MAX_RANK);

    bool adjacent = attributes->indexed[count - 1] - attributes->indexed[0] == count - 1;
    int place = adjacent ? attributes->indexed[0] : 0;
    for (int dim = 0; dim < self->rank; dim++) {
        for (int i = 0; dim == place && i < joint.rank; i++)
            append_dim(selection, joint.shape[i], -1);
        if (dim >= indices->count || skipped >> dim & 1)
            append_dim(selection, self->shape[dim], dim);
    }
    attributes->indices_end = place + joint.rank;
    return expect_countable(p, "the selection", selection->shape, selection->rank);
}

void plan_index(struct plan *p, const view *self, const view_list *indices, const view *out)
{
    expect_dtype_in(p, self, MOVABLE);
    expect_same_dtype(p, out, self);
    if (!expect_index_count(p, indices, self))
        return;
    /* An index that selects nothing looks like a placeholder, but shows in the result. */
    member_set skipped = placeholders_in(indices);
    if (skipped && view_count(out) == 0)
        return;
    struct selection selection;
    if (select_advanced(p, &selection, self, indices, skipped) &&
        expect_shape(p, out, selection.shape, selection.rank))
        plan_gather_step(p, out, self, &selection, NULL);
}

/* Whether a member that looks like a placeholder is an index with no entries. It is if nothing else
 * is an index, or if it broadcasts with those that are and has a dtype that self lacks: torch_npu
 * makes its placeholders like self. */
static bool selects_nothing(const view *self, const view_list *indices)
{
    bool has_index = false;
    bool has_empty = false;
    bool has_empty_index = false;
    for (int i = 0; i < indices->count; i++) {
        const view *index = indices->items[i];
        if (index && is_placeholder(index)) {
            has_empty = true;
            has_empty_index |= dtype_in(index->dtype, INDEX_DTYPES & ~SET(self->dtype));
        } else if (index) {
            has_index = true;
            if (index->rank > 0 && index->shape[index->rank - 1] > 1)
                return false;
        }
    }
    return has_index ? has_empty_index : has_empty;
}

void plan_index_put(struct plan *p, const view *self, const view_list *indices, const view *values,
                    bool accumulate, bool unsafe)
{
    (void)unsafe; /* checking costs next to nothing */
    enum index_op op = accumulate ? INDEX_ADD : INDEX_ASSIGN;
    expect_scatterable(p, op, self, values);
    if (!expect_index_count(p, indices, self) || selects_nothing(self, indices))
        return;
    struct selection selection;
    if (!select_advanced(p, &selection, self, indices, placeholders_in(indices)))
        return;

    while (values->rank > selection.rank && values->shape[0] == 1)
        values = plan_select(p, values, 0, 0);
    view selected = {.name = "the selection", .rank = selection.rank};
    for (int dim = 0; dim < selection.rank; dim++)
        selected.shape[dim] = selection.shape[dim];
    if (expect_broadcasts_to(p, values, &selected))
        plan_scatter_into(p, op, self, self, &selection, values);
}
