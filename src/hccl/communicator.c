#include "hccl/communicator.h"

#include <errno.h>
#include <fenv.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "hccl/exchange.h"
#include "observe/observe.h"
#include "runtime/pool.h"

enum { FAREWELL_MILLISECONDS = 2000, NAP_NANOSECONDS = 50 * MICROSECOND };

/* ---- Making one ---- */

aclError communicator_new(struct communicator **result, const struct network *network, int ranks,
                          int rank, int device)
{
    const struct transport *transport = transport_load();
    if (!transport)
        return HCCL_E_UNAVAIL;
    struct communicator *comm = calloc(1, sizeof *comm + ranks * sizeof *comm->peers);
    struct pollfd *watched = calloc(ranks + 2, sizeof *watched);
    int bell = comm && watched ? eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK) : -1;
    if (bell < 0) {
        aclError status = errno == ENOMEM ? HCCL_E_MEMORY : HCCL_E_SYSCALL;
        fail(status, "no communicator could be made: %m");
        free(comm);
        free(watched);
        return status;
    }

    *comm = (struct communicator){.rank = rank,
                                  .ranks = ranks,
                                  .device = device,
                                  .exec_seconds = network->exec_seconds,
                                  .transport = transport,
                                  .watched = watched,
                                  .bell = bell,
                                  .mutex = PTHREAD_MUTEX_INITIALIZER,
                                  .references = 1};
    TAILQ_INIT(&comm->running);
    TAILQ_INIT(&comm->due);
    for (int i = 0; i < ranks + 2; i++)
        watched[i] = (struct pollfd){i == ranks ? bell : -1, POLLIN};
    *result = comm;
    return ACL_SUCCESS;
}

aclError communicator_open(struct communicator *comm, const struct network *network, bool local,
                           struct card *card)
{
    const char *problem =
        comm->transport->open(&comm->port, comm->ranks, network->interface, local);
    if (!problem)
        problem = comm->transport->address(comm->port, card->address);
    if (!problem)
        return ACL_SUCCESS;
    return fail(HCCL_E_NETWORK, "UCX cannot open a port on %s: %s",
                local ? "shared memory" : network->interface, problem);
}

static bool is_same_process(const struct card *a, const struct card *b)
{
    return a->process == b->process && memcmp(&a->place, &b->place, sizeof a->place) == 0;
}

aclError communicator_connect(struct communicator *comm, const struct card *cards, bool local)
{
    for (int peer = 0; peer < comm->ranks; peer++) {
        const char *problem = comm->transport->connect(comm->port, peer, cards[peer].address);
        if (problem)
            return fail(HCCL_E_NETWORK, "UCX cannot reach rank %d: %s", peer, problem);
        comm->peers[peer].is_in_process = is_same_process(&cards[peer], &cards[comm->rank]);
        /* UCX would notice a death only at its next keepalive, which older kernels rely on. */
        if (local && cards[peer].process != getpid())
            comm->watched[peer].fd = (int)syscall(SYS_pidfd_open, (pid_t)cards[peer].process, 0);
    }
    return ACL_SUCCESS;
}

void communicator_free(struct communicator *comm)
{
    if (!comm)
        return;
    if (comm->port)
        comm->transport->close(comm->port);
    for (int i = 0; i <= comm->ranks; i++)
        if (comm->watched[i].fd >= 0)
            close(comm->watched[i].fd);
    free(comm->watched);
    free(comm);
}

/* ---- Peers that go ---- */

void communicator_break(struct communicator *comm, HcclResult status, const char *format, ...)
{
    if (comm->is_broken)
        return;
    comm->fault.status = (aclError)status;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(comm->fault.text, sizeof comm->fault.text, format, arguments);
    va_end(arguments);
    comm->is_broken = true;
    log_line(LOG_ERROR, "HCCL rank %d: %s (%d)", comm->rank, comm->fault.text, status);
}

static void expect_farewells(struct communicator *comm)
{
    for (int rank = 0; rank < comm->ranks; rank++) {
        struct peer *peer = &comm->peers[rank];
        peer->farewell_in = (struct transfer){rank, message_tag(comm, rank, CHANNEL_FAREWELL, 0),
                                              &peer->farewell, sizeof peer->farewell};
        comm->transport->receive(comm->port, &peer->farewell_in);
    }
}

/* Follows the transport's progress. Returns whether a peer's state has changed. */
static bool notice_departures(struct communicator *comm)
{
    bool changed = false;
    for (int rank = 0; rank < comm->ranks; rank++) {
        struct peer *peer = &comm->peers[rank];
        if (peer->is_drained)
            continue;
        peer->is_drained = peer->gone != NULL;
        if (comm->transport->test(&peer->farewell_in) == TRANSFER_DONE) {
            peer->gone = "has destroyed its communicator";
            if (peer->farewell.status)
                communicator_break(comm, (HcclResult)peer->farewell.status, "%.*s",
                                   (int)sizeof peer->farewell.text, peer->farewell.text);
        } else if (!peer->gone && comm->transport->is_lost(comm->port, rank)) {
            peer->gone = "has died or cannot be reached";
        }
        changed |= peer->gone != NULL;
    }
    return changed;
}

static void sleep_until(struct communicator *comm, int64_t deadline)
{
    int port = comm->port ? comm->transport->arm(comm->port) : -1;
    comm->watched[comm->ranks + 1].fd = port;
    /* Nothing wakes a sender that waits for room in a peer's queue. */
    int64_t wait = comm->port && port < 0 ? NAP_NANOSECONDS : max_i64(deadline - now(), 0);
    struct timespec limit = {wait / 1000 / MILLISECOND, wait % (1000 * MILLISECOND)};
    if (ppoll(comm->watched, comm->ranks + 2, &limit, NULL) <= 0)
        return;

    eventfd_t rings;
    if (comm->watched[comm->ranks].revents)
        eventfd_read(comm->bell, &rings);
    for (int rank = 0; rank < comm->ranks; rank++) {
        if (!comm->watched[rank].revents)
            continue;
        close(comm->watched[rank].fd);
        comm->watched[rank].fd = -1;
        if (!comm->peers[rank].gone)
            comm->peers[rank].gone = "has died";
    }
}

