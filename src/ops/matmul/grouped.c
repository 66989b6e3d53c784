/* One matrix product for each group. Where shapes or the host tell the groups' sizes, each group is
 * an ordinary step on slices. Otherwise the engine reads them from the device. */
#include "ops/matmul/grouped.h"

enum { NO_SPLIT = -1, SPLIT_ROWS = 0, SPLIT_DEPTH = 2 };
enum { NO_ACTIVATION = 0, RELU = 1, TANH_GELU = 2, FAST_GELU = 4, SILU = 5 };
enum { ALL_GROUPS = -1 };

static int count_of(const view_list *list) { return list ? list->count : 0; }

/* Whether one weight, and one of each parameter, has the groups in its first dimension. */
static bool is_stacked(const struct grouped_matmul *g)
{
    return g->weight->count == 1 && g->weight->items[0]->rank == 3;
}

static int64_t weight_count(const struct grouped_matmul *g)
{
    return is_stacked(g) ? g->weight->items[0]->shape[0] : g->weight->count;
}

/* ---- Checks ---- */

static void expect_one_for_each_weight(struct plan *p, const struct grouped_matmul *g,
                                       const view_list *list)
{
    if (count_of(list) == 0 || !expect_members(p, list))
        return;
    const view *first = list->items[0];
    if (list->count != g->weight->count)
        plan_refuse(p, "%s has %d tensors, but weight has %d", list->name, list->count,
                    g->weight->count);
    else if (is_stacked(g) && expect_rank(p, first, 1, 3) && first->shape[0] != weight_count(g))
        plan_refuse(p, "%s is %s, but weight has %ld groups", first->name, shape_text(first).chars,
                    weight_count(g));
}

static void refuse_if_given(struct plan *p, const view_list *list, const char *reason)
{
    if (count_of(list) > 0)
        plan_refuse(p, "%s is given, but %s", list->name, reason);
}

static bool has_integer_x(const struct grouped_matmul *g)
{
    return !dtype_in(g->x->items[0]->dtype, ALL_FLOATS);
}

static void expect_kind_of_product(struct plan *p, const struct grouped_matmul *g)
{
    if (has_integer_x(g)) {
        refuse_if_given(p, g->antiquant_scale, "x is not floating");
        refuse_if_given(p, g->antiquant_offset, "x is not floating");
    } else {
        refuse_if_given(p, g->scale, "x is floating");
        refuse_if_given(p, g->offset, "x is floating");
        refuse_if_given(p, g->token_scale, "x is floating");
        if (count_of(g->antiquant_scale) == 0)
            refuse_if_given(p, g->antiquant_offset, "antiquantScale is not");
    }
    if (g->group_type == SPLIT_DEPTH && (has_integer_x(g) || count_of(g->antiquant_scale) > 0))
        plan_refuse(p, "groupType 2 is not implemented for quantised factors");
}

static bool expect_arguments(struct plan *p, const struct grouped_matmul *g)
{
    if (!expect_members(p, g->x) || !expect_members(p, g->weight) || !expect_members(p, g->out))
        return false;
    expect_range(p, "splitItem", g->split_item, 0, 3);
    expect_range(p, "groupListType", g->list_type, 0, 2);
    expect_range(p, "quantGroupSize", g->scale_depth, 0, INT32_MAX);
    if (g->group_type != NO_SPLIT && g->group_type != SPLIT_ROWS && g->group_type != SPLIT_DEPTH)
        plan_refuse(p, "groupType is %ld, but must be -1, 0 or 2", g->group_type);
    if (g->activation < NO_ACTIVATION || g->activation > SILU || g->activation == 3)
        plan_refuse(p, "actType is %ld, but must be 0, 1, 2, 4 or 5", g->activation);
    if (g->split_item >= 2 && g->out->count != 1)
        plan_refuse(p, "%s has %d tensors, but splitItem %ld joins them", g->out->name,
                    g->out->count, g->split_item);
    for (size_t i = 0; i < COUNT_OF(g->unimplemented); i++)
        refuse_if_given(p, g->unimplemented[i], "is not implemented");
    expect_kind_of_product(p, g);

    const view_list *parameters[] = {g->bias, g->scale, g->offset, g->antiquant_scale,
                                     g->antiquant_offset};
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        expect_one_for_each_weight(p, g, parameters[i]);
    if (count_of(g->token_scale) > 0 && expect_members(p, g->token_scale) &&
        g->token_scale->count != g->x->count)
        plan_refuse(p, "perTokenScale has %d tensors, but x has %d", g->token_scale->count,
                    g->x->count);
    for (int i = 0; i < g->weight->count; i++)
        expect_rank(p, g->weight->items[i], 2, is_stacked(g) ? 3 : 2);
    for (int i = 0; i < g->x->count; i++)
        expect_rank(p, g->x->items[i], 2, g->x->count == g->out->count ? MAX_RANK : 2);
    for (int i = 0; i < g->out->count; i++)
        expect_rank(p, g->out->items[i], 2, MAX_RANK);
    return plan_ok(p);
}

