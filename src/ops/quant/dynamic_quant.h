#pragma once

#include "ops/quant/codes.h"

void plan_dynamic_quant(struct plan *p, const view *x, const view *smoothing,
                        const view *group_ends, enum dtype dtype, bool symmetric, const char *mode,
                        float highest, const view *y, const view *scales, const view *offsets);
void plan_dynamic_block_quant(struct plan *p, const view *x, double least_scale,
                              const char *round_mode, enum dtype dtype, int64_t block_rows,
                              int64_t block_columns, float highest, const view *y,
                              const view *scales);
