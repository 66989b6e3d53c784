/* A communicator: one rank's port, and the thread that works it.
 *
 * That thread advances all exchanges that their streams have reached, and never waits for one of
 * them alone. The first failure breaks the communicator for good, on every rank. */
#pragma once

#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <sys/queue.h>

#include "base/sync.h"
#include "hccl/meeting.h"

struct exchange;
TAILQ_HEAD(exchange_list, exchange);

/* Messages that are matched with each other, in order. */
enum channel { CHANNEL_COLLECTIVE, CHANNEL_SEND, CHANNEL_RECEIVE, CHANNEL_FAREWELL };

struct peer {
    bool is_in_process;

    /* Under the scheduler's lock: how many have been queued. */
    uint32_t sends;
    uint32_t receives;

    /* The thread's own. */
    const char *gone; /* how, to follow "rank 3" */
    bool is_drained;  /* all that it sent before it went has been seen */
    struct transfer farewell_in;
    struct transfer farewell_out;
    struct fault farewell; /* success if it destroyed its communicator */
};

struct communicator {
    int rank;
    int ranks;
    int device;
    int64_t exec_seconds;
    struct key key;
    char name[COMM_NAME_MAX_LENGTH];
    uint32_t collectives; /* under the scheduler's lock: how many have been queued */

    /* The thread's own, once it runs. The port is null after a failure. */
    const struct transport *transport;
    struct port *port;
    struct exchange_list running;
    struct pollfd *watched; /* each peer's process if it is on this host, the bell, the port */
    int bell;

    struct fault fault; /* constant once is_broken is set */
    atomic_bool is_broken;

    pthread_mutex_t mutex; /* taken after the scheduler's lock */
    struct exchange_list due;
    int references;
    sem_t *ended;
    atomic_bool has_news;

    struct peer peers[];
};

/* ---- Making one: new, open, connect to each peer, start ---- */

aclError communicator_new(struct communicator **result, const struct network *network, int ranks,
                          int rank, int device);
aclError communicator_open(struct communicator *comm, const struct network *network, bool local,
                           struct card *card);
aclError communicator_connect(struct communicator *comm, const struct card *cards, bool local);
/* On success the caller holds one reference. */
aclError communicator_start(struct communicator *comm);
/* For one that was not started. Accepts null. */
void communicator_free(struct communicator *comm);

/* ---- Using one ---- */

/* api_enter, and then a new reference. */
aclError communicator_enter(const char *function, HcclComm handle, struct communicator **comm);
void communicator_retain(struct communicator *comm);
/* Never blocks. */
void communicator_release(struct communicator *comm);
/* If this was the last reference, waits until the peers have been told. */
void communicator_release_and_wait(struct communicator *comm);
/* Hands over an exchange, for which exchange_finished will be called. */
void communicator_run(struct communicator *comm, struct exchange *exchange);

/* ---- On its thread ---- */

void communicator_break(struct communicator *comm, HcclResult status, const char *format, ...)
    PRINTF_LIKE(3);

/* The key keeps a stranger's messages from matching. */
static inline uint64_t message_tag(const struct communicator *comm, int sender,
                                   enum channel channel, uint32_t number)
{
    return comm->key.words[1] ^ ((uint64_t)sender << 40 | (uint64_t)channel << 32 | number);
}

/* The layer's functions return either kind of status. */
static inline HcclResult hccl_result(aclError status)
{
    if (status <= HCCL_E_REMOTE)
        return (HcclResult)status;
    if (status == ACL_ERROR_BAD_ALLOC)
        return HCCL_E_MEMORY;
    return status / 100000 == 1 ? HCCL_E_PARA : HCCL_E_RUNTIME;
}

static inline aclError fail_pointer(const char *argument)
{
    fail(HCCL_E_PTR, "%s is null", argument);
    return HCCL_E_PTR;
}
