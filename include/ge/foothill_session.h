/* The C functions under ge::Session. Like those of foothill_graph.h, they are Foothill's own.
 * Any thread may use a session; its calls take turns. */
#ifndef FOOTHILL_GE_FOOTHILL_SESSION_H
#define FOOTHILL_GE_FOOTHILL_SESSION_H

#include "../graph/foothill_graph.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct foothill_session foothill_session;

typedef struct foothill_tensor {
    foothill_desc desc;
    void *data;
    size_t bytes;
    void *owner; /* of a result's data, for foothill_tensor_release */
} foothill_tensor;

/* What compiling has made of a graph. The last three count what its last run used. */
typedef struct foothill_summary {
    int64_t nodes;
    int64_t nodes_folded;
    int64_t nodes_removed;
    int64_t plans_made;
    int64_t steps;
    int64_t workspace_bytes;
} foothill_summary;

/* Options are keys and values in turn, ended by null. */
int foothill_graph_initialize(const char *const *options);
int foothill_graph_finalize(void);

foothill_session *foothill_session_create(const char *const *options);
void foothill_session_destroy(foothill_session *session);
uint64_t foothill_session_id(const foothill_session *session);

/* Copies the graph, and checks it only when it is compiled. */
int foothill_session_add(foothill_session *session, uint32_t id, const foothill_graph *graph,
                         const char *const *options);
int foothill_session_remove(foothill_session *session, uint32_t id);
/* For the inputs' descriptions, or if there are none, for those that the graph declares. */
int foothill_session_compile(foothill_session *session, uint32_t id, const foothill_tensor *inputs,
                             size_t input_count);
int foothill_session_summary(foothill_session *session, uint32_t id, foothill_summary *summary);

/* Called for each output in turn once all are complete. It takes over the tensor's owner. */
typedef void (*foothill_receiver)(const foothill_tensor *tensor, void *context);

int foothill_session_run(foothill_session *session, uint32_t id, const foothill_tensor *inputs,
                         size_t input_count, foothill_receiver receive, void *context);
/* On device memory, after the stream's earlier work. It sets the outputs' descriptions. */
int foothill_session_run_on_stream(foothill_session *session, uint32_t id, void *stream,
                                   const foothill_tensor *inputs, size_t input_count,
                                   foothill_tensor *outputs, size_t output_count);
int foothill_session_variable(foothill_session *session, const char *name,
                              foothill_receiver receive, void *context);
void foothill_tensor_release(void *owner);

#ifdef __cplusplus
}
#endif

#endif
