#include "plan/checks.h"

#include <string.h>

#include "plan/plan_internal.h"

struct text shape_text(const view *v) { return text_of_ints(v->shape, v->rank); }

static bool has_shape(const view *v, const int64_t *shape, int rank)
{
    bool same = v->rank == rank;
    for (int dim = 0; same && dim < rank; dim++)
        same = v->shape[dim] == shape[dim];
    return same;
}

bool same_shape(const view *a, const view *b) { return has_shape(a, b->shape, b->rank); }

bool expect_dtype(struct plan *p, const view *v, enum dtype dtype)
{
    return expect_dtype_in(p, v, SET(dtype));
}

bool expect_dtype_in(struct plan *p, const view *v, dtype_set dtypes)
{
    if (!v || dtype_in(v->dtype, dtypes))
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but must be %s%s", v->name, dtype_name(v->dtype),
                       dtypes & (dtypes - 1) ? "one of " : "", dtype_set_text(dtypes).chars);
}

bool expect_same_dtype(struct plan *p, const view *v, const view *model)
{
    if (!v || v->dtype == model->dtype)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but %s is %s", v->name, dtype_name(v->dtype), model->name,
                       dtype_name(model->dtype));
}

bool expect_castable(struct plan *p, enum dtype result, const view *out)
{
    if (!out || dtype_can_cast(result, out->dtype))
        return expect_dtype_in(p, out, STANDARD);
    return plan_refuse(p, "%s is %s, to which a result of %s cannot be cast", out->name,
                       dtype_name(out->dtype), dtype_name(result));
}

bool expect_dtype_attribute(struct plan *p, const char *name, enum dtype dtype, const view *out)
{
    if (!out || out->dtype == dtype)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but %s is %s", out->name, dtype_name(out->dtype), name,
                       dtype_name(dtype));
}

bool expect_rank(struct plan *p, const view *v, int low, int high)
{
    if (!v || (v->rank >= low && v->rank <= high))
        return plan_ok(p);
    struct text wanted = low == high ? text_of("%d", low) : text_of("%d to %d", low, high);
    return plan_refuse(p, "%s is %s, but must have rank %s", v->name, shape_text(v).chars,
                       wanted.chars);
}

bool expect_shape(struct plan *p, const view *v, const int64_t *shape, int rank)
{
    if (!v || has_shape(v, shape, rank))
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but must be %s", v->name, shape_text(v).chars,
                       text_of_ints(shape, rank).chars);
}

bool expect_same_shape(struct plan *p, const view *v, const view *model)
{
    if (!v || same_shape(v, model))
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but %s is %s", v->name, shape_text(v).chars, model->name,
                       shape_text(model).chars);
}

bool expect_like(struct plan *p, const view *v, const view *model)
{
    return expect_same_dtype(p, v, model) && expect_same_shape(p, v, model);
}

bool expect_countable(struct plan *p, const char *name, const int64_t *shape, int rank)
{
    int64_t count = 1;
    for (int dim = 0; dim < rank; dim++)
        if (__builtin_mul_overflow(count, max_i64(shape[dim], 1), &count) || count >= MAX_ELEMENTS)
            return plan_refuse(p, "%s would be %s, which has too many elements", name,
                               text_of_ints(shape, rank).chars);
    return plan_ok(p);
}

bool expect_broadcasts_to(struct plan *p, const view *v, const view *model)
{
    bool fits = !v || v->rank <= model->rank;
    for (int dim = 0; v && fits && dim < v->rank; dim++)
        fits = v->shape[dim] == 1 || v->shape[dim] == model->shape[model->rank - v->rank + dim];
    if (fits)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, which does not broadcast to %s, which is %s", v->name,
                       shape_text(v).chars, model->name, shape_text(model).chars);
}

bool expect_channels_first(struct plan *p, const view *v)
{
    if (!v || v->rank < 3 || v->buffer < 0 || !p->buffers[v->buffer].channels_last)
        return plan_ok(p);
    return plan_refuse(p,
                       "%s has a channels-last format, which is not implemented; describe it as "
                       "[N, C, ...] with strides",
                       v->name);
}

const view *wanted_output(struct plan *p, bool wanted, const view *out, const char *name)
{
    return wanted && expect_present(p, out, name) ? out : NULL;
}

int expect_dim(struct plan *p, const char *name, int64_t dim, const view *v)
{
    int rank = v->rank > 0 ? v->rank : 1;
    if (dim >= -rank && dim < rank)
        return (int)(dim < 0 ? dim + rank : dim);
    plan_refuse(p, "%s is %ld, but must be %d to %d, as %s is %s", name, dim, -rank, rank - 1,
                v->name, shape_text(v).chars);
    return 0;
}

bool expect_range(struct plan *p, const char *name, int64_t value, int64_t low, int64_t high)
{
    if (value >= low && value <= high)
        return plan_ok(p);
    if (high == INT64_MAX)
        return plan_refuse(p, "%s is %ld, but must be at least %ld", name, value, low);
    return plan_refuse(p, "%s is %ld, but must be %ld to %ld", name, value, low, high);
}

bool expect_count(struct plan *p, const int_list *list, int64_t count)
{
    if (!list || list->count == count)
        return plan_ok(p);
    return plan_refuse(p, "%s has %d entries, but must have %ld", list->name, list->count, count);
}

bool expect_members(struct plan *p, const view_list *list)
{
    if (list->count == 0)
        return plan_refuse(p, "%s is empty", list->name);
    for (int i = 0; i < list->count; i++)
        if (!list->items[i])
            return expect_present(p, NULL, text_of("%s[%d]", list->name, i).chars);
    return plan_ok(p);
}

bool expect_parallel(struct plan *p, const view_list *list, const view_list *model)
{
    if (list->count != model->count)
        return plan_refuse(p, "%s has length %d, but %s has length %d", list->name, list->count,
                           model->name, model->count);
    return expect_members(p, list);
}

int expect_choice(struct plan *p, const char *name, const char *text, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(text, choices[i]) == 0)
            return i;
    struct text allowed = {""};
    for (int i = 0; choices[i]; i++)
        text_append_item(&allowed, text_of("\"%s\"", choices[i]).chars);
    plan_refuse(p, "%s is \"%.64s\", but must be one of %s", name, text, allowed.chars);
    return 0;
}
