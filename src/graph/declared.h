/* From a node as the program declared it to a call of a built-in operator. */
#pragma once

#include "graph/call.h"
#include "graph/node.h"

/* "node relu_1 (Relu)" */
struct text node_label(const foothill_node *node);
/* Finds the node's port for each of the type's inputs, or null: by name, and else by position. */
bool match_inputs(struct plan *p, const foothill_node *node, const struct node_type *type,
                  const struct port *ports[MAX_PORTS]);
/* A null description says nothing. */
bool expect_desc(struct plan *p, struct datum *datum, const foothill_desc *desc, const char *name);
/* The value of a Const, which the datum borrows from the node. */
bool expect_constant(struct plan *p, struct datum *datum, const foothill_node *node);
/* call_begin, with what the node declares of its outputs. */
bool call_begin_node(struct plan *p, struct call *call, const foothill_node *node,
                     const struct node_type *type);
/* call_set_input, with the format that the port has of its own. Without one, a value in ND takes
 * the format that is declared of its source. */
void call_set_port(struct plan *p, struct call *call, int input, const struct port *port,
                   const struct datum *datum);
