#include "graph/declared.h"

#include <string.h>

#include "runtime/api.h"

struct text node_label(const foothill_node *node)
{
    return text_of("node %.150s (%.80s)", node->name, node->type);
}

static int input_named(const struct node_type *type, const char *name)
{
    for (int i = 0; i < type->input_count; i++)
        if (strcmp(type->inputs[i].name, name) == 0)
            return i;
    return NO_PORT;
}

bool match_inputs(struct plan *p, const foothill_node *node, const struct node_type *type,
                  const struct port *ports[MAX_PORTS])
{
    for (int i = 0; i < MAX_PORTS; i++)
        ports[i] = NULL;
    if (node->failed)
        return plan_refuse(p, "an input that it does not have was set, or memory ran out");
    const struct ports *inputs = &node->ports[FOOTHILL_INPUT];
    for (int i = 0; i < inputs->count; i++) {
        const struct port *port = &inputs->items[i];
        if (port->failed)
            return plan_refuse(p, "input %s was set without naming an output that its source has",
                               port->name);
        if (!port->source && !port->desc)
            continue;
        int input = input_named(type, port->name);
        input = input == NO_PORT ? i : input;
        if (input >= type->input_count || ports[input])
            return plan_refuse(p, "input %s is not one that this operator takes", port->name);
        ports[input] = port;
    }
    return plan_ok(p);
}

bool expect_desc(struct plan *p, struct datum *datum, const foothill_desc *desc, const char *name)
{
    *datum = unknown_datum;
    const char *problem = desc ? read_desc(datum, desc) : NULL;
    return problem ? plan_refuse(p, "the description of %s %s", name, problem) : plan_ok(p);
}

bool expect_constant(struct plan *p, struct datum *datum, const foothill_node *node)
{
    const foothill_tensor_head *value = node_constant(node);
    const char *problem =
        value ? read_tensor(datum, &value->desc, value + 1, value->bytes) : "is not set";
    return problem ? plan_refuse(p, "attribute value %s", problem) : plan_ok(p);
}

bool call_begin_node(struct plan *p, struct call *call, const foothill_node *node,
                     const struct node_type *type)
{
    call_begin(p, call, type, &node->attributes, &node->defaults);
    const struct ports *outputs = &node->ports[FOOTHILL_OUTPUT];
    for (int i = 0; i < outputs->count && i < type->output_count; i++) {
        struct datum declared;
        if (!outputs->items[i].desc ||
            !expect_desc(p, &declared, outputs->items[i].desc, type->outputs[i].name))
            continue;
        call->declared[i] = declared.type;
        call->declared_formats[i] = declared.format;
    }
    return plan_ok(p);
}

void call_set_port(struct plan *p, struct call *call, int input, const struct port *port,
                   const struct datum *datum)
{
    call_set_input(call, input, datum);
    struct datum own;
    if (port->desc && expect_desc(p, &own, port->desc, port->name))
        call->inputs[input].format = own.format;
    else if (datum->format == ACL_FORMAT_ND && port_desc(port))
        call->inputs[input].format = (aclFormat)port_desc(port)->format;
}

/* ---- Nodes of built-in types ---- */

const char *foothill_built_in_type(size_t index)
{
    return index < node_type_count ? node_types[index].info.name : NULL;
}

static foothill_attribute default_of(const struct setting_spec *spec)
{
    const union setting *value = &spec->fallback;
    foothill_attribute it = {spec->name, spec->kind, spec->is_list, 1, sizeof(int64_t), value};
    if (spec->is_list) {
        it.count = value->ints.count;
        it.bytes = (size_t)it.count * sizeof(int64_t);
        it.data = value->ints.items;
    } else if (spec->kind == FOOTHILL_STRING) {
        it.bytes = strlen(value->text) + 1;
        it.data = value->text;
    } else if (spec->kind == FOOTHILL_FLOAT) {
        it.bytes = sizeof(float);
    }
    return it;
}

static aclError declare(foothill_node *node, const struct node_type *type)
{
    aclError status = ACL_SUCCESS;
    for (int i = 0; i < type->input_count && !status; i++)
        status = foothill_node_add_port(node, FOOTHILL_INPUT, type->inputs[i].name);
    for (int i = 0; i < type->output_count && !status; i++)
        status = foothill_node_add_port(node, FOOTHILL_OUTPUT, type->outputs[i].name);
    for (int i = 0; i < type->setting_count && !status; i++) {
        if (type->settings[i].required)
            continue;
        foothill_attribute value = default_of(&type->settings[i]);
        status = foothill_node_set_attribute(node, &value, true);
    }
    return status;
}

foothill_node *foothill_node_create(const char *name, const char *type, bool declare_built_in)
{
    api_start();
    error_set_subject("Operator");
    foothill_node *node = node_open(name, type ? type : "");
    const struct node_type *known = node && declare_built_in ? node_type_find(node->type) : NULL;
    if (!known || !declare(node, known))
        return node;
    foothill_node_release(node);
    return NULL;
}

/* ---- One node's rule, outside a graph ---- */

static bool infer_alone(struct plan *p, struct call *call, const foothill_node *node, bool verify)
{
    const struct node_type *type = expect_node_type(p, node->type);
    const struct port *ports[MAX_PORTS];
    if (!type || !type->infer || !match_inputs(p, node, type, ports))
        return false;
    if (verify)
        call_begin_node(p, call, node, type);
    else
        call_begin(p, call, type, &node->attributes, &node->defaults);

    for (int i = 0; i < type->input_count && plan_ok(p); i++) {
        struct datum input = {0};
        if (!ports[i])
            continue;
        if (ports[i]->source && node_constant(ports[i]->source))
            expect_constant(p, &input, ports[i]->source);
        else
            expect_desc(p, &input, port_desc(ports[i]), ports[i]->name);
        call_set_port(p, call, i, ports[i], &input);
    }
    return plan_ok(p) && call_infer(p, call);
}

static int describe_outputs(foothill_node *node, const struct call *call)
{
    int status = ACL_SUCCESS;
    for (int i = 0; i < call->type->output_count && i < node->ports[FOOTHILL_OUTPUT].count; i++) {
        foothill_desc desc = {0};
        foothill_node_get_desc(node, FOOTHILL_OUTPUT, i, &desc);
        write_desc(&desc, &call->results[i]);
        status = status ? status : foothill_node_set_desc(node, FOOTHILL_OUTPUT, i, &desc);
    }
    return status;
}

/* Infers if there is a node to write to, and otherwise verifies. */
static int apply_rule(const char *function, const foothill_node *node, foothill_node *to)
{
    static struct operator_info info = {"a node"};
    aclError status = api_enter(function);
    if (status || !node)
        return status ? status : fail_null("the operator");
    struct plan *p = plan_open(&info);
    if (!p)
        return ACL_ERROR_BAD_ALLOC;

    struct text label = node_label(node);
    plan_set_origin(p, label.chars);
    struct call call;
    status = infer_alone(p, &call, node, !to) && to ? describe_outputs(to, &call) : plan_status(p);
    plan_close(p);
    error_set_subject(function);
    return status;
}

int foothill_node_verify(const foothill_node *node)
{
    return apply_rule("VerifyAllAttr", node, NULL);
}

int foothill_node_infer(foothill_node *node) { return apply_rule("InferShapeAndType", node, node); }
