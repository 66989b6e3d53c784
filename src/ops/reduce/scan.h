#pragma once

#include "ops/ops.h"
#include "steps/scan.h"

/* SCAN_SUM or SCAN_PROD. */
void plan_cumulation(struct plan *p, enum scan_op op, const view *self, int64_t dim,
                     enum dtype dtype, const view *out);
void plan_cumprod(struct plan *p, const view *self, const view *dim, enum dtype dtype,
                  const view *out);
/* SCAN_MAX or SCAN_MIN. */
void plan_running_extreme(struct plan *p, enum scan_op op, const view *self, int64_t dim,
                          const view *values, const view *indices);
