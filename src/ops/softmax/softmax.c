#include "ops/softmax/softmax.h"

#include <math.h>

#include "ops/other/sequence.h"
#include "plan/rows.h"
#include "steps/softmax.h"

static enum rows_op softmax_rows_op(const view *x)
{
    return x->shape[x->rank - 1] <= rows_segment(x->dtype) ? ROWS_SHORT_SOFTMAX : ROWS_SOFTMAX;
}

static void plan_along_rows(struct plan *p, enum softmax_kind kind, const view *x, const view *dy,
                            const view *out)
{
    struct rows_call call = {.model = x,
                             .axes = 1,
                             .in = {[SOFTMAX_X] = x, [SOFTMAX_DY] = dy},
                             .out = {[SOFTMAX_OUT] = out}};
    if (dy)
        call.op = kind == SOFTMAX ? ROWS_SOFTMAX_GRAD : ROWS_LOG_SOFTMAX_GRAD;
    else
        call.op = kind == SOFTMAX ? softmax_rows_op(x) : ROWS_LOG_SOFTMAX;
    plan_rows(p, &call);
}

static void plan_across_channels(struct plan *p, enum softmax_kind kind, int dim, const view *x,
                                 const view *dy, const view *out)
{
    struct channels_attributes attributes = {
        x->dtype,
        .shape = {shape_count(x->shape, dim), 1, x->shape[dim],
                  shape_count(x->shape + dim + 1, x->rank - dim - 1), 1},
    };
    struct step step = {ENGINE_CHANNELS, .in_place = true, .attributes = &attributes};
    if (dy)
        step.op = kind == SOFTMAX ? CHANNELS_SOFTMAX_GRAD : CHANNELS_LOG_SOFTMAX_GRAD;
    else
        step.op = kind == SOFTMAX ? CHANNELS_SOFTMAX : CHANNELS_LOG_SOFTMAX;

    int64_t scratch = softmax_scratch_count(&attributes.shape);
    step.in[SOFTMAX_X] = plan_dense(p, x);
    step.in[SOFTMAX_DY] = plan_dense(p, dy);
    step.out[SOFTMAX_OUT] = plan_dense_for(p, out);
    step.out[SOFTMAX_SCRATCH] = plan_temp(p, lane_dtype(x), &scratch, 1);
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, step.out[SOFTMAX_OUT]);
}

/* Dimensions that do not move through memory count as outermost. */
static int64_t reach_of(const view *v, int dim)
{
    return v->strides[dim] == 0 ? INT64_MAX : abs_i64(v->strides[dim]);
}

/* Takes the dimensions in the order in which x lies in memory, so that neither engine needs a
 * transposed copy of it. With dy, the step is the gradient's, and x is the forward output. */
static void plan_softmax_step(struct plan *p, enum softmax_kind kind, int dim, const view *x,
                              const view *dy, const view *out)
{
    if (!plan_ok(p) || view_count(x) == 0)
        return;
    const view *operands[] = {x, dy, out};
    int order[MAX_RANK];
    int position = 0;
    for (int i = 0; i < x->rank; i++) {
        int outside = 0;
        for (int j = 0; j < x->rank; j++)
            outside +=
                reach_of(x, j) > reach_of(x, i) || (reach_of(x, j) == reach_of(x, i) && j < i);
        order[outside] = i;
        position = i == dim ? outside : position;
    }
    for (size_t i = 0; i < COUNT_OF(operands); i++)
        if (operands[i])
            operands[i] = x->rank == 0 ? plan_unsqueeze(p, operands[i], 0)
                                       : plan_permute(p, operands[i], order);

    if (position == operands[0]->rank - 1)
        plan_along_rows(p, kind, operands[0], operands[1], operands[2]);
    else
        plan_across_channels(p, kind, position, operands[0], operands[1], operands[2]);
}

void plan_softmax(struct plan *p, enum softmax_kind kind, const view *self, int64_t dim,
                  const view *out)
{
    bool widens = dtype_in(self->dtype, HALVES) && out->dtype == F32;
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_same_shape(p, out, self);
    if (!widens)
        expect_same_dtype(p, out, self);
    int axis = expect_dim(p, "dim", dim, self);
    if (widens)
        plan_copy(p, out, self);
    plan_softmax_step(p, kind, axis, widens ? out : self, NULL, out);
}

void plan_softmax_backward(struct plan *p, enum softmax_kind kind, const view *grad_output,
                           const view *output, int64_t dim, const view *grad_input)
{
    bool narrows = output->dtype == F32 && dtype_in(grad_input->dtype, HALVES);
    expect_dtype_in(p, output, ALL_FLOATS);
    expect_like(p, grad_output, output);
    expect_same_shape(p, grad_input, output);
    if (!narrows)
        expect_same_dtype(p, grad_input, output);
    int axis = expect_dim(p, "dim", dim, output);
    const view *result = narrows ? plan_temp_like(p, F32, output) : grad_input;
    plan_softmax_step(p, kind, axis, output, grad_output, result);
    plan_copy(p, grad_input, result);
}

const view *plan_causal_mask(struct plan *p, const view *x)
{
    const int64_t *shape = x->shape + x->rank - 2;
    int64_t side = max_i64(shape[0], shape[1]);
    const view *positions = plan_temp(p, I64, &side, 1);
    plan_range(p, plan_integer(p, 0), plan_integer(p, side), plan_integer(p, 1), false, positions);
    const view *rows = plan_unsqueeze(p, plan_slice(p, positions, 0, 0, shape[0], 1), 1);
    const view *mask = plan_temp(p, BOOL, shape, 2);
    plan_map_step(p, MAP_LESS, I64, mask, VIEWS(rows, plan_slice(p, positions, 0, 0, shape[1], 1)));
    return mask;
}

void plan_scaled_masked_softmax(struct plan *p, const view *x, const view *mask, double scale,
                                bool fixed_triu_mask, const view *out)
{
    expect_dtype_in(p, x, FLOATS);
    expect_rank(p, x, fixed_triu_mask ? 2 : 1, MAX_RANK);
    expect_dtype(p, mask, BOOL);
    expect_broadcasts_to(p, mask, x);
    expect_like(p, out, x);
    if (!plan_ok(p) || view_count(x) == 0)
        return;
    if (fixed_triu_mask)
        mask = plan_causal_mask(p, x);

    struct masked_softmax_options options = {isnan(scale) ? NAN : scale};
    struct rows_call call = {
        .op = softmax_rows_op(x),
        .model = x,
        .axes = 1,
        .options = &options,
        .options_size = sizeof options,
        .in = {[SOFTMAX_X] = x, [SOFTMAX_MASK] = plan_expand(p, mask, x->shape, x->rank)},
        .out = {[SOFTMAX_OUT] = out},
    };
    plan_rows(p, &call);
}
