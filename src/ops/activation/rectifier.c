#include "ops/activation/rectifier.h"

#include <math.h>

#include "ops/elementwise/select.h"

void plan_relu(struct plan *p, const view *self, const view *out)
{
    expect_dtype_in(p, self, REAL_NUMBERS);
    plan_map(p, MAP_AT_LEAST, out, VIEWS(self, plan_integer(p, 0)));
}

/* Unlike a clamp's bounds, these never promote an integer tensor. */
static const view *bound_for(struct plan *p, const view *bound, const view *self)
{
    if (!dtype_in(self->dtype, INTS) || bound->dtype != F64)
        return bound;
    int64_t whole = (int64_t)fmax(fmin(scalar_real(bound), nextafter(0x1p63, 0)), -0x1p63);
    return plan_constant(p, bound->name, I64, (union constant){.integer = whole});
}

void plan_hardtanh(struct plan *p, const view *self, const view *min, const view *max,
                   const view *out)
{
    expect_dtype_in(p, self, REAL_NUMBERS);
    plan_clamp(p, self, bound_for(p, min, self), bound_for(p, max, self), out);
}
