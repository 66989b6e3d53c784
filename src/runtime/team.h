/* Parallel loops on threads that the program lends, in place of the pool's. */
#pragma once

#include "foothill/host.h"
#include "runtime/pool.h"

/* Runs work on this thread, and its parallel loops on the team. False if the host is out of memory.
 */
bool team_compute(const foothill_team *team, void (*work)(void *), void *argument);

/* ---- For the pool, on a thread that holds no seat ---- */

/* The size of the team that this thread computes in, or 0. */
int team_size(void);
void team_parallel_for(int64_t count, chunk_function *function, void *context);
/* The chunk's scratch, and then the step's. */
char *team_scratch(void);
