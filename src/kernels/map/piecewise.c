/* Piecewise activations and their gradients. map_activation.def says what the operands are.
 *
 * A NaN takes the piece that PyTorch's scalar code gives it. */
/* Lanes: f32 f64 */
#include "kernels/map/float_loop.h"

INLINE vreal zero_where(vmask mask, vreal x) { return (vreal)(~mask & (vmask)x); }

/* ---- Rectifiers ---- */

INLINE vreal leaky_relu(struct lanes x) { return vselect(x.a > 0, x.a, x.a * x.p[0]); }
INLINE vreal leaky_relu_backward(struct lanes x) { return vselect(x.b > 0, x.a, x.a * x.p[0]); }

INLINE vreal prelu(struct lanes x) { return vselect(x.a > 0, x.a, x.a * x.b); }
INLINE vreal prelu_backward(struct lanes x) { return vselect(x.b > 0, x.a, x.a * x.c); }
INLINE vreal prelu_weight_backward(struct lanes x) { return zero_where(x.b > 0, x.a * x.b); }

INLINE vreal rrelu_slope(struct lanes x) { return vselect(x.a <= 0, x.b, vconst(1)); }

/* ---- Hard functions ---- */

#define SIXTH ((real)(1.0 / 6))

INLINE vreal hardsigmoid(struct lanes x)
{
    return vmin(vconst(6), vmax(vconst(0), x.a + 3)) * SIXTH;
}

INLINE vreal hardsigmoid_backward(struct lanes x)
{
    return zero_where(~(vabs(x.b) < 3), x.a * SIXTH);
}

INLINE vreal hardswish(struct lanes x) { return x.a * hardsigmoid(x); }

INLINE vreal hardswish_backward(struct lanes x)
{
    vreal middle = x.a * ((x.b + (real)1.5) * (2 * SIXTH));
    return zero_where(x.b <= -3, vselect(x.b < 3, middle, x.a));
}

INLINE vreal hardtanh_backward(struct lanes x)
{
    return zero_where((x.b <= x.p[0]) | (x.b >= x.p[1]), x.a);
}

/* ---- Shrinking ---- */

INLINE vreal hardshrink(struct lanes x) { return zero_where(vabs(x.a) <= x.p[0], x.a); }
INLINE vreal shrink_backward(struct lanes x) { return zero_where(vabs(x.b) <= x.p[0], x.a); }

INLINE vreal softshrink(struct lanes x)
{
    return vcopysign(vmax(vconst(0), vabs(x.a) - x.p[0]), x.a);
}

/* ---- Kernels ---- */

static void leaky_relu_rows(const struct map_rows *r) { map_floats(r, 1, leaky_relu); }
static void leaky_relu_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, leaky_relu_backward);
}
static void prelu_rows(const struct map_rows *r) { map_floats(r, 2, prelu); }
static void prelu_backward_rows(const struct map_rows *r) { map_floats(r, 3, prelu_backward); }
static void prelu_weight_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, prelu_weight_backward);
}
static void rrelu_slope_rows(const struct map_rows *r) { map_floats(r, 2, rrelu_slope); }
static void hardsigmoid_rows(const struct map_rows *r) { map_floats(r, 1, hardsigmoid); }
static void hardsigmoid_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, hardsigmoid_backward);
}
static void hardswish_rows(const struct map_rows *r) { map_floats(r, 1, hardswish); }
static void hardswish_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, hardswish_backward);
}
static void hardtanh_backward_rows(const struct map_rows *r)
{
    map_floats(r, 2, hardtanh_backward);
}
static void hardshrink_rows(const struct map_rows *r) { map_floats(r, 1, hardshrink); }
static void shrink_backward_rows(const struct map_rows *r) { map_floats(r, 2, shrink_backward); }
static void softshrink_rows(const struct map_rows *r) { map_floats(r, 1, softshrink); }

map_table map_piecewise PER_LANE(map_piecewise) = {
    [MAP_LEAKY_RELU] = leaky_relu_rows,
    [MAP_LEAKY_RELU_BACKWARD] = leaky_relu_backward_rows,
    [MAP_PRELU] = prelu_rows,
    [MAP_PRELU_BACKWARD] = prelu_backward_rows,
    [MAP_PRELU_WEIGHT_BACKWARD] = prelu_weight_backward_rows,
    [MAP_RRELU_SLOPE] = rrelu_slope_rows,
    [MAP_HARDSIGMOID] = hardsigmoid_rows,
    [MAP_HARDSIGMOID_BACKWARD] = hardsigmoid_backward_rows,
    [MAP_HARDSWISH] = hardswish_rows,
    [MAP_HARDSWISH_BACKWARD] = hardswish_backward_rows,
    [MAP_HARDTANH_BACKWARD] = hardtanh_backward_rows,
    [MAP_HARDSHRINK] = hardshrink_rows,
    [MAP_SHRINK_BACKWARD] = shrink_backward_rows,
    [MAP_SOFTSHRINK] = softshrink_rows,
};
