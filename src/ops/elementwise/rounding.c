#include "ops/elementwise/rounding.h"

#include <math.h>

void plan_round(struct plan *p, enum map_op op, const view *self, const view *out)
{
    expect_dtype_in(p, self, REAL_NUMBERS);
    plan_unary(p, dtype_in(self->dtype, INTS) ? MAP_COPY : op, self, out);
}

void plan_round_decimals(struct plan *p, const view *self, int64_t decimals, const view *out)
{
    if (decimals == 0) {
        plan_round(p, MAP_ROUND, self, out);
        return;
    }
    const view *scale = plan_real(p, pow(10, fabs((double)decimals)));
    plan_map(p, decimals > 0 ? MAP_ROUND_TO_FRACTION : MAP_ROUND_TO_MULTIPLE, out,
             VIEWS(self, scale));
}
