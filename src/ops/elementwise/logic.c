#include "ops/elementwise/logic.h"

/* A bool ranks lowest in promotion, so it leaves the other operand's dtype alone. */
static const view *truth(struct plan *p, bool value)
{
    return plan_constant(p, "a constant", BOOL, (union constant){.truth = value});
}

void plan_logical_not(struct plan *p, const view *self, const view *out)
{
    plan_binary(p, MAP_EQUAL, self, truth(p, false), out);
}

void plan_bitwise_not(struct plan *p, const view *self, const view *out)
{
    expect_dtype_in(p, self, INTS_AND_BOOL);
    plan_binary(p, MAP_XOR, self, self->dtype == BOOL ? truth(p, true) : plan_integer(p, -1), out);
}
