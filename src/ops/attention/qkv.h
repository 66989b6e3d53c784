#pragma once

#include "ops/ops.h"

void plan_split_qkv(struct plan *p, const view *qkv, const view *bias, int64_t heads,
                    const view *query, const view *key, const view *value);
