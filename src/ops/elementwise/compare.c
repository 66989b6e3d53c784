#include "ops/elementwise/compare.h"

#include <math.h>

#include "plan/reduce.h"

void plan_is_close(struct plan *p, const view *self, const view *other, double rtol, double atol,
                   bool equal_nan, const view *out)
{
    expect_same_dtype(p, other, self);
    if (!(rtol >= 0 && atol >= 0))
        plan_refuse(p, "rtol is %g and atol is %g, but neither may be negative", rtol, atol);
    plan_map(p, MAP_IS_CLOSE, out,
             VIEWS(self, other, plan_real(p, rtol), plan_real(p, atol), plan_real(p, equal_nan)));
}

void plan_is_in_scalar(struct plan *p, const view *element, const view *candidate,
                       bool assume_unique, bool invert, const view *out)
{
    (void)assume_unique;
    expect_dtype_in(p, element, REAL_NUMBERS);
    plan_binary(p, invert ? MAP_NOT_EQUAL : MAP_EQUAL, element, candidate, out);
}

void plan_is_in_tensor(struct plan *p, const view *element, const view *candidates,
                       bool assume_unique, bool invert, const view *out)
{
    const view *matches = plan_temp_like(p, BOOL, candidates);
    plan_is_in_scalar(p, candidates, element, assume_unique, invert, matches);
    expect_castable(p, BOOL, out);
    if (!expect_one_element(p, out))
        return;
    if (view_count(candidates) == 0)
        plan_fill(p, out, invert);
    else
        plan_reduce(p, invert ? REDUCE_MIN : REDUCE_MAX, out, matches, all_dims(matches));
}

void plan_is_infinity(struct plan *p, const view *self, int sign, const view *out)
{
    expect_dtype_in(p, self, REALS);
    plan_binary(p, MAP_EQUAL, self, plan_real(p, copysign(INFINITY, sign)), out);
}
