/* An exchange: one rank's share of a collective, a send or a receive.
 *
 * All have one form. A part of the input goes straight to each peer, and what each peer sends
 * either lands in a part of the output or is folded, in the order of the ranks. */
#pragma once

#include "hccl/communicator.h"
#include "kernels/fold.h"
#include "runtime/allocation.h"
#include "runtime/scheduler.h"

enum collective {
    ALL_REDUCE,
    REDUCE,
    REDUCE_SCATTER,
    REDUCE_SCATTER_V,
    BROADCAST,
    ALL_GATHER,
    ALL_GATHER_V,
    SCATTER,
    ALL_TO_ALL,
    ALL_TO_ALL_V,
    BARRIER,
    SEND,
    RECEIVE,
};

const char *collective_name(enum collective collective);
static inline bool is_reduction(enum collective it) { return it <= REDUCE_SCATTER_V; }
static inline bool is_between_two(enum collective it) { return it >= SEND; }

/* What the ranks must agree on. Fields that a collective does not have are -1. */
struct signature {
    int64_t collective;
    int64_t dtype;
    int64_t op;
    int64_t root;
    int64_t count;
};

/* The first message to each peer. */
struct header {
    struct signature signature;
    int64_t bytes_sent;
    int64_t bytes_expected;
};

struct part {
    int64_t offset;
    int64_t bytes;
};

struct buffer {
    const char *name;
    const char *address; /* as the program knows it */
    struct allocation *block;
    char *bytes;
};

/* What passes between this rank and one peer. */
struct leg {
    int peer;
    struct part send;    /* of the input */
    struct part receive; /* of the output; in a reduction, the result that the peer has folded */
    struct header ours;
    struct header theirs;
    struct transfer transfers[4];
    int transfer_count;
};

struct exchange {
    struct communicator *comm;
    struct signature signature;
    const struct site *site;
    struct buffer input;
    struct buffer output;
    /* In a reduction: the part of the output that this rank folds, and whether all get it. */
    struct part folded;
    bool shares_result;

    /* Of the task. */
    struct task *task;
    struct exchange *next;
    uint32_t number; /* on its channel */
    bool is_refused; /* its stream has failed, and stops on failure */

    /* Of the communicator's thread. */
    TAILQ_ENTRY(exchange) in_comm;
    int64_t round;
    int64_t started; /* under the profiler */
    int64_t deadline;
    char *snapshot;
    char *scratch;

    int leg_count; /* the number of ranks, or 1 between two */
    struct leg legs[];
};

/* Has empty legs, and a reference to the communicator. Null if the host is out of memory. */
struct exchange *exchange_new(struct communicator *comm, struct signature signature);
/* Of one that has not run. */
struct exchange *exchange_copy(const struct exchange *exchange);
/* Frees those that follow it too. Accepts null. */
void exchange_free(struct exchange *exchange);
/* From the start of the input to the end of its last part. */
int64_t exchange_input_bytes(const struct exchange *exchange);
/* Checks that the parts lie in device memory, and takes references to it. */
aclError exchange_bind(struct exchange *exchange);
void exchange_describe(const struct exchange *exchange);
/* Tells the checker of the order that it makes between the ranks of this process. */
void exchange_describe_order(const struct exchange *exchange);
/* With observed.profile, as it finishes. */
void exchange_profile(const struct exchange *exchange, const struct stream *stream);

/* ---- rounds.c, on the communicator's thread ---- */

enum advance { EXCHANGE_WAITING, EXCHANGE_ADVANCED, EXCHANGE_COMPLETE };

/* Never waits. A failure breaks the communicator. */
enum advance exchange_advance(struct exchange *x);
void exchange_abandon(struct exchange *x);

/* ---- queue.c ---- */

/* Queues a chain of exchanges as one task, or adds it to this thread's group. Owns it, also on
 * failure. */
aclError exchange_submit(struct exchange *first, aclrtStream handle);
void exchange_finished(struct exchange *exchange);
