#include "ops/shape/boxes.h"

static void visit(struct plan *p, const struct cuts *cuts, int dim, const view *result,
                  const view *input, box_function *function)
{
    while (dim < result->rank && cuts->counts[dim] == 0)
        dim++;
    if (dim == result->rank) {
        function(p, result, input);
        return;
    }
    for (int i = 0; i < cuts->counts[dim] && plan_ok(p); i++) {
        const struct stretch *it = &cuts->stretches[dim][i];
        if (it->length > 0)
            visit(p, cuts, dim + 1, plan_slice(p, result, dim, it->to, it->length, 1),
                  plan_slice(p, input, dim, it->from, it->length, it->step), function);
    }
}

void for_each_box(struct plan *p, const struct cuts *cuts, const view *result, const view *input,
                  box_function *function)
{
    if (plan_ok(p) && view_count(result) > 0)
        visit(p, cuts, 0, result, input, function);
}
