/* Activations and their gradients. */
/* Lanes: f32 f64 */
#include "kernels/exp.h"
#include "kernels/map/float_loop.h"

#if defined(LANE_IS_f64)
INLINE vreal sigmoid_denominator(vreal t, bool half)
{
    (void)half;
    for (int lane = 0; lane < REAL_LANES; lane++)
        t[lane] = 1 + exp2(t[lane]);
    return t;
}
#else
INLINE vreal sigmoid_denominator(vreal t, bool half) { return one_plus_exp2(t, half); }
#endif

/* x / (1 + exp(-2u)) is 0.5 x (1 + tanh u) without the cancellation in the negative tail. */
INLINE vreal gelu_tanh(struct lanes x)
{
    const double linear = -2 * M_LOG2E * M_2_SQRTPI * M_SQRT1_2;
    vreal t = x.a * vfma(x.a * x.a, vconst(linear * 0.044715), vconst(linear));
    return x.a / sigmoid_denominator(t, x.half);
}

static void gelu_tanh_rows(const struct map_rows *r) { map_floats(r, 1, gelu_tanh); }

map_table map_activation PER_LANE(map_activation) = {
    [MAP_GELU_TANH] = gelu_tanh_rows,
};
