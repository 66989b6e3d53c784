/* A node's ports, edges and attributes, as the program sets and reads them. */
#include <stdlib.h>
#include <string.h>

#include "graph/node.h"
#include "runtime/api.h"

static int fail_empty(void)
{
    error_set_subject("Operator");
    return fail(ACL_ERROR_INVALID_PARAM, "the operator is empty, or a name is null");
}

/* Setters are chained, so nobody sees their status: the node remembers. */
static int fail_memory(foothill_node *node)
{
    node->failed = true;
    error_set_subject("Operator");
    return fail_host_memory();
}

/* Makes room for one more item in an array whose capacity is a power of two. */
static void *grown(void *items, int count, size_t size)
{
    bool full = (count & (count - 1)) == 0;
    return full ? realloc(items, (size_t)(count > 0 ? 2 * count : 1) * size) : items;
}

const char *foothill_node_name(const foothill_node *node) { return node ? node->name : ""; }

const char *foothill_node_type(const foothill_node *node) { return node ? node->type : ""; }

const char *foothill_last_error(void) { return error_message(); }

int foothill_report_error(const char *function, const char *text)
{
    api_start();
    error_set_subject(function);
    int status = fail(ACL_ERROR_GE_FAILURE, "%s", text);
    error_set_subject(NULL);
    return status;
}

/* ---- Ports ---- */

int32_t foothill_node_port_count(const foothill_node *node, foothill_side side)
{
    return node ? node->ports[side].count : 0;
}

int32_t foothill_node_find_port(const foothill_node *node, foothill_side side, const char *name)
{
    for (int i = 0; name && i < foothill_node_port_count(node, side); i++)
        if (strcmp(node->ports[side].items[i].name, name) == 0)
            return i;
    return -1;
}

static struct port *port_at(const foothill_node *node, foothill_side side, int32_t index)
{
    bool exists = index >= 0 && index < foothill_node_port_count(node, side);
    return exists ? &node->ports[side].items[index] : NULL;
}

int foothill_node_add_port(foothill_node *node, foothill_side side, const char *name)
{
    if (!node || !name)
        return fail_empty();
    if (foothill_node_find_port(node, side, name) >= 0)
        return ACL_SUCCESS;
    struct ports *ports = &node->ports[side];
    struct port *items = grown(ports->items, ports->count, sizeof *items);
    if (!items)
        return fail_memory(node);
    ports->items = items;
    items[ports->count] = (struct port){strdup(name)};
    if (!items[ports->count].name)
        return fail_memory(node);
    ports->count++;
    return ACL_SUCCESS;
}

const foothill_tensor_head *node_constant(const foothill_node *node)
{
    if (strcmp(node->type, "Const") != 0 && strcmp(node->type, "Constant") != 0)
        return NULL;
    const foothill_attribute *value = attributes_find(&node->attributes, "value");
    return value && value->kind == FOOTHILL_TENSOR && value->count == 1 ? value->data : NULL;
}

const foothill_desc *node_output_desc(const foothill_node *node, int output)
{
    const foothill_tensor_head *constant = node_constant(node);
    const struct port *port = port_at(node, FOOTHILL_OUTPUT, output);
    const struct port *input = port_at(node, FOOTHILL_INPUT, 0);
    if (constant)
        return &constant->desc;
    if (port && port->desc)
        return port->desc;
    /* Programs describe these at either end. */
    bool is_source = strcmp(node->type, "Data") == 0 || strcmp(node->type, "Variable") == 0;
    return is_source && input ? input->desc : NULL;
}

const foothill_desc *port_desc(const struct port *input)
{
    if (input->desc)
        return input->desc;
    return input->source ? node_output_desc(input->source, input->output) : NULL;
}

void foothill_node_get_desc(const foothill_node *node, foothill_side side, int32_t port,
                            foothill_desc *desc)
{
    const struct port *it = port_at(node, side, port);
    if (!it)
        return;
    const foothill_desc *found =
        side == FOOTHILL_INPUT ? port_desc(it) : node_output_desc(node, port);
    if (found)
        *desc = *found;
}

