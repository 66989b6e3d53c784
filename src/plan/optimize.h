/* Rewrites of a complete plan that change no bit of its results. Each takes about linear time. */
#pragma once

#include "plan/plan.h"

/* Drops maps whose results nothing reads, joins runs of maps into chains, and lets temporaries that
 * are never needed together share the workspace. No step may hold an offset in its attributes. */
void plan_optimize(struct plan *p);
