/* Tagged messages between ranks. UCX moves them, in a module that loads with the first
 * communicator, so that no other program needs it. One thread at a time may use a port. */
#pragma once

#include "base/log.h"

enum { PORT_ADDRESS_BYTES = 1024 };

struct port;

enum transfer_state { TRANSFER_DONE, TRANSFER_PENDING, TRANSFER_FAILED };

/* Messages with one tag from one sender arrive in order. */
struct transfer {
    int peer;
    uint64_t tag;
    void *bytes;
    size_t size;
    bool confirmed; /* a send that is done only once the peer has received it */

    enum transfer_state state;
    void *request;
};

/* Those that return a text return null for success. */
struct transport {
    void (*start)(void (*log)(enum log_level level, const char *format, ...));
    /* With `local`, the port uses shared memory and listens nowhere. */
    const char *(*open)(struct port **port, int ranks, const char *interface, bool local);
    const char *(*address)(struct port *port, char address[PORT_ADDRESS_BYTES]);
    const char *(*connect)(struct port *port, int peer, const char *address);
    /* After this, nothing touches the bytes of abandoned transfers. */
    void (*close)(struct port *port);

    void (*send)(struct port *port, struct transfer *transfer);
    void (*receive)(struct port *port, struct transfer *transfer);
    enum transfer_state (*test)(struct transfer *transfer);
    void (*abandon)(struct port *port, struct transfer *transfer);

    /* Does what can be done without waiting, and returns whether there was anything. */
    bool (*progress)(struct port *port);
    /* A descriptor to sleep on, or -1 if there is work. */
    int (*arm)(struct port *port);
    bool (*is_lost)(const struct port *port, int peer);
};

/* The module's one symbol. */
extern const struct transport foothill_transport;

/* In the core: null, with the reason recorded as a failure, if the module cannot be loaded. */
const struct transport *transport_load(void);
