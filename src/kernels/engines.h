/* The engines, as the launch function sees them. */
#pragma once

#include "steps/step.h"

typedef void engine_function(const struct bound_step *bound);

/* Runs one step on the ISA that was chosen at start-up. */
void engine_run(const struct bound_step *bound);
