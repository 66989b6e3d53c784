#include "graph/operators/distance.h"

#include "ops/linalg/geometry.h"

void infer_cdist_grad(struct plan *p, view *y, const view *x1)
{
    if (expect_known_rank(p, x1, 3, MAX_RANK))
        infer_reduced(p, y, x1, one_dim(x1->rank - 2), false);
}

void lower_cdist_grad(struct plan *p, const view *grad, const view *x1, const view *x2,
                      const view *distances, float order, const view *y)
{
    if (view_count(x1) == 0) {
        plan_fill(p, y, 0);
        return;
    }
    int last = x1->rank - 1;
    plan_cdist_backward(p, plan_select(p, grad, last, 0), plan_select(p, x1, last - 1, 0),
                        plan_select(p, x2, last - 2, 0), plan_select(p, distances, last, 0), order,
                        y);
}
