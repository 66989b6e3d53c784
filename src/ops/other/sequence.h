#pragma once

#include "ops/ops.h"

void plan_range(struct plan *p, const view *start, const view *end, const view *step,
                bool inclusive, const view *out);
void plan_linspace(struct plan *p, const view *start, const view *end, int64_t steps,
                   const view *out);
void plan_logspace(struct plan *p, const view *start, const view *end, int64_t steps, double base,
                   const view *out);
void plan_sleep(struct plan *p, const int_list *cycles);
