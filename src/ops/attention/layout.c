#include "ops/attention/layout.h"

#include <string.h>

static int dim_of(char letter)
{
    switch (letter) {
    case 'B': return BATCH;
    case 'N': return HEAD;
    case 'S':
    case 'T': return POSITION;
    default: return ELEMENT;
    }
}

bool is_packed(const char *layout) { return strchr(layout, 'T'); }

struct extents expect_extents(struct plan *p, const view *v, const char *layout, int64_t heads)
{
    struct extents extents = {{1, heads, 1, 1}};
    int rank = (int)strlen(layout);
    if (!expect_rank(p, v, rank, rank))
        return extents;
    for (int dim = 0; dim < rank; dim++)
        extents.of[dim_of(layout[dim])] = v->shape[dim];

    bool merged = layout[rank - 1] == 'H';
    if (extents.of[HEAD] != heads || (merged && extents.of[ELEMENT] % heads != 0))
        plan_refuse(p, "%s is %s, which as %s does not have %ld heads", v->name,
                    shape_text(v).chars, layout, heads);
    else if (merged)
        extents.of[ELEMENT] /= heads;
    return extents;
}

int64_t heads_in(const view *v, const char *layout, int64_t width)
{
    const char *heads = strchr(layout, 'N');
    if (v->rank != (int)strlen(layout))
        return 1;
    return max_i64(1, heads ? v->shape[heads - layout] : v->shape[v->rank - 1] / max_i64(width, 1));
}

struct extents extents_of(const view *canonical)
{
    struct extents extents;
    memcpy(extents.of, canonical->shape, sizeof extents.of);
    return extents;
}

struct extents with_width(struct extents extents, int64_t width)
{
    extents.of[ELEMENT] = width;
    return extents;
}

const view *plan_canonical(struct plan *p, const view *v, const char *layout,
                           struct extents extents)
{
    if (!v)
        return NULL;
    int rank = (int)strlen(layout);
    int64_t shape[CANONICAL_RANK] = {0};
    for (int dim = 0; dim < rank; dim++)
        shape[dim] = extents.of[dim_of(layout[dim])] * (layout[dim] == 'H' ? extents.of[HEAD] : 1);
    if (!expect_shape(p, v, shape, rank))
        return NULL;

    int64_t strides[CANONICAL_RANK] = {0};
    for (int dim = 0; dim < rank; dim++)
        strides[dim_of(layout[dim])] = v->strides[dim];
    if (layout[rank - 1] == 'H')
        strides[HEAD] = strides[ELEMENT] * extents.of[ELEMENT];
    view canonical = *v;
    canonical.rank = CANONICAL_RANK;
    for (int dim = 0; dim < CANONICAL_RANK; dim++) {
        canonical.shape[dim] = extents.of[dim];
        canonical.strides[dim] = extents.of[dim] == 1 ? 0 : strides[dim];
    }
    return plan_reinterpret(p, &canonical, v->dtype);
}

const view *plan_joined(struct plan *p, const view *first, const view *second, int dim)
{
    if (!second)
        return first;
    view both = *first;
    both.shape[dim] += second->shape[dim];
    const view *joined = plan_temp_like(p, first->dtype, &both);
    plan_copy(p, plan_slice(p, joined, dim, 0, first->shape[dim], 1), first);
    plan_copy(p, plan_slice(p, joined, dim, first->shape[dim], second->shape[dim], 1), second);
    return joined;
}