int foothill_node_set_desc(foothill_node *node, foothill_side side, int32_t port,
                           const foothill_desc *desc)
{
    struct port *it = port_at(node, side, port);
    if (!it) {
        error_set_subject("Operator");
        return fail(ACL_ERROR_INVALID_PARAM, "node %s has no such %s to describe",
                    foothill_node_name(node), side == FOOTHILL_INPUT ? "input" : "output");
    }
    if (!it->desc)
        it->desc = malloc(sizeof *desc);
    if (!it->desc)
        return fail_memory(node);
    *it->desc = *desc;
    return ACL_SUCCESS;
}

/* ---- Edges ---- */

static struct text port_text(const char *name, int32_t index)
{
    return name ? text_of("%s", name) : text_of("%d", index);
}

static int fail_output(const foothill_node *source, const char *name, int32_t index)
{
    if (name || index != FOOTHILL_ONLY_OUTPUT)
        return fail(ACL_ERROR_INVALID_PARAM, "node %s has no output %s", source->name,
                    port_text(name, index).chars);
    return fail(ACL_ERROR_INVALID_PARAM, "node %s has %d outputs, so one must be named",
                source->name, source->ports[FOOTHILL_OUTPUT].count);
}

int foothill_node_connect(foothill_node *node, const char *input_name, int32_t input,
                          foothill_node *source, const char *output_name, int32_t output)
{
    if (!node)
        return fail_empty();
    error_set_subject("SetInput");
    struct port *port =
        port_at(node, FOOTHILL_INPUT,
                input_name ? foothill_node_find_port(node, FOOTHILL_INPUT, input_name) : input);
    if (!port) {
        node->failed = true;
        return fail(ACL_ERROR_INVALID_PARAM, "node %s has no input %s", node->name,
                    port_text(input_name, input).chars);
    }

    int32_t chosen = output;
    if (output_name)
        chosen = foothill_node_find_port(source, FOOTHILL_OUTPUT, output_name);
    else if (output == FOOTHILL_ONLY_OUTPUT &&
             foothill_node_port_count(source, FOOTHILL_OUTPUT) == 1)
        chosen = 0;
    port->failed = source && !port_at(source, FOOTHILL_OUTPUT, chosen);
    if (port->failed)
        return fail_output(source, output_name, output);

    port->source = source;
    port->output = chosen;
    if (!source)
        return ACL_SUCCESS;
    node_join(node, source);
    const foothill_desc *offered = node_output_desc(source, chosen);
    if (port->desc && offered && offered != port->desc) {
        int32_t format = port->desc->format;
        *port->desc = *offered;
        port->desc->format = format;
    }
    return ACL_SUCCESS;
}

foothill_node *foothill_node_source(const foothill_node *node, int32_t input, int32_t *output)
{
    const struct port *port = port_at(node, FOOTHILL_INPUT, input);
    *output = port ? port->output : 0;
    return port ? port->source : NULL;
}

int foothill_node_add_control(foothill_node *node, foothill_node *source)
{
    if (!node || !source)
        return fail_empty();
    foothill_node **controls = grown(node->controls, node->control_count, sizeof(foothill_node *));
    if (!controls)
        return fail_memory(node);
    node->controls = controls;
    controls[node->control_count++] = source;
    node_join(node, source);
    return ACL_SUCCESS;
}

void foothill_node_disconnect(foothill_node *node, const foothill_node *source)
{
    for (int edge = 0; node && edge < edge_count(node); edge++)
        if (*edge_at(node, edge) == source)
            *edge_at(node, edge) = NULL;
}

/* ---- Attributes ---- */

int foothill_node_set_attribute(foothill_node *node, const foothill_attribute *attribute,
                                bool is_default)
{
    if (!node || !attribute->name)
        return fail_empty();
    bool put = attributes_put(is_default ? &node->defaults : &node->attributes, attribute);
    return put ? ACL_SUCCESS : fail_memory(node);
}

const foothill_attribute *foothill_node_attribute(const foothill_node *node, const char *name)
{
    if (!node || !name)
        return NULL;
    const foothill_attribute *found = attributes_find(&node->attributes, name);
    return found ? found : attributes_find(&node->defaults, name);
}
