#include "plan/fill.h"

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/overlap.h"
#include "plan/plan_internal.h"
#include "plan/reduce.h"

enum { MAX_PIECES = 4096 };

struct fill {
    const view *whole, *value;
    int pieces;
};

static bool overlaps_itself(const view *v) { return view_count(v) > 1 && view_overlaps_itself(v); }

/* The shortest dimension whose slices are free of overlap, or else the shortest of all. */
static int dim_to_cut(const view *v)
{
    int best = -1;
    bool best_suffices = false;
    for (int dim = 0; dim < v->rank; dim++) {
        if (v->shape[dim] == 1)
            continue;
        view slice = *v;
        slice.shape[dim] = 1;
        slice.strides[dim] = 0;
        bool suffices = !overlaps_itself(&slice);
        if (best < 0 || (suffices == best_suffices ? v->shape[dim] < v->shape[best] : suffices)) {
            best = dim;
            best_suffices = suffices;
        }
    }
    return best;
}

/* Steps that write one buffer run one after another. The mask is null, or has the shape of `to`. */
static void plan_pieces(struct plan *p, struct fill *fill, const view *to, const view *mask)
{
    if (overlaps_itself(to)) {
        int dim = dim_to_cut(to);
        for (int64_t i = 0; i < to->shape[dim] && plan_ok(p); i++)
            plan_pieces(p, fill, plan_slice(p, to, dim, i, 1, 1),
                        mask ? plan_slice(p, mask, dim, i, 1, 1) : NULL);
    } else if (++fill->pieces > MAX_PIECES) {
        plan_refuse(p, "%s overlaps itself in more than %d pieces: it is %s with strides %s",
                    to->name, MAX_PIECES, shape_text(fill->whole).chars,
                    text_of_ints(fill->whole->strides, fill->whole->rank).chars);
    } else if (mask) {
        plan_map_step(p, MAP_WHERE, to->dtype, to, VIEWS(mask, fill->value, to));
    } else {
        plan_copy(p, to, fill->value);
    }
}

/* Drops a dimension that only repeats elements, or that continues another without a gap. */
static bool absorb_a_dim(view *v)
{
    for (int outer = 0; outer < v->rank; outer++) {
        for (int inner = 0; inner < v->rank && v->shape[outer] > 1; inner++) {
            int64_t stride = v->strides[outer];
            int64_t unit = v->strides[inner];
            bool continues = inner != outer && v->shape[inner] > 1 && unit != 0 &&
                             stride % unit == 0 && stride / unit > 0 &&
                             stride / unit <= v->shape[inner];
            if (!continues && stride != 0)
                continue;
            if (continues)
                v->shape[inner] += (v->shape[outer] - 1) * (stride / unit);
            v->shape[outer] = 1;
            v->strides[outer] = 0;
            return true;
        }
    }
    return false;
}

static void allow_self_overlap(struct plan *p, const view *v)
{
    if (v->buffer >= 0)
        p->buffers[v->buffer].filled = true;
}

void plan_fill_with(struct plan *p, const view *self, const view *value)
{
    if (!plan_ok(p))
        return;
    allow_self_overlap(p, self);
    if (!overlaps_itself(self)) {
        plan_copy(p, self, value);
        return;
    }
    view *distinct = plan_clone(p, self);
    while (absorb_a_dim(distinct))
        continue;
    plan_pieces(p, &(struct fill){self, value}, distinct, NULL);
}

void plan_fill_where(struct plan *p, const view *self, const view *mask, const view *value)
{
    if (!plan_ok(p))
        return;
    allow_self_overlap(p, self);
    if (!overlaps_itself(self)) {
        plan_map_step(p, MAP_WHERE, self->dtype, self, VIEWS(mask, value, self));
        return;
    }
    mask = plan_expand(p, mask, self->shape, self->rank);
    const view *distinct = self;
    dim_set repeated = 0;
    for (int dim = 0; dim < self->rank; dim++) {
        if (self->strides[dim] != 0)
            continue;
        distinct = plan_slice(p, distinct, dim, 0, 1, 1);
        if (mask->strides[dim] == 0)
            mask = plan_slice(p, mask, dim, 0, 1, 1);
        else
            repeated |= one_dim(dim);
    }
    if (repeated) {
        const view *any = plan_reduced_temp(p, mask->dtype, mask, repeated);
        plan_reduce(p, REDUCE_MAX, any, mask, repeated);
        mask = any;
    }
    plan_pieces(p, &(struct fill){self, value}, distinct, mask);
}
