/* The tile moves that staging for windows spends its time in: between fp32 and any of F32, F16 and
 * BF16, converting on the way. They fetch ahead, as their runs are too short for hardware to. */
#pragma once

#include "kernels/tile.h"

typedef void tile_mover(const struct tile *to, const struct tile *from, int64_t rows,
                        int64_t columns);

/* Null unless the tiles have dense rows, or the source dense columns, of at least a vector. */
tile_mover *find_float_mover(const struct tile *to, const struct tile *from, int64_t rows,
                             int64_t columns) PER_ISA(find_float_mover);
