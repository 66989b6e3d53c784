/* Elementary and special functions. */
/* Lanes: f32 f64 */
#include "kernels/map/float_loop.h"

map_table map_math PER_LANE(map_math) = {0};
