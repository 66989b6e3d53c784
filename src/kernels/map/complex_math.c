/* Lanes: f32 f64 */
#include "kernels/map/kernel.h"

map_table map_complex_math PER_LANE(map_complex_math) = {0};
