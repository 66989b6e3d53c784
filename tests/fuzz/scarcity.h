/* Makes the library's own allocations fail. A new thread counts as one. Only the copy of the
 * library that is linked with these wrappers is affected. */
#pragma once

#include <stdbool.h>

/* Lets that many succeed and refuses the next; if the scarcity is lasting, all later ones too. */
void begin_scarcity(long successes, bool lasting);
/* Returns how many were refused. */
long end_scarcity(void);
/* Since the last begin_scarcity. */
long allocations_refused(void);
/* The blocks of the heap that the library has allocated, less those that it has freed. */
long blocks_held(void);
