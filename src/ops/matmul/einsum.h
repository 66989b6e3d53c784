#pragma once

#include "ops/matmul/matmul.h"

void plan_einsum(struct plan *p, const view_list *tensors, const char *equation, const view *out);
