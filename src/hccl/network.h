/* Where this process is, and what the environment says about the network. */
#pragma once

#include <net/if.h>
#include <netinet/in.h>

#include "base/error.h"

union socket_address {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
};

struct network {
    char interface[IF_NAMESIZE];
    union socket_address address;
    int64_t connect_seconds;
    int64_t exec_seconds; /* 0: no limit */
};

/* Reads the HCCL_ settings afresh: launchers set them after the library has started. */
aclError network_read(struct network *network);

/* Processes with equal places can share memory, wake each other and see each other's ids. */
struct place {
    char boot[40];
    uint64_t namespaces[3];
    uint64_t user;
};

struct place network_place(void);
