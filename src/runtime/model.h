/* A model: what a capture recorded. Each stream that took part is a lane, and lane 0 began it.
 * Nodes stand in the order of their calls, so a mark always comes before the waits for it. */
#pragma once

#include "acl/acl_mdl.h"
#include "base/sync.h"
#include "runtime/scheduler.h"

/* Computing tasks that follow each other in a lane. A replay queues them as one task. */
struct segment {
    atomic_int references;  /* the model, an update, and each queued replay */
    pthread_mutex_t in_use; /* while the tasks run, or are replaced */
    struct task *tasks;
    aclrtTaskGrp group; /* its handle, if it is a task group */
};

enum node_kind { NODE_SEGMENT, NODE_STEERING, NODE_MARK, NODE_WAIT };

struct node {
    enum node_kind kind;
    int lane;
    union {
        struct segment *segment;
        struct task *steering; /* never queued itself, but repeated */
        int64_t mark;          /* counted from 0 */
    };
};

/* Under the scheduler's lock, and constant once its capture has ended. */
struct model {
    aclmdlRI handle;
    uint32_t id;
    bool capturing;
    int lane_count;
    int64_t mark_count;
    struct node *nodes;
    int64_t node_count;
    int64_t node_capacity;
};

/* Null if the host is out of memory. */
struct model *model_new(void);
bool model_append(struct model *model, struct node node);
/* Entered with the scheduler's lock, which it releases: computing tasks die outside it. */
void model_destroy_and_unlock(struct model *model);

struct segment *segment_new(void);
/* Without the scheduler's lock. */
void segment_release(struct segment *segment);
void segment_replace_tasks(struct segment *segment, struct task *tasks);
