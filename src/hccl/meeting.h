/* How ranks find each other. HcclGetRootInfo starts a thread that listens, and the root info tells
 * where. In each round every rank hands that thread a card and gets everyone's back. After the last
 * round nothing listens any more. */
#pragma once

#include "hccl/hccl_types.h"
#include "hccl/network.h"
#include "hccl/transport.h"

enum { MEETING_VERSION = 1, MAX_RANKS = 1024, MEETING_ROUNDS = 3 };

struct key {
    uint64_t words[3]; /* the first is public, and names the communicator */
};

/* What an HcclRootInfo holds. */
struct invitation {
    char magic[8];
    uint32_t version;
    union socket_address address;
    struct key key;
};

struct card {
    struct place place;
    int64_t process;
    char address[PORT_ADDRESS_BYTES];
};

/* ---- On the wire: a request, and a verdict that is followed by the cards if it is success ---- */

struct request {
    struct key key;
    uint32_t ranks;
    uint32_t rank;
    int64_t patience_seconds;
    struct card card;
};

/* Gives up when the deadline passes or the other side has gone. */
bool socket_write(int socket, const void *bytes, size_t size, int64_t deadline);
/* For poll. */
int milliseconds_until(int64_t deadline);
int64_t deadline_in_seconds(int64_t seconds);

/* ---- The host ---- */

aclError meeting_host(const struct network *network, HcclRootInfo *root_info);
void invitation_write(HcclRootInfo *root_info, union socket_address address, struct key key);

/* ---- A rank ---- */

struct meeting {
    int socket;
    struct request request;
    struct card *cards; /* of all ranks, from the latest round */
};

/* Call meeting_leave in either case. */
aclError meeting_join(struct meeting *meeting, const struct network *network,
                      const HcclRootInfo *root_info, uint32_t ranks, uint32_t rank);
/* Hands in request.card. */
aclError meeting_round(struct meeting *meeting);
void meeting_leave(struct meeting *meeting);
