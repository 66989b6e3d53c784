#include "graph/operators/rules.h"

bool expect_known_rank(struct plan *p, const view *v, int low, int high)
{
    return !v ? plan_ok(p) : v->rank != UNKNOWN_RANK && expect_rank(p, v, low, high);
}

bool expect_agreeing(struct plan *p, const view *v, const view *model)
{
    if (!v || shapes_agree(v, model))
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but %s is %s", v->name, extents_text(v).chars, model->name,
                       extents_text(model).chars);
}

bool expect_extent(struct plan *p, const view *v, int dim, int64_t extent, const char *what)
{
    if (!v || v->rank <= dim || v->shape[dim] < 0 || extent < 0 || v->shape[dim] == extent)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but its dimension %d must be %ld, %s", v->name,
                       extents_text(v).chars, dim, extent, what);
}

bool expect_single(struct plan *p, const view *v)
{
    expect_known_rank(p, v, 0, 1);
    return expect_extent(p, v, 0, 1, "since it holds one value");
}

bool expect_entries_from(struct plan *p, const int_list *list, int64_t least)
{
    const int64_t most = (int64_t)1 << 48; /* so that sums of a few cannot overflow */
    for (int i = 0; list && i < list->count; i++)
        if (list->items[i] < least || list->items[i] > most)
            return plan_refuse(p, "%s is %s, but each entry must be from %ld to 2^48", list->name,
                               text_of_ints(list->items, list->count).chars, least);
    return list && plan_ok(p);
}

enum dtype expect_dtype_number(struct plan *p, const char *name, int64_t number, dtype_set dtypes)
{
    bool plausible = number >= 0 && number <= INT8_MAX;
    enum dtype dtype = plausible ? dtype_from_acl((aclDataType)number) : NO_DTYPE;
    if (dtype_in(dtype, dtypes))
        return dtype;
    plan_refuse(p, "%s is %ld (%s), but must be one of %s", name, number, dtype_name(dtype),
                dtype_set_text(dtypes).chars);
    return F32;
}

void set_shape(view *out, const int64_t *shape, int rank)
{
    out->rank = rank;
    for (int dim = 0; dim < rank; dim++)
        out->shape[dim] = shape[dim];
}

bool infer_from_list(struct plan *p, view *out, const int_list *shape, int64_t least)
{
    if (!expect_entries_from(p, shape, least))
        return false;
    if (shape->count > MAX_RANK)
        return plan_refuse(p, "%s has %d entries, but the highest rank is %d", shape->name,
                           shape->count, MAX_RANK);
    set_shape(out, shape->items, shape->count);
    return true;
}

void infer_as(struct plan *p, view *out, const view *model, enum dtype dtype)
{
    if (!plan_ok(p))
        return;
    set_shape(out, model->shape, model->rank);
    out->dtype = dtype;
}

void infer_like(struct plan *p, view *out, const view *model)
{
    infer_as(p, out, model, model->dtype);
}

static bool refuse_broadcast(struct plan *p, const view *const *inputs)
{
    struct text text = {""};
    for (; *inputs; inputs++)
        text_append_item(&text,
                         text_of("%s is %s", (*inputs)->name, extents_text(*inputs).chars).chars);
    return plan_refuse(p, "the shapes do not broadcast: %s", text.chars);
}

void infer_broadcast(struct plan *p, view *out, const view *const *inputs)
{
    int64_t shape[MAX_RANK] = {1, 1, 1, 1, 1, 1, 1, 1}; /* aligned at its end */
    int rank = 0;
    bool rank_is_known = true;
    for (const view *const *it = inputs; *it; it++) {
        rank_is_known &= (*it)->rank != UNKNOWN_RANK;
        rank = (*it)->rank > rank ? (*it)->rank : rank;
        for (int dim = 0; dim < (*it)->rank; dim++) {
            int64_t extent = (*it)->shape[dim];
            int64_t *joint = &shape[MAX_RANK - (*it)->rank + dim];
            if (*joint == 1 || (*joint == UNKNOWN_EXTENT && extent != 1))
                *joint = extent;
            else if (extent != 1 && extent != UNKNOWN_EXTENT && extent != *joint)
                refuse_broadcast(p, inputs);
        }
    }
    if (rank_is_known)
        set_shape(out, shape + MAX_RANK - rank, rank);
}

void infer_reduced(struct plan *p, view *out, const view *in, dim_set dims, bool keep)
{
    if (!plan_ok(p) || in->rank == UNKNOWN_RANK)
        return;
    out->rank = 0;
    for (int dim = 0; dim < in->rank; dim++)
        if (keep || !(dims & one_dim(dim)))
            out->shape[out->rank++] = dims & one_dim(dim) ? 1 : in->shape[dim];
}

const view *lower_map(struct plan *p, enum map_op op, enum dtype dtype, const view *model,
                      const view *const *operands)
{
    const view *out = plan_temp_like(p, map_result_dtype(op, dtype), model);
    plan_map_step(p, op, dtype, out, operands);
    return out;
}

const view *lower_single(struct plan *p, const view *v) { return plan_reshape(p, v, NULL, 0); }
