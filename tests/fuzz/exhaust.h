/* Runs a scenario again and again, with each of the library's allocations failing in turn.
 *
 * A scenario goes on after a failure, so that its calls also meet what an earlier one left. */
#pragma once

#include "scarcity.h"
#include "support.h"

/* Whether a call of this run has failed. */
extern bool failed;

/* Notes a call's status. A run's first failure must say that memory or a thread was lacking. */
bool ok(aclError status);
/* The same for a call that returns an object. */
void *made(void *object);

/* Returns whether an allocation was refused. */
bool run_short(void (*scenario)(void), long successes, bool lasting);
/* After each failure the scenario must work, and nothing may have leaked. `prepare` may be null.
 * It precedes each run, and has all the memory that it wants. */
void exhaust(void (*prepare)(void), void (*scenario)(void));
/* Calls `attempt` with 0, 1, 2 and so on, each in a new process, until it returns false.
 * LeakSanitizer looks at each process as it exits, and then `judge` is called, if there is one. */
void exhaust_processes(bool (*attempt)(long successes), void (*judge)(bool call_failed));
