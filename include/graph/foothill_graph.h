/* The C functions under the ge:: classes, which are all inline so that either std::string ABI
 * links. These are Foothill's own: a program that should also build for hardware calls none.
 *
 * A status other than 0 comes with a message. A node is used by one thread at a time. */
#ifndef FOOTHILL_GRAPH_FOOTHILL_GRAPH_H
#define FOOTHILL_GRAPH_FOOTHILL_GRAPH_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Descriptions and attributes ---- */

enum { FOOTHILL_MAX_DIMS = 16, FOOTHILL_MAX_NAME = 256 };

/* Of a larger rank, which no operator takes, only the first extents are kept. */
typedef struct foothill_shape {
    int64_t rank;
    int64_t dims[FOOTHILL_MAX_DIMS];
} foothill_shape;

typedef struct foothill_desc {
    int32_t type;   /* a ge::DataType */
    int32_t format; /* a ge::Format */
    bool has_type;  /* false while the program has not set it */
    bool has_shape;
    foothill_shape shape;

    /* Only kept for the program. */
    foothill_shape origin_shape;
    int32_t origin_format;
    int32_t placement;
    int64_t size;
    int64_t real_dim_count;
    int64_t range_count;
    int64_t ranges[FOOTHILL_MAX_DIMS][2];
    char name[FOOTHILL_MAX_NAME];
} foothill_desc;

/* What an attribute's data is made of. */
typedef enum foothill_kind {
    FOOTHILL_BOOL,      /* int64_t */
    FOOTHILL_INT,       /* int64_t */
    FOOTHILL_TYPE,      /* int64_t, a ge::DataType */
    FOOTHILL_FLOAT,     /* float */
    FOOTHILL_STRING,    /* strings with their terminators, end to end */
    FOOTHILL_INT_LISTS, /* int64_t: each list's length, then all the values */
    FOOTHILL_TENSOR,    /* for each a foothill_tensor_head, then its bytes, padded to 16 */
    FOOTHILL_NOTHING
} foothill_kind;

typedef struct foothill_tensor_head {
    foothill_desc desc;
    uint64_t bytes;
} __attribute__((aligned(16))) foothill_tensor_head;

typedef struct foothill_attribute {
    const char *name;
    foothill_kind kind;
    bool is_list;
    int64_t count;
    size_t bytes;
    const void *data;
} foothill_attribute;

/* ---- Nodes ---- */

typedef struct foothill_node foothill_node;
typedef enum foothill_side { FOOTHILL_INPUT, FOOTHILL_OUTPUT } foothill_side;
enum { FOOTHILL_ONLY_OUTPUT = -1 };

/* A null name makes one up. A built-in type's ports and defaults are declared if that is asked.
 * Nodes that were ever connected live until none of them has a reference. */
foothill_node *foothill_node_create(const char *name, const char *type, bool declare_built_in);
void foothill_node_retain(foothill_node *node);
void foothill_node_release(foothill_node *node);
const char *foothill_node_name(const foothill_node *node);
const char *foothill_node_type(const foothill_node *node);

int foothill_node_add_port(foothill_node *node, foothill_side side, const char *name);
int32_t foothill_node_port_count(const foothill_node *node, foothill_side side);
/* -1 if there is none. */
int32_t foothill_node_find_port(const foothill_node *node, foothill_side side, const char *name);
/* Leaves desc alone for a port that has no description. An input without one has its source's. */
void foothill_node_get_desc(const foothill_node *node, foothill_side side, int32_t port,
                            foothill_desc *desc);
int foothill_node_set_desc(foothill_node *node, foothill_side side, int32_t port,
                           const foothill_desc *desc);

/* Each port is given by its name, or else by its position. A null source removes the edge. A
 * failure also fails any graph that has the node, unless the input is connected after all. */
int foothill_node_connect(foothill_node *node, const char *input_name, int32_t input,
                          foothill_node *source, const char *output_name, int32_t output);
/* Null if the input is not connected. */
foothill_node *foothill_node_source(const foothill_node *node, int32_t input, int32_t *output);
int foothill_node_add_control(foothill_node *node, foothill_node *source);
/* Removes the node's data and control edges from one source. */
void foothill_node_disconnect(foothill_node *node, const foothill_node *source);

/* A default counts only while there is no other value, and an operator need not know its name. */
int foothill_node_set_attribute(foothill_node *node, const foothill_attribute *attribute,
                                bool is_default);
/* Null if there is none. Valid until the attribute is set again. */
const foothill_attribute *foothill_node_attribute(const foothill_node *node, const char *name);

/* The operator's rule, on the descriptions as they stand. Verifying changes nothing; inferring
 * overwrites the outputs' descriptions. */
int foothill_node_verify(const foothill_node *node);
int foothill_node_infer(foothill_node *node);

/* Calls back, in the order of their creation, for the nodes that edges in either direction connect
 * with the starting points. */
int foothill_node_gather(foothill_node *const *starts, size_t count,
                         void (*visit)(foothill_node *node, void *context), void *context);

/* The built-in types in turn, and then null. */
const char *foothill_built_in_type(size_t index);
/* The message of the calling thread's last failure, or "". */
const char *foothill_last_error(void);
/* Records a failure of the C++ layer. */
int foothill_report_error(const char *function, const char *text);

/* ---- Graphs ---- */

typedef struct foothill_endpoint {
    foothill_node *node;
    int32_t output;
} foothill_endpoint;

typedef struct foothill_graph {
    const char *name;
    foothill_node *const *nodes; /* first those given as inputs, in order; repeats are ignored */
    size_t node_count;
    const foothill_endpoint *outputs;
    size_t output_count;
} foothill_graph;

/* Writes the graph in Graphviz's language. */
int foothill_graph_dump(const foothill_graph *graph, const char *path);

#ifdef __cplusplus
}
#endif

#endif
