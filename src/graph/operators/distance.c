#include "graph/operators/distance.h"

#include "ops/linalg/geometry.h"

static bool batch_broadcasts_to(const view *v, const view *model)
{
    bool fits = shape_is_known(v) && v->rank >= 2 && v->rank <= model->rank;
    for (int back = 1; fits && back <= v->rank; back++) {
        int64_t extent = v->shape[v->rank - back];
        fits = extent == model->shape[model->rank - back] || (back > 2 && extent == 1);
    }
    return fits;
}

/* torch_npu gives y the shape that x1 had before it was broadcast. */
void infer_cdist_grad(struct plan *p, view *y, const view *x1, const view *declared)
{
    if (!expect_known_rank(p, x1, 3, MAX_RANK))
        return;
    infer_reduced(p, y, x1, one_dim(x1->rank - 2), false);
    if (batch_broadcasts_to(declared, y))
        set_shape(y, declared->shape, declared->rank);
}

void lower_cdist_grad(struct plan *p, const view *grad, const view *x1, const view *x2,
                      const view *distances, float order, const view *y)
{
    if (view_count(x1) == 0) {
        plan_fill(p, y, 0);
        return;
    }
    int last = x1->rank - 1;
    const view *points = plan_select(p, x1, last - 1, 0);
    const view *each = same_shape(y, points) ? y : plan_temp_like(p, y->dtype, points);
    plan_cdist_backward(p, plan_select(p, grad, last, 0), points, plan_select(p, x2, last - 2, 0),
                        plan_select(p, distances, last, 0), order, each);
    if (each != y)
        plan_sum_to(p, y, each);
}
