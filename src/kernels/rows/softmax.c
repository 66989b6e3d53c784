/* Lanes: f32 f64 */
#include "kernels/rows/loops.h"

rows_table rows_softmax PER_LANE(rows_softmax) = {0};
