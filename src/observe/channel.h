/* The library's end of the records' file, and the one lock of all tools. */
#pragma once

#include "base/util.h"
#include "observe/records.h"

/* Recursive, and the innermost of the library's locks. */
void tools_lock(void);
void tools_unlock(void);
bool tools_locked_here(void);

/* False if the file is gone, as it is for a process that outlives the command. */
bool channel_open(const char *path);
void channel_after_fork(void);

/* ---- With the lock held ---- */

/* Tells the command of this process, once. */
void channel_announce(void);
void record_begin(enum record_kind kind);
void record_number(int64_t number);
void record_text(const char *text);
/* A record stays in a buffer until that is full or flushed. */
void record_end(void);
void channel_flush(void);

/* Tells the command, and drops all later records: a tool that has missed an event would go on to
 * false findings. For the same reason the checker leaves the program alone from then on. */
void tools_out_of_memory(void);
bool tools_gave_up(void);
/* These two call tools_out_of_memory where they fail. The first gives zeroed bytes. The second
 * makes room for one more item in an array from malloc. */
void *tools_allocate(size_t bytes);
bool make_room(void *array_pointer, size_t count, size_t *capacity, size_t item_size);
