#include "ops/shape/copy.h"

/* No engine converts complex32, but its parts are plain halves. */
static void plan_copy_parts(struct plan *p, const view *to, const view *from)
{
    bool has_parts = dtype_in(from->dtype, COMPLEX | SET(C32));
    const view *real = has_parts ? plan_complex_part(p, from, 0) : from;
    const view *imaginary = has_parts ? plan_complex_part(p, from, 1) : plan_real(p, 0);
    if (to->dtype == BOOL) {
        plan_map_step(p, MAP_OR, BOOL, to, VIEWS(real, imaginary));
    } else if (dtype_in(to->dtype, COMPLEX | SET(C32))) {
        plan_copy(p, plan_complex_part(p, to, 0), real);
        plan_copy(p, plan_complex_part(p, to, 1), imaginary);
    } else {
        plan_copy(p, to, real);
    }
}

void plan_assign(struct plan *p, const view *self, const view *source)
{
    if (!expect_broadcasts_to(p, source, self))
        return;
    if ((self->dtype == C32) != (source->dtype == C32) && !view_is_constant(source))
        plan_copy_parts(p, self, source);
    else
        plan_copy(p, self, source);
}
