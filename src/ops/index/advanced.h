#pragma once

#include "ops/ops.h"

void plan_index(struct plan *p, const view *self, const view_list *indices, const view *out);
void plan_index_put(struct plan *p, const view *self, const view_list *indices, const view *values,
                    bool accumulate, bool unsafe);
