#include "ops/activation/smooth.h"

/* ---- Log-sigmoid. PyTorch's accelerators leave the buffer empty, and its CPU fills it. ---- */

void plan_log_sigmoid_forward(struct plan *p, const view *self, const view *out, const view *buffer)
{
    plan_unary(p, MAP_LOG_SIGMOID, self, out);
    if (view_count(buffer) > 0)
        plan_unary(p, MAP_EXP_NEGATIVE_MAGNITUDE, self, buffer);
}

void plan_log_sigmoid_backward(struct plan *p, const view *gradient, const view *self,
                               const view *buffer, const view *out)
{
    plan_binary(p, MAP_LOG_SIGMOID_BACKWARD, gradient, self, out);
    if (view_count(buffer) > 0)
        expect_same_shape(p, buffer, self);
}

/* ---- ELU ---- */

#define SELU_ALPHA 1.6732632423543772
#define SELU_SCALE 1.0507009873554805

void plan_elu_backward(struct plan *p, const view *gradient, const view *alpha, const view *scale,
                       const view *input_scale, bool is_result, const view *self_or_result,
                       const view *out)
{
    if (is_result && scalar_real(alpha) < 0)
        plan_refuse(p, "alpha is %g, but with isResult it may not be negative", scalar_real(alpha));
    plan_map(p, is_result ? MAP_ELU_BACKWARD_FROM_RESULT : MAP_ELU_BACKWARD, out,
             VIEWS(gradient, self_or_result, alpha, scale, input_scale));
}

void plan_celu(struct plan *p, const view *self, const view *alpha, const view *out)
{
    if (scalar_equals(alpha, 0))
        plan_refuse(p, "alpha is 0, but self is divided by it");
    const view *input_scale = plan_real(p, 1 / scalar_real(alpha));
    plan_map(p, MAP_ELU, out, VIEWS(self, alpha, plan_real(p, 1), input_scale));
}

void plan_selu(struct plan *p, const view *self, const view *out)
{
    plan_map(p, MAP_ELU, out,
             VIEWS(self, plan_real(p, SELU_ALPHA), plan_real(p, SELU_SCALE), plan_real(p, 1)));
}

void plan_selu_backward(struct plan *p, const view *gradient, const view *result, const view *out)
{
    plan_elu_backward(p, gradient, plan_real(p, SELU_ALPHA), plan_real(p, SELU_SCALE),
                      plan_real(p, 1), true, result, out);
}
