/* Lanes: f32 */
#include "kernels/rows/loops.h"

rows_table rows_quant PER_LANE(rows_quant) = {0};
