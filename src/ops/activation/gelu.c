#include "ops/activation/gelu.h"

void plan_gelu(struct plan *p, const view *self, const view *out)
{
    expect_dtype_in(p, self, FLOATS);
    expect_like(p, out, self);
    plan_map_step(p, MAP_GELU_TANH, self->dtype, out, VIEWS(self));
}
