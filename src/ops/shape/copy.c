#include "ops/shape/copy.h"

void plan_assign(struct plan *p, const view *self, const view *source)
{
    expect_broadcasts_to(p, source, self);
    plan_copy(p, self, source);
}
