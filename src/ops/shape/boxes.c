#include "ops/shape/boxes.h"

#include "steps/index.h"

/* ---- Joining ---- */

void add_part(struct parts *parts, const view *part, int64_t start)
{
    if (view_count(part) == 0)
        return;
    parts->views[parts->count] = part;
    parts->starts[parts->count++] = start;
}

/* As matrices whose rows are the dimensions from `dim` on, and whose number is that of the
 * dimensions before `split`. Null if strides cannot give that, or if the rows are strided. */
static const view *try_matrices(struct plan *p, const view *v, int split, int dim)
{
    int64_t shape[] = {shape_count(v->shape, split), shape_count(v->shape + split, dim - split),
                       shape_count(v->shape + dim, v->rank - dim)};
    const view *matrices = plan_try_reshape(p, v, shape, 3);
    return matrices && abs_i64(matrices->strides[2]) <= 1 ? matrices : NULL;
}

static bool try_join_step(struct plan *p, const view *result, int split, int dim,
                          const struct parts *parts)
{
    int64_t starts[MAX_STEP_INPUTS];
    struct step step = {ENGINE_INDEX, INDEX_JOIN, .out = {try_matrices(p, result, split, dim)},
                        .attributes = starts};
    if (!step.out[0])
        return false;
    for (int i = 0; i < parts->count; i++) {
        const view *part = parts->views[i];
        step.in[i] = try_matrices(p, part, split, dim);
        if (!step.in[i] || (part->dtype != result->dtype && !view_is_constant(part)))
            return false;
        starts[i] = parts->starts[i] * shape_count(result->shape + dim + 1, result->rank - dim - 1);
    }
    plan_step(p, &step, (size_t)parts->count * sizeof *starts);
    return true;
}

void plan_join(struct plan *p, const view *result, int dim, const struct parts *parts)
{
    /* Parts of a longer row share few cache lines, and the map engine shares them out better. */
    enum { LONGEST_JOINED_ROW = 64 * KIB };
    int64_t row = shape_count(result->shape + dim, result->rank - dim) * dtype_size(result->dtype);
    if (!plan_ok(p))
        return;
    if (parts->count > 1 && row <= LONGEST_JOINED_ROW)
        for (int split = 0; split < max_i64(dim, 1); split++)
            if (try_join_step(p, result, split, dim, parts))
                return;
    for (int i = 0; i < parts->count; i++) {
        const view *part = parts->views[i];
        plan_copy(p, plan_slice(p, result, dim, parts->starts[i], part->shape[dim], 1), part);
    }
}

/* ---- Boxes ---- */

static int next_cut(const struct cuts *cuts, int dim, int rank)
{
    while (dim < rank && cuts->counts[dim] == 0)
        dim++;
    return dim;
}

/* With no function, boxes are copied, and those of the last cut in one step. */
static void visit(struct plan *p, const struct cuts *cuts, int dim, const view *result,
                  const view *input, box_function *function)
{
    dim = next_cut(cuts, dim, result->rank);
    if (dim == result->rank) {
        (function ? function : plan_copy)(p, result, input);
        return;
    }
    bool joins = !function && next_cut(cuts, dim + 1, result->rank) == result->rank;
    struct parts parts = {0};
    for (int i = 0; i < cuts->counts[dim] && plan_ok(p); i++) {
        const struct stretch *it = &cuts->stretches[dim][i];
        if (it->length <= 0)
            continue;
        const view *part = plan_slice(p, input, dim, it->from, it->length, it->step);
        if (joins)
            add_part(&parts, part, it->to);
        else
            visit(p, cuts, dim + 1, plan_slice(p, result, dim, it->to, it->length, 1), part,
                  function);
    }
    plan_join(p, result, dim, &parts);
}

void for_each_box(struct plan *p, const struct cuts *cuts, const view *result, const view *input,
                  box_function *function)
{
    if (plan_ok(p) && view_count(result) > 0)
        visit(p, cuts, 0, result, input, function);
}

void plan_copy_boxes(struct plan *p, const struct cuts *cuts, const view *result, const view *input)
{
    for_each_box(p, cuts, result, input, NULL);
}
