/* Steps that draw random numbers. steps/random.h defines the sequence. */
#pragma once

#include "plan/plan.h"

/* The output must be dense and of a floating dtype. Rounding may give `high` itself. */
void plan_uniform(struct plan *p, const view *out, double low, double high, int64_t seed,
                  int64_t offset);