/* ---- One step ---- */

/* A weight or a parameter. For all groups at once, it has rank 3. */
static const view *of_group(struct plan *p, const struct grouped_matmul *g, const view_list *list,
                            int64_t group)
{
    if (count_of(list) == 0)
        return NULL;
    const view *v = list->items[g->weight->count == 1 ? 0 : group];
    if (!is_stacked(g))
        return v;
    while (v->rank < 3)
        v = plan_unsqueeze(p, v, 1);
    return group == ALL_GROUPS ? v : plan_select(p, v, 0, group);
}

/* A scale with several rows has one for each equal part of K. */
static int64_t scale_depth_of(struct plan *p, const struct grouped_matmul *g, const view *scale,
                              const view *x)
{
    int64_t rows = scale && scale->rank >= 2 ? scale->shape[scale->rank - 2] : 1;
    int64_t depth = x->shape[x->rank - 1] * (x->dtype == I32 ? 8 : 1);
    if (rows <= 1)
        return 0;
    int64_t each = g->scale_depth > 0 ? g->scale_depth : depth / rows;
    if (each % GEMM_SCALE_UNIT != 0 || each == 0 || (g->scale_depth == 0 && each * rows != depth))
        plan_refuse(p, "%s is %s, but its rows must share K = %ld in multiples of %d", scale->name,
                    shape_text(scale).chars, depth, GEMM_SCALE_UNIT);
    return each;
}

struct operands {
    const view *out, *x, *token_scale;
};

static void plan_group(struct plan *p, const struct grouped_matmul *g, struct operands o,
                       int64_t group, const struct grouping *grouping)
{
    const view *weight = of_group(p, g, g->weight, group);
    const view *bias = of_group(p, g, g->bias, group);
    const view *scale = of_group(p, g, has_integer_x(g) ? g->scale : g->antiquant_scale, group);
    const view *offset = of_group(p, g, has_integer_x(g) ? g->offset : g->antiquant_offset, group);
    int64_t depth = scale_depth_of(p, g, scale, o.x);
    if (!plan_ok(p))
        return;
    if (has_integer_x(g))
        plan_integer_product(p, (struct integer_product){o.out, o.x, weight, scale, o.token_scale,
                                                         bias, offset, depth, grouping});
    else
        plan_weighted(p,
                      (struct weighted){o.out, o.x, weight, scale, offset, bias, depth, grouping});
}

/* ---- Sizes that only the device knows ---- */

static void plan_listed_groups(struct plan *p, const struct grouped_matmul *g, struct operands o)
{
    bool split_depth = g->group_type == SPLIT_DEPTH;
    bool pairs = g->list_type == GEMM_LIST_INDEXED_SIZES;
    const view *list = g->group_list;
    if (!expect_dtype(p, list, I64) || !expect_rank(p, list, 1 + pairs, 1 + pairs) ||
        !expect_rank(p, o.x, 2, 2) || !expect_rank(p, o.out, 2 + split_depth, 2 + split_depth))
        return;
    int64_t total = split_depth ? o.out->shape[0] : weight_count(g);
    expect_shape(p, list, (int64_t[]){pairs ? list->shape[0] : total, 2}, list->rank);
    if (split_depth && (pairs || g->weight->count > 1 || is_stacked(g) || count_of(g->bias) > 0))
        plan_refuse(p, "groupType 2 takes one weight of rank 2, no bias, and groupListType 0 or 1");
    if (g->weight->count > 1 && o.x->dtype == I8 && g->weight->items[0]->dtype != I8)
        plan_refuse(p, "weight has %d tensors, but int8 times int4 takes one", g->weight->count);

    struct grouping grouping = {plan_dense(p, list),
                                {(enum gemm_list_type)g->list_type, split_depth, 0, total, total}};
    if (g->weight->count == 1) {
        plan_group(p, g, o, ALL_GROUPS, &grouping);
        return;
    }
    for (grouping.groups.count = 1; grouping.groups.first < total; grouping.groups.first++)
        plan_group(p, g, o, grouping.groups.first, &grouping);
}

/* ---- Sizes that are known ---- */

static const view *piece_of(struct plan *p, const view *v, int dim, int64_t start, int64_t size)
{
    if (!v || !plan_ok(p))
        return v;
    if (dim < v->rank && size >= 0 && size <= v->shape[dim] - start)
        return plan_slice(p, v, dim, start, size, 1);
    plan_refuse(p, "%s is %s, but a group has a size of %ld from %ld on", v->name,
                shape_text(v).chars, size, start);
    return v;
}

