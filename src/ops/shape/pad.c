#include "ops/shape/pad.h"

#include "ops/index/scatter.h"
#include "ops/shape/boxes.h"
#include "plan/reduce.h"

enum { INSIDE, BEFORE, AFTER };

/* Cuts a dimension that runs from position `begin` of the input up to `end`. */
static void cut_dimension(struct stretch *stretches, enum pad_mode mode, int64_t extent,
                          int64_t begin, int64_t end)
{
    int64_t inside = max_i64(begin, 0);
    int64_t after = max_i64(begin, extent);
    bool reflects = mode == PAD_REFLECT;
    stretches[INSIDE] = (struct stretch){inside - begin, min_i64(end, extent) - inside, inside, 1};
    stretches[BEFORE] =
        (struct stretch){0, min_i64(end, 0) - begin, reflects ? -begin : 0, -reflects};
    stretches[AFTER] = (struct stretch){
        after - begin, end - after, reflects ? 2 * (extent - 1) - after : extent - 1, -reflects};
}

/* Checks the padding against both tensors, and adds it to cuts that are empty. */
static bool read_padding(struct plan *p, struct cuts *cuts, enum pad_mode mode, const view *self,
                         const int_list *padding, const view *padded)
{
    const int64_t longest = (int64_t)1 << 56;
    if (padding->count % 2 != 0 || padding->count > 2 * self->rank)
        return plan_refuse(
            p, "%s has %d entries, but must have pairs for at most the %d dimensions of %s",
            padding->name, padding->count, self->rank, self->name);
    view result = *self;
    for (int pair = 0; pair < padding->count / 2; pair++) {
        int dim = self->rank - 1 - pair;
        int64_t extent = self->shape[dim];
        int64_t before = padding->items[2 * pair];
        int64_t after = padding->items[2 * pair + 1];
        int64_t most = mode == PAD_REFLECT                    ? extent - 1
                       : mode == PAD_REPLICATE && extent == 0 ? 0
                                                              : longest;
        if (max_i64(before, after) > most || min_i64(before, after) < -longest ||
            extent + before + after < 0)
            return plan_refuse(p, "%s is %s, which does not suit dimension %d of %s, which is %s",
                               padding->name, text_of_ints(padding->items, padding->count).chars,
                               dim, self->name, shape_text(self).chars);
        result.shape[dim] = extent + before + after;
        cuts->counts[dim] = before == 0 && after == 0 ? 0 : MAX_STRETCHES;
        cut_dimension(cuts->stretches[dim], mode, extent, -before, extent + after);
    }
    expect_same_dtype(p, padded, self);
    return expect_shape(p, padded, result.shape, result.rank);
}

void plan_constant_pad(struct plan *p, const view *self, const int_list *pad, const view *value,
                       const view *out)
{
    struct cuts cuts = {0};
    if (!expect_scatterable(p, INDEX_ASSIGN, self, value) ||
        !read_padding(p, &cuts, PAD_CONSTANT, self, pad, out))
        return;
    int last = self->rank - 1;
    while (last >= 0 && cuts.counts[last] == 0)
        last--;
    /* Each dimension's borders are filled only within the inside of those before it. */
    for (int dim = 0; dim <= last; dim++) {
        if (cuts.counts[dim] == 0)
            continue;
        const struct stretch *inside = &cuts.stretches[dim][INSIDE];
        struct parts parts = {0};
        for (const struct stretch *it = inside + BEFORE; it <= inside + AFTER; it++) {
            view border = *out;
            border.shape[dim] = max_i64(it->length, 0);
            add_part(&parts, plan_expand(p, value, border.shape, border.rank), it->to);
        }
        self = plan_slice(p, self, dim, inside->from, max_i64(inside->length, 0), 1);
        if (dim == last) {
            add_part(&parts, self, inside->to);
            plan_join(p, out, dim, &parts);
            return;
        }
        for (int i = 0; i < parts.count; i++)
            plan_copy(p, plan_slice(p, out, dim, parts.starts[i], parts.views[i]->shape[dim], 1),
                      value);
        out = plan_slice(p, out, dim, inside->to, self->shape[dim], 1);
    }
    plan_copy(p, out, self);
}

static bool expect_padded_dims(struct plan *p, const view *self, const int_list *padding, int dims)
{
    expect_count(p, padding, 2 * dims);
    return expect_rank(p, self, dims + 1, dims + 2);
}

void plan_pad(struct plan *p, enum pad_mode mode, int dims, const view *self,
              const int_list *padding, const view *out)
{
    struct cuts cuts = {0};
    expect_dtype_in(p, self, STANDARD);
    if (expect_padded_dims(p, self, padding, dims) &&
        read_padding(p, &cuts, mode, self, padding, out))
        plan_copy_boxes(p, &cuts, out, self);
}

/* ---- Gradients ---- */

static void copy_box_back(struct plan *p, const view *gradient, const view *target)
{
    plan_copy(p, target, gradient);
}

static void add_box(struct plan *p, const view *gradient, const view *target)
{
    view distinct = *target;
    for (int dim = 0; dim < target->rank; dim++)
        distinct.shape[dim] = target->strides[dim] == 0 ? 1 : target->shape[dim];
    if (!same_shape(&distinct, target)) {
        target = plan_expand(p, target, distinct.shape, distinct.rank);
        const view *sums = plan_temp_like(p, target->dtype, target);
        plan_sum_to(p, sums, gradient);
        gradient = sums;
    }
    plan_map_step(p, MAP_ADD, target->dtype, target, VIEWS(target, gradient));
}

void plan_pad_backward(struct plan *p, enum pad_mode mode, int dims, const view *gradient,
                       const view *self, const int_list *padding, const view *out)
{
    struct cuts cuts = {0};
    expect_dtype_in(p, self, INEXACT);
    expect_like(p, out, self);
    if (!expect_padded_dims(p, self, padding, dims) ||
        !read_padding(p, &cuts, mode, self, padding, gradient))
        return;

    const view *sums = dtype_in(out->dtype, HALVES) ? plan_temp_like(p, F32, out) : out;
    bool crops = false;
    for (int i = 0; i < padding->count; i++)
        crops |= padding->items[i] < 0;
    if (crops) {
        plan_fill(p, sums, 0);
        for_each_box(p, &cuts, gradient, sums, add_box);
    } else {
        struct cuts insides = cuts;
        for (int dim = 0; dim < self->rank; dim++)
            insides.counts[dim] = cuts.counts[dim] > 0;
        for_each_box(p, &insides, gradient, sums, copy_box_back);
        /* Every other box has a first dimension in which it is outside. */
        for (int dim = 0; dim < self->rank; dim++) {
            if (cuts.counts[dim] == 0)
                continue;
            struct cuts outside = cuts;
            outside.stretches[dim][INSIDE].length = 0;
            for_each_box(p, &outside, gradient, sums, add_box);
            cuts.counts[dim] = 1;
        }
    }
    plan_copy(p, out, sums);
}
