/* The seam through which the tools watch the library: calls, memory, and the tasks of streams.
 *
 * The foothill command switches a tool on through the environment, and reads its records. All
 * functions are thread-safe and call nothing above this layer, so any lock may be held. */
#pragma once

#include "base/dtype.h"
#include "base/error.h"
#include "observe/records.h"
#include "observe/rules.h"

/* Constant once the library has started. */
extern struct observed {
    bool any;
    bool check;
    bool nan;
    bool profile;
} observed;

/* Reads the tools' settings, after settings_load. Returns whether anything wants to see calls. */
bool observe_start(void);
/* A status other than success makes the call fail with it, having done nothing. */
aclError observe_call(const char *function);
/* Between these two, the public functions that this thread calls are part of its current call. */
void observe_inner_calls_begin(void);
void observe_inner_calls_end(void);

/* ---- Calls. These do nothing unless their tool is on. ---- */

/* The public call that this thread is in, with its stack. It lives as long as the process. */
struct site;
const struct site *observe_site(void);

/* Makes the failure just recorded a finding, and returns its status. If the checker knows more
 * about the address, such as that it was freed, it may choose a more exact rule. */
aclError observe_misuse(enum rule rule, const void *address, aclError status);
/* Both in one. */
aclError fail_misuse(enum rule rule, const void *address, aclError status, const char *format, ...)
    PRINTF_LIKE(4) __attribute__((cold));
/* A copy's kind says on which side this argument is. */
void observe_copy_side(const char *argument, const void *address, bool on_device);

void observe_initialised(bool initialised);
void observe_graph_mode(bool initialised);
void observe_device_set(int device, bool set);
void observe_memory_used(int device, size_t bytes);

/* ---- Memory, with observed.check ---- */

/* What the checker fills memory with: NaN as any float, -1 as any integer. */
enum { POISON = 0xFF };

enum block_kind { BLOCK_DEVICE, BLOCK_RESERVED, BLOCK_PINNED, BLOCK_REGISTERED };
struct block;

/* Moves *start to addresses at which the program's own accesses can be trapped. The bytes are
 * then *shift away from those. Null, with nothing changed, if the block cannot be watched. */
struct block *observe_block(enum block_kind kind, char **start, size_t size, ptrdiff_t *shift);
/* The program has freed the block; later, no task uses it any more. */
void observe_block_freed(struct block *block);
void observe_block_gone(struct block *block);
/* Whether an address outside all live blocks is in a freed one, or just past one. */
bool observe_is_stray(const void *address);
void observe_mapping(const void *address, size_t bytes, const void *physical_handle);

/* ---- What a task does ----
 *
 * A task's describe function makes these declarations, in the order of its work. They serve the
 * checker and the profiler alike. */

enum use {
    USE_READ = 1,
    USE_WRITE = 2,
    USE_PARTIAL = 4,   /* data decides which of the elements are touched */
    USE_UNDEFINED = 8, /* a read that may meet bytes never written; a write that leaves garbage */
    USE_CONSTANT = 16, /* a value in the library's own memory */
    USE_ANYWHERE = 32, /* may be host memory */
    USE_SURELY_SOME = 64, /* with USE_PARTIAL: at least one element is read */
};

struct operand {
    const char *name;
    const void *address; /* of the first element, as the program knows it */
    enum dtype dtype;
    int rank;
    const int64_t *shape;
    const int64_t *strides; /* in elements */
    unsigned use;
};

void observe_operand(const struct operand *operand);
void observe_bytes(const char *name, const void *address, size_t bytes, unsigned use);
/* Moving bytes that were never written is no finding, but leaves the destination unwritten. */
void observe_copy(const struct operand *to, const struct operand *from);
void observe_flops(int64_t flops);
/* Attributes what follows to this name and call, in place of the task's. The name must last. */
void observe_part(const char *name, const struct site *site);

/* A stream, to the checker. Tickets order the tasks of all lanes by their submission. */
struct lane;
/* What follows waits for another lane's tasks, up to a ticket. */
void observe_after(const struct lane *lane, uint64_t ticket);
/* The task ends only when all `members` tasks that give this key have begun, as the ranks of a
 * collective do. They may be submitted in any order. It follows the task's operands. */
void observe_meeting(uint64_t key, int members);
/* The task waits for, or tells, something that the checker cannot follow: a callback, or a value
 * in memory. Until it has finished, no order is checked and no work is deferred. */
void observe_hidden_order(void);

/* ---- Tasks, for the scheduler ---- */

struct work {
    const struct site *site;
    void (*describe)(const void *subject);
    const void *subject;
};

/* With observed.check. A null lane is the host, for a blocking call. Returns whether the task may
 * be deferred. */
bool observe_submit(const struct work *work, struct lane *lane, uint64_t ticket);
struct lane *observe_lane(int stream_id); /* null if the host is out of memory */
void observe_lane_end(struct lane *lane);
/* The lane has finished all tasks before this ticket. */
void observe_progress(struct lane *lane, uint64_t oldest);
/* With observed.any: the program has learnt that the lane has finished those up to this one. */
void observe_synchronised(struct lane *lane, uint64_t ticket);

/* With observed.any, around the computation of a task. */
struct run {
    struct work work;
    int device;
    int stream_id;
    int64_t start;
    bool finite;
};

void observe_run_begin(struct run *run);
void observe_run_end(struct run *run);