static int64_t size_of_group(const struct grouped_matmul *g, int group, int64_t start)
{
    if (g->host_list && g->host_list->count > 0)
        return (int64_t)((uint64_t)g->host_list->items[group] - (uint64_t)start);
    if (g->x->count > 1)
        return g->x->items[group]->shape[0];
    if (g->group_type != SPLIT_DEPTH)
        return g->out->items[group]->shape[0];
    const view *weight = g->weight->items[is_stacked(g) ? 0 : group];
    return weight->shape[weight->rank - 2];
}

static void plan_known_groups(struct plan *p, const struct grouped_matmul *g, const view **outs)
{
    int64_t groups = weight_count(g);
    bool has_host_list = g->host_list && g->host_list->count > 0;
    bool cuts_x = g->x->count != groups || (groups == 1 && has_host_list);
    bool cuts_out = g->out->count != groups || (cuts_x && g->split_item >= 2);
    bool split_depth = cuts_x && g->group_type == SPLIT_DEPTH;
    expect_range(p, "the number of groups", groups, 0, MAX_UNROLLED);
    if (has_host_list)
        expect_count(p, g->host_list, groups);
    if ((cuts_x && g->x->count > 1) || (cuts_out && g->split_item < 2) ||
        (cuts_x && cuts_out && !has_host_list))
        plan_refuse(p, "x has %d tensors and %s has %d, but weight has %ld groups", g->x->count,
                    g->out->name, g->out->count, groups);

    int64_t start = 0;
    for (int group = 0; group < groups && plan_ok(p); group++) {
        int own = cuts_x ? 0 : group;
        struct operands o = {outs[cuts_out ? 0 : group], g->x->items[own],
                             count_of(g->token_scale) > 0 ? g->token_scale->items[own] : NULL};
        int64_t size = size_of_group(g, group, start);
        if (cuts_x) {
            o.x = piece_of(p, o.x, split_depth, start, size);
            o.token_scale = piece_of(p, o.token_scale, 0, start, size);
        }
        if (cuts_out)
            o.out = piece_of(p, o.out, 0, start, size);
        plan_group(p, g, o, group, NULL);
        if (plan_ok(p) && (cuts_x || cuts_out))
            start += size;
    }
    if (cuts_out && plan_ok(p) && !cuts_x && start != outs[0]->shape[0])
        plan_refuse(p, "%s is %s, but x has %ld rows", outs[0]->name, shape_text(outs[0]).chars,
                    start);
    if (cuts_out && plan_ok(p))
        plan_fill(p, plan_slice(p, outs[0], 0, start, outs[0]->shape[0] - start, 1), 0);
}

/* ---- Activations and int8, which follow when all groups are done ---- */

static void plan_last_step(struct plan *p, const struct grouped_matmul *g, const view *out,
                           const view *values)
{
    const view *to = out->dtype == I8 ? values : out;
    if (g->activation == RELU)
        plan_map_step(p, MAP_AT_LEAST, F32, to, VIEWS(values, plan_real(p, 0)));
    else if (g->activation == TANH_GELU)
        plan_map_step(p, MAP_GELU_TANH, F32, to, VIEWS(values));
    else if (g->activation == FAST_GELU)
        plan_map_step(p, MAP_FAST_GELU, F32, to, VIEWS(values));
    else if (g->activation == SILU)
        plan_map_step(p, MAP_SILU, F32, to, VIEWS(values));
    if (out->dtype == I8)
        plan_round_to_int8(p, out, values);
}

void plan_grouped_matmul(struct plan *p, struct grouped_matmul g)
{
    if (!expect_arguments(p, &g))
        return;
    const view **values = plan_alloc(p, (size_t)g.out->count * sizeof(view *));
    for (int i = 0; values && i < g.out->count; i++) {
        const view *out = g.out->items[i];
        dtype_set integers = SET(I8) | (g.activation == NO_ACTIVATION ? SET(I32) : 0);
        expect_dtype_in(p, out, FLOATS | (has_integer_x(&g) ? integers : 0));
        bool staged = out->dtype == I8 || g.activation != NO_ACTIVATION;
        values[i] = staged ? plan_temp_like(p, F32, out) : out;
    }
    if (!values || !plan_ok(p))
        return;

    if (g.group_list && g.group_type != NO_SPLIT && g.x->count == 1 && g.split_item >= 2)
        plan_listed_groups(
            p, &g,
            (struct operands){values[0], g.x->items[0],
                              count_of(g.token_scale) ? g.token_scale->items[0] : NULL});
    else
        plan_known_groups(p, &g, values);
    for (int i = 0; i < g.out->count; i++)
        if (values[i] != g.out->items[i])
            plan_last_step(p, &g, g.out->items[i], values[i]);
}
