#include "ops/loss/cross_entropy.h"

#include "ops/softmax/softmax.h"
#include "plan/reduce.h"

void plan_softmax_cross_entropy(struct plan *p, const view *features, const view *labels,
                                const view *loss, const view *backprop)
{
    expect_dtype_in(p, features, ALL_FLOATS);
    expect_rank(p, features, 2, 2);
    expect_same_dtype(p, labels, features);
    expect_broadcasts_to(p, labels, features);
    expect_same_dtype(p, loss, features);
    expect_shape(p, loss, features->shape, 1);
    if (!expect_like(p, backprop, features))
        return;

    enum dtype dtype = dtype_promote(features->dtype, F32);
    const view *terms = plan_temp_like(p, dtype, features);
    plan_softmax(p, LOG_SOFTMAX, features, 1, terms);
    plan_map_step(p, MAP_MUL_SCALED, dtype, terms, VIEWS(terms, labels, plan_real(p, -1)));
    plan_reduce(p, REDUCE_SUM, loss, terms, one_dim(1));
    plan_softmax(p, SOFTMAX, features, 1, terms);
    plan_map_step(p, MAP_SUB, dtype, backprop, VIEWS(terms, labels));
}