static bool all_have_heard(struct communicator *comm)
{
    for (int rank = 0; rank < comm->ranks; rank++) {
        struct peer *peer = &comm->peers[rank];
        if (!peer->gone && comm->transport->test(&peer->farewell_out) == TRANSFER_PENDING)
            return false;
    }
    return true;
}

/* Tells the peers why, so that all name the same cause. Their confirmation also shows that our
 * earlier messages have arrived. */
static void close_port(struct communicator *comm)
{
    const struct transport *transport = comm->transport;
    struct fault farewell = comm->fault;
    for (int rank = 0; rank < comm->ranks; rank++) {
        struct peer *peer = &comm->peers[rank];
        if (rank == comm->rank || peer->gone)
            continue;
        peer->farewell_out =
            (struct transfer){rank, message_tag(comm, comm->rank, CHANNEL_FAREWELL, 0), &farewell,
                              sizeof farewell, .confirmed = true};
        transport->send(comm->port, &peer->farewell_out);
    }
    for (int64_t deadline = deadline_in(FAREWELL_MILLISECONDS);; sleep_until(comm, deadline)) {
        transport->progress(comm->port);
        notice_departures(comm);
        if (all_have_heard(comm) || now() > deadline)
            break;
    }

    for (struct exchange *it = TAILQ_FIRST(&comm->running); it; it = TAILQ_NEXT(it, in_comm))
        exchange_abandon(it);
    for (int rank = 0; rank < comm->ranks; rank++) {
        transport->abandon(comm->port, &comm->peers[rank].farewell_in);
        transport->abandon(comm->port, &comm->peers[rank].farewell_out);
    }
    transport->close(comm->port);
    comm->port = NULL;
}

/* ---- The thread ---- */

/* Returns whether anybody still holds the communicator. */
static bool take_news(struct communicator *comm)
{
    if (!comm->has_news)
        return true;
    lock(&comm->mutex);
    comm->has_news = false;
    TAILQ_CONCAT(&comm->running, &comm->due, in_comm);
    bool is_held = comm->references > 0;
    unlock(&comm->mutex);
    return is_held;
}

/* Returns whether anything happened, and the earliest deadline. */
static bool advance_all(struct communicator *comm, int64_t *deadline)
{
    bool happened = false;
    *deadline = NO_DEADLINE;
    if (comm->port) {
        happened = comm->transport->progress(comm->port);
        happened |= notice_departures(comm);
    }
    if (comm->port && comm->is_broken)
        close_port(comm);

    for (struct exchange *it = TAILQ_FIRST(&comm->running), *next; it; it = next) {
        next = TAILQ_NEXT(it, in_comm);
        enum advance result = comm->port ? exchange_advance(it) : EXCHANGE_COMPLETE;
        happened |= result != EXCHANGE_WAITING;
        if (comm->port && comm->is_broken)
            return true;
        *deadline = min_i64(*deadline, it->deadline);
        if (result == EXCHANGE_COMPLETE) {
            TAILQ_REMOVE(&comm->running, it, in_comm);
            exchange_finished(it);
        }
    }
    return happened;
}

static void *communicator_main(void *argument)
{
    struct communicator *comm = argument;
    fesetmode(FE_DFL_MODE);
    expect_farewells(comm);
    for (int64_t last_work = 0, deadline; take_news(comm);) {
        if (advance_all(comm, &deadline))
            last_work = now();
        else if (!TAILQ_EMPTY(&comm->running) && now() - last_work < SPIN_NANOSECONDS)
            sched_yield(); /* the peer may be waiting for this core */
        else
            sleep_until(comm, deadline);
    }
    if (comm->port)
        close_port(comm);
    sem_t *ended = comm->ended;
    communicator_free(comm);
    if (ended)
        sem_post(ended);
    return NULL;
}

aclError communicator_start(struct communicator *comm)
{
    if (start_thread("foothill-hccl", communicator_main, comm))
        return ACL_SUCCESS;
    fail(HCCL_E_SYSCALL, "no thread could start");
    return HCCL_E_SYSCALL;
}

/* ---- From other threads ---- */

/* With the mutex held, which keeps the thread from ending meanwhile. */
static void ring(struct communicator *comm)
{
    comm->has_news = true;
    eventfd_write(comm->bell, 1);
}

void communicator_run(struct communicator *comm, struct exchange *exchange)
{
    exchange->started = observed.profile ? now() : 0;
    lock(&comm->mutex);
    TAILQ_INSERT_TAIL(&comm->due, exchange, in_comm);
    ring(comm);
    unlock(&comm->mutex);
}

void communicator_retain(struct communicator *comm)
{
    lock(&comm->mutex);
    comm->references++;
    unlock(&comm->mutex);
}

static bool release(struct communicator *comm, sem_t *ended)
{
    lock(&comm->mutex);
    bool was_last = --comm->references == 0;
    if (was_last) {
        comm->ended = ended;
        ring(comm);
    }
    unlock(&comm->mutex);
    return was_last;
}

void communicator_release(struct communicator *comm) { release(comm, NULL); }

void communicator_release_and_wait(struct communicator *comm)
{
    sem_t ended;
    sem_init(&ended, 0, 0);
    if (release(comm, &ended))
        while (sem_wait(&ended) != 0) {
        }
    sem_destroy(&ended);
}
