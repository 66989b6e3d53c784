#include "ops/activation/piecewise.h"

#include <math.h>

#include "plan/random.h"
#include "plan/reduce.h"

void plan_leaky_relu_backward(struct plan *p, const view *gradient, const view *self,
                              const view *slope, bool self_is_result, const view *out)
{
    if (self_is_result && scalar_real(slope) < 0)
        plan_refuse(p, "negativeSlope is %g, but with selfIsResult it may not be negative",
                    scalar_real(slope));
    plan_map(p, MAP_LEAKY_RELU_BACKWARD, out, VIEWS(gradient, self, slope));
}

/* PyTorch takes no integers, but op-plugin's test shows that chips take int32. */
void plan_hardsigmoid(struct plan *p, const view *self, const view *out)
{
    expect_dtype_in(p, self, ALL_FLOATS | SET(I32));
    expect_castable(p, self->dtype, out);
    expect_broadcast(p, out, VIEWS(self), 1);
    plan_map_step(p, MAP_HARDSIGMOID, self->dtype == I32 ? lane_dtype(out) : self->dtype, out,
                  VIEWS(self));
}

void plan_softshrink(struct plan *p, const view *self, const view *lambda, const view *out)
{
    double value = scalar_real(lambda);
    if (!isfinite(value) || value < 0)
        plan_refuse(p, "lambd is %g, but must be finite and at least 0", value);
    plan_map(p, MAP_SOFTSHRINK, out, VIEWS(self, lambda));
}

/* ---- PReLU ---- */

/* Weights, or their gradients, at the rank of self and along its channels. Null after refusing. */
static const view *along_channels(struct plan *p, const view *weights, const view *self)
{
    expect_channels_first(p, self);
    int64_t channels = self->rank > 1 ? self->shape[1] : 1;
    int64_t count = view_count(weights);
    if (count != 1 && (count != channels || weights->shape[weights->rank > 1] != channels))
        plan_refuse(
            p, "%s is %s, but must have one element or one for each channel of %s, which is %s",
            weights->name, shape_text(weights).chars, self->name, shape_text(self).chars);
    if (!expect_same_dtype(p, weights, self))
        return NULL;

    int64_t shape[MAX_RANK];
    for (int dim = 0; dim < self->rank; dim++)
        shape[dim] = dim == 1 ? count : 1;
    return plan_reshape(p, weights, shape, self->rank);
}

void plan_prelu(struct plan *p, const view *self, const view *weight, const view *out)
{
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_like(p, out, self);
    const view *slopes = along_channels(p, weight, self);
    if (slopes)
        plan_map_step(p, MAP_PRELU, self->dtype, out, VIEWS(self, slopes));
}

void plan_prelu_backward(struct plan *p, const view *gradient, const view *self, const view *weight,
                         const view *out, const view *weight_gradient)
{
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_like(p, gradient, self);
    expect_like(p, out, self);
    const view *slopes = along_channels(p, weight, self);
    if (view_count(weight_gradient) != view_count(weight))
        expect_same_shape(p, weight_gradient, weight);
    const view *sums = along_channels(p, weight_gradient, self);
    if (!plan_ok(p))
        return;

    enum dtype wide = dtype_promote(self->dtype, F32);
    const view *terms = plan_temp_like(p, wide, self);
    plan_map_step(p, MAP_PRELU_WEIGHT_BACKWARD, wide, terms, VIEWS(gradient, self));
    plan_map_step(p, MAP_PRELU_BACKWARD, self->dtype, out, VIEWS(gradient, self, slopes));
    plan_sum_to(p, sums, terms);
}

/* ---- Randomised ReLU ---- */

void plan_rrelu(struct plan *p, const view *self, const view *noise, const view *lower,
                const view *upper, bool training, int64_t seed, int64_t offset, const view *out)
{
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_like(p, noise, self);
    expect_like(p, out, self);
    expect_dtype_in(p, lower, REALS);
    expect_dtype_in(p, upper, REALS);
    double low = scalar_real(lower);
    double high = scalar_real(upper);
    if (!isfinite(high - low) || low > high)
        plan_refuse(p, "lower is %g and upper is %g, but they must be finite and in order", low,
                    high);
    if (!plan_ok(p))
        return;

    if (!training) {
        plan_map_step(p, MAP_LEAKY_RELU, self->dtype, out,
                      VIEWS(self, plan_real(p, (low + high) / 2)));
        return;
    }
    const view *drawn = plan_dense_for(p, noise);
    plan_uniform(p, drawn, low, high, seed, offset);
    plan_map_step(p, MAP_RRELU_SLOPE, self->dtype, noise, VIEWS(self, drawn));
    plan_map_step(p, MAP_MUL, self->dtype, out, VIEWS(self, noise));
}
