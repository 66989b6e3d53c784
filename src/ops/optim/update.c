#include "ops/optim/update.h"

#include "plan/reduce.h"

/* The dimensions from the largest stride to the smallest, so that channels-last counts as dense. */
static void memory_order(int *order, const view *v)
{
    for (int dim = 0; dim < v->rank; dim++) {
        int at = dim;
        for (; at > 0 && v->strides[order[at - 1]] < v->strides[dim]; at--)
            order[at] = order[at - 1];
        order[at] = dim;
    }
}

void plan_update(struct plan *p, const struct step *step, int tensors, size_t attributes_size)
{
    const view *model = step->out[0];
    if (!plan_ok(p) || view_count(model) == 0)
        return;
    bool permutes = !view_is_dense(model);
    int order[MAX_RANK];
    memory_order(order, model);

    struct step dense = *step;
    const view *homes[MAX_STEP_OUTPUTS];
    for (int i = 0; i < tensors; i++) {
        const view *v = step->in[i] ? step->in[i] : step->out[i];
        homes[i] = v = v && permutes ? plan_permute(p, v, order) : v;
        v = step->in[i] ? plan_dense_as(p, v, model->dtype) : plan_dense_for(p, v);
        dense.in[i] = step->in[i] ? v : NULL;
        dense.out[i] = step->out[i] ? v : NULL;
    }
    dense.engine = ENGINE_OPTIMIZER;
    dense.in_place = true;
    plan_step(p, &dense, attributes_size);
    for (int i = 0; i < tensors; i++)
        if (dense.out[i])
            plan_copy(p, homes[i], dense.out[i]);
}

bool expect_number(struct plan *p, const view *v, dtype_set dtypes)
{
    expect_dtype_in(p, v, dtypes);
    return expect_one_element(p, v);
}
