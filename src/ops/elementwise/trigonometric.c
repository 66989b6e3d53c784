#include "ops/elementwise/trigonometric.h"

void plan_angle(struct plan *p, const view *self, const view *out)
{
    if (!dtype_in(self->dtype, COMPLEX)) {
        plan_unary(p, MAP_ANGLE, self, out);
        return;
    }
    expect_same_shape(p, out, self);
    plan_binary(p, MAP_ATAN2, plan_complex_part(p, self, 1), plan_complex_part(p, self, 0), out);
}

void plan_polar(struct plan *p, const view *magnitude, const view *angle, const view *out)
{
    const view *const *inputs = VIEWS(magnitude, angle);
    enum dtype dtype = magnitude->dtype;
    expect_dtype_in(p, magnitude, SET(F32) | SET(F64));
    expect_same_dtype(p, angle, magnitude);
    expect_dtype(p, out, dtype == F64 ? C128 : C64);
    expect_broadcast(p, out, inputs, 2);
    plan_map_step(p, MAP_SCALED_COS, dtype, plan_complex_part(p, out, 0), inputs);
    plan_map_step(p, MAP_SCALED_SIN, dtype, plan_complex_part(p, out, 1), inputs);
}
