#pragma once

#include "ops/ops.h"

void plan_format_cast(struct plan *p, const view *source, const view *out);
