#include "ops/index/mask.h"

#include "ops/index/scatter.h"
#include "plan/reduce.h"
#include "plan/true_shape.h"

enum { MASK_DTYPES = SET(BOOL) | SET(U8) };

/* Dense bytes that are zero where the view is. */
static const view *plan_truths(struct plan *p, const view *v)
{
    return plan_dense_as(p, v, dtype_in(v->dtype, MASK_DTYPES | SET(I8)) ? v->dtype : BOOL);
}

void plan_masked_fill(struct plan *p, const view *self, const view *mask, const view *value)
{
    expect_dtype_in(p, mask, MASK_DTYPES);
    expect_broadcasts_to(p, mask, self);
    if (view_is_constant(value)) {
        expect_scatterable(p, INDEX_ASSIGN, self, value);
    } else {
        expect_dtype_in(p, self, STANDARD);
        expect_dtype_in(p, value, STANDARD);
        if (expect_one_element(p, value))
            value = plan_reshape(p, value, NULL, 0);
    }
    plan_fill_where(p, self, mask, value);
}

void plan_masked_scatter(struct plan *p, const view *self, const view *mask, const view *source)
{
    expect_dtype_in(p, mask, MASK_DTYPES);
    expect_broadcasts_to(p, mask, self);
    if (!expect_scatterable(p, INDEX_ASSIGN, self, source))
        return;
    int64_t count = view_count(source);
    const view *dense = plan_dense(p, self);
    struct step step = {ENGINE_INDEX, INDEX_EXPAND, .partial = true, .out = {dense},
                        .in = {plan_truths(p, plan_expand(p, mask, self->shape, self->rank)),
                               plan_reshape(p, source, &count, 1), dense}};
    plan_step(p, &step, 0);
    plan_copy(p, self, dense);
}

void plan_masked_select(struct plan *p, const view *self, const view *mask, const view *out)
{
    expect_dtype_in(p, self, STANDARD);
    expect_dtype_in(p, mask, MASK_DTYPES);
    expect_same_dtype(p, out, self);
    expect_rank(p, out, 1, 1);
    view joint = *self;
    widen_shape(&joint, mask);
    if (!expect_broadcast(p, &joint, VIEWS(self, mask), 2))
        return;

    const view *count = plan_count(p);
    struct step step = {ENGINE_INDEX, INDEX_COMPRESS, .partial = true, .out = {out, count},
                        .in = {plan_truths(p, plan_expand(p, mask, joint.shape, joint.rank)),
                               plan_dense(p, plan_expand(p, self, joint.shape, joint.rank))}};
    plan_step(p, &step, 0);
    plan_true_extent(p, out, 0, count);
}

void plan_nonzero(struct plan *p, const view *self, int counted_dim, const view *out)
{
    expect_dtype_in(p, self, STANDARD);
    expect_dtype(p, out, I64);
    if (!expect_rank(p, out, 2, 2))
        return;
    int64_t shape[] = {self->rank, self->rank};
    shape[counted_dim] = out->shape[counted_dim];
    if (!expect_shape(p, out, shape, 2))
        return;

    const view *count = plan_count(p);
    struct step step = {ENGINE_INDEX,
                        INDEX_NONZERO,
                        .partial = true,
                        .out = {out, count},
                        .in = {plan_truths(p, self)},
                        .attributes = &counted_dim};
    plan_step(p, &step, sizeof counted_dim);
    plan_true_extent(p, out, counted_dim, count);
}
