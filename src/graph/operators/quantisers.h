#pragma once

#include "graph/operators/rules.h"
#include "ops/quant/dynamic_quant.h"
#include "ops/quant/static_quant.h"

enum { WIDE_SCALES = SET(F32) | SET(BF16), ZERO_POINTS = SET(I32) | SET(BF16) };

/* float32, without the last `axes` dimensions of x. */
void infer_row_scales(struct plan *p, view *scales, const view *x, int axes);
void infer_block_scales(struct plan *p, view *scales, const view *x, int64_t block_rows,
                        int64_t block_columns);
void lower_quant_scatter(struct plan *p, const view *var, const view *indices, const view *updates,
                         const view *scales, const view *zero_points, int64_t axis,
                         int64_t quant_axis, bool multiplies);
