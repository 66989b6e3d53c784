/* Lanes: f32 f64 */
#include "kernels/map/kernel.h"

map_table map_complex PER_LANE(map_complex) = {0};
