#include "hccl/meeting.h"

#include <errno.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/sync.h"

/* The host knows who is missing, so its verdict gets time to arrive. */
enum { VERDICT_SECONDS = 2 };

static const char magic[8] = {'F', 'o', 'o', 't', 'h', 'i', 'l', 'l'};

int64_t deadline_in_seconds(int64_t seconds) { return now() + seconds * 1000 * MILLISECOND; }

int milliseconds_until(int64_t deadline)
{
    if (deadline == NO_DEADLINE)
        return -1;
    return (int)min_i64(ceil_div(max_i64(deadline - now(), 0), MILLISECOND), INT_MAX);
}

static bool await(int socket, short events, int64_t deadline)
{
    int ready;
    do
        ready = poll(&(struct pollfd){socket, events}, 1, milliseconds_until(deadline));
    while (ready < 0 && errno == EINTR);
    if (ready == 0)
        errno = ETIMEDOUT;
    return ready > 0;
}

bool socket_write(int socket, const void *bytes, size_t size, int64_t deadline)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = send(socket, (const char *)bytes + done, size - done, MSG_NOSIGNAL);
        if (count >= 0)
            done += count;
        else if (errno != EAGAIN || !await(socket, POLLOUT, deadline))
            return false;
    }
    return true;
}

static bool socket_read(int socket, void *bytes, size_t size, int64_t deadline)
{
    for (size_t done = 0; done < size;) {
        ssize_t count = recv(socket, (char *)bytes + done, size - done, 0);
        if (count == 0)
            errno = ECONNRESET;
        if (count > 0)
            done += count;
        else if (errno != EAGAIN || !await(socket, POLLIN, deadline))
            return false;
    }
    return true;
}

void invitation_write(HcclRootInfo *root_info, union socket_address address, struct key key)
{
    struct invitation invitation = {.version = MEETING_VERSION, .address = address, .key = key};
    memcpy(invitation.magic, magic, sizeof magic);
    memset(root_info, 0, sizeof *root_info);
    memcpy(root_info, &invitation, sizeof invitation);
}

static aclError fail_host(void)
{
    return fail(errno == ETIMEDOUT ? HCCL_E_TIMEOUT : HCCL_E_TCP_CONNECT,
                "the rank that made the root info, usually rank 0, does not answer: %m. It has "
                "ended, or its root info was used already, or it is on another host and needs "
                "HCCL_IF_IP");
}

aclError meeting_join(struct meeting *meeting, const struct network *network,
                      const HcclRootInfo *root_info, uint32_t ranks, uint32_t rank)
{
    struct invitation invitation;
    memcpy(&invitation, root_info, sizeof invitation);
    *meeting = (struct meeting){-1, {invitation.key, ranks, rank, network->connect_seconds}};
    if (memcmp(invitation.magic, magic, sizeof magic) != 0)
        return fail(HCCL_E_PARA, "rootInfo does not come from HcclGetRootInfo");
    if (invitation.version != MEETING_VERSION)
        return fail(HCCL_E_PARA, "rootInfo has version %u, but this library reads version %d",
                    invitation.version, MEETING_VERSION);
    meeting->cards = calloc(ranks, sizeof *meeting->cards);
    if (!meeting->cards)
        return fail_host_memory();

    meeting->socket =
        socket(invitation.address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
    if (meeting->socket < 0)
        return fail(HCCL_E_SYSCALL, "no socket could be made: %m");
    /* The first write waits for the connection, and fails if that does. */
    if (connect(meeting->socket, &invitation.address.any, sizeof invitation.address) &&
        errno != EINPROGRESS)
        return fail_host();
    return ACL_SUCCESS;
}

aclError meeting_round(struct meeting *meeting)
{
    const struct request *request = &meeting->request;
    int64_t deadline = deadline_in_seconds(request->patience_seconds + VERDICT_SECONDS);
    struct fault verdict;
    /* If the write fails, a verdict may still be there to say why. */
    bool written = socket_write(meeting->socket, request, sizeof *request, deadline);
    int write_error = errno;
    if (!socket_read(meeting->socket, &verdict, sizeof verdict, deadline)) {
        errno = written ? errno : write_error;
        return fail_host();
    }
    if (verdict.status)
        return fail(verdict.status, "%.*s", (int)sizeof verdict.text, verdict.text);
    size_t size = request->ranks * sizeof *meeting->cards;
    return socket_read(meeting->socket, meeting->cards, size, deadline) ? ACL_SUCCESS : fail_host();
}

void meeting_leave(struct meeting *meeting)
{
    if (meeting->socket >= 0)
        close(meeting->socket);
    free(meeting->cards);
}
