#include "ops/matmul/outer.h"

void plan_outer(struct plan *p, const view *self, const view *other, const view *out)
{
    if (expect_rank(p, self, 1, 1) && expect_rank(p, other, 1, 1))
        plan_binary(p, MAP_MUL, plan_unsqueeze(p, self, 1), other, out);
}
