#include "ops/linalg/geometry.h"

#include <math.h>

#include "ops/linalg/matrices.h"

static void plan_distance_step(struct plan *p, struct step step, double order, const view *out)
{
    if (!(order >= 0))
        plan_refuse(p, "p is %g, but must be at least 0", order);
    enum dtype dtype = lane_dtype(out);
    struct linalg_attributes attributes = {.order = order};
    step.engine = ENGINE_LINALG;
    step.attributes = &attributes;
    step.out[0] = plan_dense_for_as(p, out, dtype);
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, step.out[0]);
}

static bool expect_points(struct plan *p, const view *x1, const view *x2, const view *distances)
{
    if (!expect_matrices(p, x1, ALL_FLOATS) || !expect_matrices(p, x2, ALL_FLOATS))
        return false;
    if (columns_of(x1) != columns_of(x2))
        return plan_refuse(p, "%s is %s and %s is %s, but both must end in the same size", x1->name,
                           shape_text(x1).chars, x2->name, shape_text(x2).chars);
    return expect_batches(p, distances, x1, x2, rows_of(x1), rows_of(x2));
}

void plan_cdist(struct plan *p, const view *x1, const view *x2, double order, int64_t mode,
                const view *out)
{
    if (!expect_range(p, "computeMode", mode, 0, 2) || !expect_points(p, x1, x2, out))
        return;
    enum dtype dtype = lane_dtype(out);
    struct step step = {.op = LINALG_DISTANCES,
                        .flops = 3 * view_count(out) * columns_of(x1),
                        .in = {plan_for_batch(p, x1, out, dtype),
                               plan_for_batch(p, plan_transpose(p, x2), out, dtype)}};
    plan_distance_step(p, step, order, out);
}

void plan_cdist_backward(struct plan *p, const view *grad, const view *x1, const view *x2,
                         const view *distances, double order, const view *out)
{
    if (!expect_points(p, x1, x2, distances) || !expect_like(p, grad, distances) ||
        !expect_matrices_like(p, out, distances, rows_of(x1), columns_of(x1)))
        return;
    enum dtype dtype = lane_dtype(out);
    struct step step = {.op = LINALG_DISTANCES_GRADIENT,
                        .flops = 3 * view_count(out) * rows_of(x2),
                        .in = {plan_for_batch(p, x1, out, dtype), plan_for_batch(p, x2, out, dtype),
                               plan_dense_as(p, distances, dtype), plan_dense_as(p, grad, dtype)}};
    /* The largest gap is found by its equality with the distance, which a half has rounded. */
    order = order == -1 ? INFINITY : order;
    if (isinf(order) && out->dtype != dtype) {
        const view *unrounded = plan_temp_like(p, dtype, distances);
        plan_cdist(p, step.in[0], step.in[1], order, 0, unrounded);
        step.in[2] = unrounded;
    }
    plan_distance_step(p, step, order, out);
}

void plan_pdist(struct plan *p, const view *self, double order, const view *out)
{
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_same_dtype(p, out, self);
    if (!expect_rank(p, self, 2, 2) ||
        !expect_range(p, "the number of rows", rows_of(self), 0, INT32_MAX) ||
        !expect_shape(p, out, (int64_t[]){rows_of(self) * (rows_of(self) - 1) / 2}, 1))
        return;
    enum dtype dtype = lane_dtype(out);
    struct step step = {
        .op = LINALG_PAIR_DISTANCES,
        .flops = 3 * view_count(out) * columns_of(self),
        .in = {plan_dense_as(p, self, dtype), plan_dense_as(p, plan_transpose(p, self), dtype)}};
    plan_distance_step(p, step, order, out);
}

void plan_cross(struct plan *p, const view *self, const view *other, int64_t dim, const view *out)
{
    expect_dtype_in(p, self, NUMBERS);
    expect_same_dtype(p, other, self);
    expect_same_dtype(p, out, self);
    expect_rank(p, self, 1, MAX_RANK);
    expect_rank(p, other, self->rank, self->rank);
    int along = expect_dim(p, "dim", dim, self);
    if (plan_ok(p) && (self->shape[along] != 3 || other->shape[along] != 3))
        plan_refuse(p, "%s is %s and %s is %s, but dimension %d of both must be 3", self->name,
                    shape_text(self).chars, other->name, shape_text(other).chars, along);
    if (!expect_broadcast(p, out, VIEWS(self, other), 2))
        return;

    enum dtype dtype = dtype_in(out->dtype, HALVES) ? F32 : out->dtype;
    const view *product = plan_temp_like(p, dtype, plan_select(p, out, along, 0));
    for (int i = 0; i < 3; i++) {
        int next = (i + 1) % 3;
        int last = (i + 2) % 3;
        plan_map_step(p, MAP_MUL, dtype, product,
                      VIEWS(plan_select(p, self, along, next), plan_select(p, other, along, last)));
        plan_map_step(p, MAP_ADDCMUL, dtype, plan_select(p, out, along, i),
                      VIEWS(product, plan_select(p, self, along, last),
                            plan_select(p, other, along, next), plan_integer(p, -1)));
    }
}
