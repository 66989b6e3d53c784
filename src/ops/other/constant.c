#include "ops/other/constant.h"

#include "plan/reduce.h"

void plan_fill_from(struct plan *p, const view *self, const view *value)
{
    expect_dtype_in(p, self, STANDARD);
    if (expect_one_element(p, value))
        plan_fill_with(p, self, plan_reshape(p, value, NULL, 0));
}

void plan_eye(struct plan *p, int64_t rows, int64_t columns, const view *out)
{
    expect_range(p, "n", rows, 0, INT64_MAX);
    expect_range(p, "m", columns, 0, INT64_MAX);
    if (!expect_shape(p, out, (int64_t[]){rows, columns}, 2))
        return;
    plan_fill(p, out, 0);
    plan_fill(p, plan_diagonal(p, out), 1);
}
