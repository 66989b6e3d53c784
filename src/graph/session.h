/* What the calls on a session share. */
#pragma once

#include "base/sync.h"
#include "graph/program.h"

/* A graph that was added. */
struct entry {
    uint32_t id;
    bool optimize;
    struct graph graph;
    struct program *program; /* null until it has compiled */
    struct entry *next;
};

/* What a foothill_session, which is a handle, stands for. */
struct session {
    pthread_mutex_t mutex;
    uint64_t id;
    bool optimize;
    struct entry *entries;
    struct variables variables;
};

/* A public call that holds its session's lock. */
struct turn {
    const char *function;
    struct session *session;
    struct entry *entry;
};

/* Both begin with api_enter, and hold no lock if they fail. */
aclError turn_begin(struct turn *turn, const char *function, const foothill_session *handle);
aclError turn_begin_with_graph(struct turn *turn, const char *function,
                               const foothill_session *handle, uint32_t id);
/* Returns the status. */
aclError turn_end(const struct turn *turn, aclError status);

/* Unless the turn's graph has compiled already. */
aclError turn_compile(const struct turn *turn, const foothill_tensor *inputs, size_t count);
