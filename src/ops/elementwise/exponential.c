#include "ops/elementwise/exponential.h"

#include <math.h>

void plan_logit(struct plan *p, const view *self, double eps, const view *out)
{
    plan_map(p, MAP_LOGIT, out, VIEWS(self, plan_real(p, eps < 0 ? -INFINITY : eps)));
}

void plan_logit_backward(struct plan *p, const view *self, const view *grad_output, double eps,
                         const view *grad_input)
{
    const view *margin = plan_real(p, eps < 0 ? 0 : eps);
    const view *outside = plan_real(p, eps < 0 ? NAN : 0);
    plan_map(p, MAP_LOGIT_BACKWARD, grad_input, VIEWS(self, grad_output, margin, outside));
}
