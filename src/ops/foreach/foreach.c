#include "ops/foreach/foreach.h"

#include "ops/elementwise/arith.h"
#include "ops/elementwise/power.h"
#include "ops/elementwise/rounding.h"
#include "ops/elementwise/select.h"
#include "ops/norm/vector_norm.h"
#include "ops/shape/copy.h"
#include "plan/reduce.h"
#include "steps/optimizer.h"

enum { MOST_OPERANDS = 4 };

/* ---- Scalars as lists ---- */

/* Null once the plan has failed. */
static view_list *new_list(struct plan *p, const char *name, int count)
{
    view_list *list = plan_alloc(p, sizeof *list + (size_t)count * sizeof(view *));
    if (!list || !plan_ok(p))
        return NULL;
    *list = (view_list){name, count, (const view **)(list + 1)};
    return list;
}

static const view *without_dimensions(struct plan *p, const view *v)
{
    return v->rank > 0 && expect_one_element(p, v) ? plan_try_reshape(p, v, NULL, 0) : v;
}

const view_list *plan_for_all(struct plan *p, const view *scalar, const view_list *model)
{
    scalar = without_dimensions(p, scalar);
    view_list *list = new_list(p, scalar->name, model->count);
    for (int i = 0; list && i < list->count; i++)
        list->items[i] = scalar;
    return list ? list : model;
}

const view_list *plan_one_each(struct plan *p, const view *scalars, const view_list *model)
{
    expect_shape(p, scalars, (int64_t[]){model->count}, 1);
    view_list *list = new_list(p, scalars->name, model->count);
    for (int i = 0; list && i < list->count; i++)
        list->items[i] = plan_select(p, scalars, 0, i);
    return list ? list : model;
}

/* ---- One member ---- */

/* Phase one cannot see the value of a factor in a tensor, so its dtype must do. */
static void expect_factor(struct plan *p, const view *factor, const view *self)
{
    if (factor && !view_is_constant(factor) && expect_dtype_in(p, factor, NUMBERS) &&
        !dtype_can_cast(factor->dtype, self->dtype))
        plan_refuse(p, "%s is %s, which cannot be cast to the %s of %s", factor->name,
                    dtype_name(factor->dtype), dtype_name(self->dtype), self->name);
}

static void plan_sum(struct plan *p, enum map_op op, const view *const *in, const view *out)
{
    const view *alpha = in[2] ? in[2] : plan_integer(p, 1);
    if (view_is_constant(alpha)) {
        (op == MAP_ADD ? plan_add : plan_sub)(p, in[0], in[1], alpha, out);
        return;
    }
    expect_factor(p, alpha, in[0]);
    if (op == MAP_SUB) {
        enum dtype wide = dtype_in(alpha->dtype, INEXACT) ? alpha->dtype : I64;
        const view *negated = plan_temp_like(p, wide, alpha);
        plan_map_step(p, MAP_NEG, wide, negated, VIEWS(alpha));
        alpha = negated;
    }
    plan_map(p, MAP_ADD_SCALED, out, VIEWS(in[0], in[1], alpha));
}

static void plan_member(struct plan *p, enum map_op op, const view *const *in, const view *out)
{
    bool by_scalar = view_is_constant(in[1]);
    expect_factor(p, in[3], in[0]);
    if (op == MAP_ADD || op == MAP_SUB)
        plan_sum(p, op, in, out);
    else if (op == MAP_COPY && expect_dtype_in(p, in[0], STANDARD))
        plan_assign(p, out, in[0]);
    else if (op == MAP_POW && by_scalar)
        plan_pow_scalar(p, in[0], in[1], out);
    else if (op == MAP_MAXIMUM && by_scalar)
        plan_clamp(p, in[0], in[1], NULL, out);
    else if (op == MAP_MINIMUM && by_scalar)
        plan_clamp(p, in[0], NULL, in[1], out);
    else
        plan_map(p, op, out, in);
}

/* ---- Lists ---- */

void plan_foreach(struct plan *p, enum map_op op, const view_list *out,
                  const view_list *const *operands)
{
    expect_members(p, operands[0]);
    for (int k = 1; operands[k]; k++)
        expect_parallel(p, operands[k], operands[0]);
    expect_parallel(p, out, operands[0]);
    for (int i = 0; i < out->count && plan_ok(p); i++) {
        const view *in[MOST_OPERANDS + 1] = {operands[0]->items[i]};
        for (int k = 1; operands[k]; k++)
            in[k] = operands[k]->items[i];
        plan_member(p, op, in, out->items[i]);
    }
}

static void plan_round_member(struct plan *p, const view *x, const view *mode, const view *out)
{
    if (view_is_constant(mode)) {
        enum map_op op = rounding_of_mode(mode->value.integer);
        if (op == MAP_FRAC)
            plan_unary(p, op, x, out);
        else
            plan_round(p, op, x, out);
        return;
    }
    expect_dtype_in(p, x, ALL_FLOATS);
    expect_like(p, out, x);
    struct step step = {ENGINE_OPTIMIZER, OPTIMIZER_ROUND, .in_place = true, .out = {out},
                        .in = {x, mode}};
    plan_step(p, &step, 0);
}

void plan_foreach_round(struct plan *p, const view_list *x, const view *mode, const view_list *out)
{
    expect_members(p, x);
    expect_parallel(p, out, x);
    expect_one_element(p, mode);
    if (expect_dtype_in(p, mode, INTS) && view_is_constant(mode) &&
        rounding_of_mode(mode->value.integer) == MAP_OP_COUNT)
        plan_refuse(p, BAD_ROUNDING_MODE, mode->value.integer);
    for (int i = 0; i < x->count && plan_ok(p); i++)
        plan_round_member(p, x->items[i], mode, out->items[i]);
}

void plan_foreach_norm(struct plan *p, const view_list *x, const view *order, const view_list *out)
{
    expect_members(p, x);
    expect_parallel(p, out, x);
    for (int i = 0; i < x->count && plan_ok(p); i++)
        plan_p_norm(p, x->items[i], order, NULL, false, without_dimensions(p, out->items[i]));
}

void plan_foreach_zero(struct plan *p, const view_list *x)
{
    expect_members(p, x);
    for (int i = 0; i < x->count && plan_ok(p); i++)
        plan_fill_with(p, x->items[i], plan_real(p, 0));
}
