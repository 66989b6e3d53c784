#include "ops/elementwise/compare.h"

#include <math.h>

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

void plan_is_infinity(struct plan *p, const view *self, int sign, const view *out)
{
    expect_dtype_in(p, self, REALS);
    plan_binary(p, MAP_EQUAL, self, plan_real(p, copysign(INFINITY, sign)), out);
}
