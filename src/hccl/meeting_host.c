/* The thread that HcclGetRootInfo starts. */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/sync.h"
#include "base/text.h"
#include "hccl/meeting.h"

enum { MAX_GUESTS = 2 * MAX_RANKS, REPLY_SECONDS = 5 };

struct guest {
    int socket;
    int rank; /* -1 until it has shown the key */
    size_t received;
    struct request request;
};

struct host {
    int listener;
    struct key key;
    struct fault verdict;
    int64_t deadline;
    int64_t patience_seconds;
    int ranks; /* 0 until the first has come */
    int cards_in;
    struct guest *by_rank[MAX_RANKS];
    struct guest *guests[MAX_GUESTS];
    int guest_count;
};

static void tell(int socket, const struct fault *verdict)
{
    socket_write(socket, verdict, sizeof *verdict, deadline_in_seconds(REPLY_SECONDS));
}

static void admit(struct host *host)
{
    int socket = accept4(host->listener, NULL, NULL, SOCK_NONBLOCK | SOCK_CLOEXEC);
    if (socket < 0 && (errno == EMFILE || errno == ENFILE))
        fault_set(&host->verdict, HCCL_E_SYSCALL, "the root cannot accept another rank: %m");
    if (socket < 0)
        return;
    setsockopt(socket, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    bool has_room = host->guest_count < MAX_GUESTS;
    struct guest *guest = has_room ? malloc(sizeof *guest) : NULL;
    if (has_room && !guest) {
        fault_set(&host->verdict, HCCL_E_MEMORY, "the root is out of memory");
        tell(socket, &host->verdict);
    }
    if (!guest) {
        close(socket);
        return;
    }
    *guest = (struct guest){socket, -1};
    host->guests[host->guest_count++] = guest;
}

static void dismiss(struct host *host, int index)
{
    close(host->guests[index]->socket);
    free(host->guests[index]);
    host->guests[index] = host->guests[--host->guest_count];
}

/* In constant time. */
static bool keys_match(struct key a, struct key b)
{
    uint64_t difference = 0;
    for (size_t i = 0; i < COUNT_OF(a.words); i++)
        difference |= a.words[i] ^ b.words[i];
    return difference == 0;
}

/* Returns whether the guest may stay. A stranger does not disturb the others. */
static bool seat(struct host *host, struct guest *guest)
{
    const struct request *request = &guest->request;
    if (!keys_match(request->key, host->key) || request->ranks > MAX_RANKS ||
        request->rank >= request->ranks) {
        tell(guest->socket,
             &(struct fault){HCCL_E_PARA, "rootInfo is not the one that the root made"});
        return false;
    }
    if (host->ranks && (int)request->ranks != host->ranks)
        fault_set(&host->verdict, HCCL_E_PARA, "rank %u gives nRanks as %u, but another as %d",
                  request->rank, request->ranks, host->ranks);
    else if (host->by_rank[request->rank])
        fault_set(&host->verdict, HCCL_E_PARA, "rank %u has joined twice", request->rank);
    if (host->verdict.status) {
        tell(guest->socket, &host->verdict);
        return false;
    }
    host->ranks = (int)request->ranks;
    guest->rank = (int)request->rank;
    host->by_rank[guest->rank] = guest;
    return true;
}

/* Returns whether the guest may stay. */
static bool listen_to_guest(struct host *host, struct guest *guest)
{
    size_t missing = sizeof guest->request - guest->received;
    char *end = (char *)&guest->request + guest->received;
    ssize_t count = missing ? recv(guest->socket, end, missing, 0) : 0;
    if (count < 0 && errno == EAGAIN)
        return true;
    if (count <= 0 && guest->rank >= 0)
        fault_set(&host->verdict, HCCL_E_REMOTE, "rank %d left before all ranks were connected",
                  guest->rank);
    if (count <= 0)
        return guest->rank >= 0;

    guest->received += count;
    if (guest->received < sizeof guest->request)
        return true;
    if (guest->rank < 0 && !seat(host, guest))
        return false;
    host->cards_in++;
    int64_t deadline = deadline_in_seconds(guest->request.patience_seconds);
    if (deadline < host->deadline) {
        host->deadline = deadline;
        host->patience_seconds = guest->request.patience_seconds;
    }
    return true;
}

static void blame_the_missing(struct host *host)
{
    struct text missing = {""};
    for (int rank = 0; rank < host->ranks; rank++)
        if (!host->by_rank[rank] || host->by_rank[rank]->received < sizeof(struct request))
            text_append_item(&missing, text_of("rank %d", rank).chars);
    fault_set(&host->verdict, HCCL_E_TIMEOUT, "%s did not join within HCCL_CONNECT_TIMEOUT (%ld s)",
              missing.chars, host->patience_seconds);
}

static void collect_cards(struct host *host)
{
    host->cards_in = 0;
    host->deadline = NO_DEADLINE;
    while (!host->verdict.status && (!host->ranks || host->cards_in < host->ranks)) {
        struct pollfd sockets[MAX_GUESTS + 1];
        int count = host->guest_count;
        for (int i = 0; i < count; i++)
            sockets[i] = (struct pollfd){host->guests[i]->socket, POLLIN};
        sockets[count] = (struct pollfd){host->listener, POLLIN};

        if (poll(sockets, count + 1, milliseconds_until(host->deadline)) == 0)
            blame_the_missing(host);
        for (int i = count - 1; i >= 0 && !host->verdict.status; i--)
            if (sockets[i].revents && !listen_to_guest(host, host->guests[i]))
                dismiss(host, i);
        if (sockets[count].revents)
            admit(host);
    }
}

static void reply(const struct host *host, struct guest *guest)
{
    tell(guest->socket, &host->verdict);
    int64_t deadline = deadline_in_seconds(REPLY_SECONDS);
    for (int rank = 0; rank < host->ranks && !host->verdict.status; rank++)
        socket_write(guest->socket, &host->by_rank[rank]->request.card, sizeof(struct card),
                     deadline);
    guest->received = 0;
}

/* A rank of this process hears last, since it may end the process at once. */
static void reply_to_all(struct host *host)
{
    for (int own = 0; own <= 1; own++) {
        for (int rank = 0; rank < host->ranks; rank++) {
            struct guest *guest = host->by_rank[rank];
            if (guest && (guest->request.card.process == getpid()) == own)
                reply(host, guest);
        }
    }
}

static void *host_main(void *argument)
{
    struct host *host = argument;
    for (int round = 0; round < MEETING_ROUNDS && !host->verdict.status; round++) {
        collect_cards(host);
        if (host->listener >= 0)
            close(host->listener);
        host->listener = -1;
        reply_to_all(host);
    }
    while (host->guest_count)
        dismiss(host, 0);
    free(host);
    return NULL;
}

aclError meeting_host(const struct network *network, HcclRootInfo *root_info)
{
    struct host *host = calloc(1, sizeof *host);
    if (!host)
        return fail_host_memory();

    union socket_address address = network->address;
    socklen_t size = sizeof address;
    host->listener = socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    aclError status = ACL_SUCCESS;
    if (host->listener < 0 || bind(host->listener, &address.any, size) ||
        listen(host->listener, MAX_RANKS) || getsockname(host->listener, &address.any, &size) ||
        getentropy(&host->key, sizeof host->key)) {
        status = fail(HCCL_E_SYSCALL, "cannot listen on %s: %m", network->interface);
    } else {
        invitation_write(root_info, address, host->key);
        if (start_thread("foothill-root", host_main, host))
            return ACL_SUCCESS;
        status = fail(HCCL_E_SYSCALL, "no thread could start");
    }
    if (host->listener >= 0)
        close(host->listener);
    free(host);
    return status;
}
