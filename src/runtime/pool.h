/* The thread pool.
 *
 * A thread computes only while it holds one of FOOTHILL_THREADS seats. Workers own all seats but
 * one. The last is the caller's: a thread of the program takes it to help with what it waits for,
 * which spares a wake-up and keeps its core busy. When no caller comes, a stand-in worker does. */
#pragma once

#include "base/util.h"

enum { SPIN_NANOSECONDS = 100000 }; /* before an idle thread sleeps */

typedef void chunk_function(void *context, int64_t chunk);

/* Runs chunks 0 to count - 1, on as many seats as are free, and returns when all are done. Any
 * thread may run any chunk, in the default floating-point mode. A nested call runs serially. */
void parallel_for(int64_t count, chunk_function *function, void *context);
int pool_threads(void);

/* Memory of the calling thread's seat, for packed panels and the like: SCRATCH_BYTES each, aligned
 * to a page, with undefined contents. A chunk may use the first until it returns. The thread that
 * runs a step may use the second until the step ends, and share it with the step's chunks. */
enum { SCRATCH_BYTES = 8 * MIB };
void *chunk_scratch(void);
void *step_scratch(void);

/* ---- For the scheduler ---- */

/* Workers call run_backlog while the backlog is above zero. False if no thread could start. */
bool pool_start(void (*run_backlog)(void));
void pool_add_backlog(int change);
/* Tells the pool that a caller is busy queuing work, and so is still using its core. */
void pool_note_caller(void);

bool pool_take_seat(void);
void pool_leave_seat(void);
/* Runs chunks of another seat's loop, until done() says so. False if there were none. */
bool pool_help(bool (*done)(const void *), const void *argument);
