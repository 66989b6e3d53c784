#include "ops/activation/gelu.h"

void plan_gelu(struct plan *p, const view *self, const view *out)
{
    expect_dtype_in(p, self, FLOATS);
    expect_like(p, out, self);
    plan_map_step(p, MAP_GELU_TANH, self->dtype, out, VIEWS(self));
}

void plan_gelu_v2(struct plan *p, const view *self, int64_t approximate, const view *out)
{
    expect_range(p, "approximate", approximate, GELU_ERF, GELU_TANH);
    plan_unary(p, approximate == GELU_TANH ? MAP_GELU_TANH : MAP_GELU_ERF, self, out);
}

void plan_gelu_backward(struct plan *p, const view *gradient, const view *self,
                        const char *approximate, const view *out)
{
    int form = expect_choice(p, "approximate", approximate, CHOICES("none", "tanh"));
    enum map_op op = form == GELU_TANH ? MAP_GELU_TANH_BACKWARD : MAP_GELU_ERF_BACKWARD;
    plan_binary(p, op, gradient, self, out);
}
