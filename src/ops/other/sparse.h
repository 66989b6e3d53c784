#pragma once

#include "ops/ops.h"

void plan_coalesce(struct plan *p, const view *distinct, const view *targets, const view *indices,
                   const view *values, const view *new_indices, const view *new_values);
