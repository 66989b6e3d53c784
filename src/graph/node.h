/* Nodes as a program declares them. Nothing here knows what an operator means. */
#pragma once

#include "base/text.h"
#include "graph/attributes.h"

struct port {
    char *name;
    foothill_desc *desc; /* null until the program sets it */
    foothill_node *source;
    int output;
    bool failed; /* the last attempt to connect it */
};

struct ports {
    struct port *items;
    int count;
};

struct foothill_node {
    char *name;
    char *type;
    struct ports ports[2]; /* by foothill_side */
    foothill_node **controls;
    int control_count;
    struct attributes attributes;
    struct attributes defaults;
    bool failed; /* an attempt to connect an input that it does not have, or to get memory */

    /* Only node.c uses these, under its lock. */
    uint64_t serial;
    struct cluster *cluster;
    foothill_node *next_in_cluster;
    foothill_node *link;

    int index; /* in a copied graph */
};

/* A graph of nodes that nothing else refers to. */
struct graph {
    foothill_node **nodes;
    int node_count;
    foothill_endpoint *outputs;
    int output_count;
    struct text problem; /* why it cannot be compiled, if copying already shows that */
};

aclError graph_copy(struct graph *copy, const foothill_graph *graph);
void graph_free(struct graph *graph);

/* The sources of the node's data edges and then of its control edges, some of them null. */
static inline int edge_count(const foothill_node *node)
{
    return node->ports[FOOTHILL_INPUT].count + node->control_count;
}

static inline foothill_node **edge_at(const foothill_node *node, int edge)
{
    const struct ports *inputs = &node->ports[FOOTHILL_INPUT];
    return edge < inputs->count ? &inputs->items[edge].source
                                : &node->controls[edge - inputs->count];
}

/* With one reference and no ports. Null, with a message, if the host is out of memory. */
foothill_node *node_open(const char *name, const char *type);
/* Makes two nodes live as long as each other, as an edge between them needs. */
void node_join(foothill_node *a, foothill_node *b);
/* The tensor of a Const or a Constant, followed by its bytes; otherwise null. */
const foothill_tensor_head *node_constant(const foothill_node *node);
/* What the program has said of an output, or of an input or else its source. Null if nothing. */
const foothill_desc *node_output_desc(const foothill_node *node, int output);
const foothill_desc *port_desc(const struct port *input);
