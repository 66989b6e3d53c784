/* Arithmetic and comparisons of floats. */
/* Lanes: f32 f64 */
#include "kernels/map/float_loop.h"

INLINE vreal add(struct lanes x) { return x.a + x.b; }
INLINE vreal add_scaled(struct lanes x) { return vfma(x.p[0], x.b, x.a); }
INLINE vreal mul(struct lanes x) { return x.a * x.b; }

static void add_rows(const struct map_rows *r) { map_floats(r, 2, add); }
static void add_scaled_rows(const struct map_rows *r) { map_floats(r, 2, add_scaled); }
static void mul_rows(const struct map_rows *r) { map_floats(r, 2, mul); }

map_table map_arith PER_LANE(map_arith) = {
    [MAP_ADD] = add_rows,
    [MAP_ADD_SCALED] = add_scaled_rows,
    [MAP_MUL] = mul_rows,
};
