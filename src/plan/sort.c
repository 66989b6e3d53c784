#include "plan/sort.h"

#include "plan/checks.h"
#include "plan/elementwise.h"

static void plan_sort_step(struct plan *p, struct step step, int64_t length,
                           struct sort_attributes attributes)
{
    /* Sorting an element takes about as long as this much arithmetic. */
    enum { FLOPS_PER_ELEMENT = 128 };
    if (length > SORT_LONGEST_ROW)
        plan_refuse(p, "%s has %ld elements to sort together, but the limit is %ld",
                    step.in[0]->name, length, SORT_LONGEST_ROW);
    if (length > SORT_LONGEST_WITHOUT_SPACE)
        step.out[SORT_SPACE] = plan_temp(p, I64, (int64_t[]){2, length}, 2);
    step.engine = ENGINE_SORT;
    step.flops = view_count(step.in[0]) * FLOPS_PER_ELEMENT;
    step.attributes = &attributes;
    plan_step(p, &step, sizeof attributes);
}

static const view *with_dim_last(struct plan *p, const view *v, int dim)
{
    return v && dim != v->rank - 1 ? plan_move_dim(p, v, dim, v->rank - 1) : v;
}

void plan_sorting(struct plan *p, const view *values, const view *positions, const view *in,
                  int dim, bool descending, int64_t first)
{
    if (!plan_ok(p) || view_count(values ? values : positions) == 0)
        return;
    values = with_dim_last(p, values, dim);
    positions = with_dim_last(p, positions, dim);
    struct step step = {.op = SORT_ROWS,
                        .out = {plan_dense_for(p, values), plan_dense_for_as(p, positions, I64)},
                        .in = {plan_dense(p, with_dim_last(p, in, dim))}};
    plan_sort_step(p, step, in->shape[dim], (struct sort_attributes){descending, first});
    plan_copy(p, values, step.out[0]);
    plan_copy(p, positions, step.out[1]);
}

const view *plan_order_of_rows(struct plan *p, const view *matrix)
{
    const view *order = plan_temp(p, I64, matrix->shape, 1);
    if (matrix->shape[1] == 1) {
        plan_sorting(p, NULL, order, plan_select(p, matrix, 1, 0), 0, false, 0);
    } else {
        struct step step = {.op = SORT_WHOLE_ROWS, .out = {NULL, order}, .in = {matrix}};
        plan_sort_step(p, step, matrix->shape[0], (struct sort_attributes){0});
    }
    return order;
}
