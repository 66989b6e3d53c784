/* Lanes: u8 i8 u16 i16 u32 i32 u64 i64 */
#include "kernels/map/kernel.h"

map_table map_integer PER_LANE(map_integer) = {0};
