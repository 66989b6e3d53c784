#include "ops/elementwise/cast.h"

void plan_cast(struct plan *p, const view *self, enum dtype dtype, const view *out)
{
    expect_dtype_attribute(p, "dtype", dtype, out);
    expect_same_shape(p, out, self);
    plan_copy(p, out, self);
}
