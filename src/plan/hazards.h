/* Overlap between a plan's arguments, dealt with once for all operators. */
#pragma once

#include "plan/plan.h"

/* Refuses outputs that overlap themselves or each other, and makes the plan begin by saving any
 * input that an output would clobber before it is read. Notes if the steps may run in any order. */
void resolve_hazards(struct plan *p);
/* After addresses have changed: fails if the steps, as they are, would give a wrong result. */
aclnnStatus recheck_hazards(const struct plan *p);
