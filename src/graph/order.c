/* From a graph's nodes to operations in the order in which they run.
 *
 * Depth first from the outputs, which keeps chains together and lifetimes short. Then by epochs:
 * constants come first, and an update of a variable comes after all that does not wait for one. So
 * a node that no edge orders after an update reads the old value. */
#include <stdlib.h>
#include <string.h>

#include "graph/program.h"

static struct operation *operation_of(const struct program *program, const foothill_node *node)
{
    return &program->operations[node->index];
}

/* ---- One operation, once its sources have theirs ---- */

static enum source source_of(const struct node_type *type)
{
    if (type->infer)
        return NO_SOURCE;
    if (strcmp(type->info.name, "Data") == 0)
        return SOURCE_DATA;
    return strcmp(type->info.name, "Variable") == 0 ? SOURCE_VARIABLE : SOURCE_CONST;
}

static bool allocate_parts(struct plan *p, struct operation *op)
{
    size_t inputs = (size_t)op->type->input_count;
    size_t results = (size_t)op->type->result_count;
    op->results = plan_calloc(p, 1, results * sizeof *op->results + 2 * inputs * sizeof(void *));
    if (!op->results)
        return false;
    op->inputs = (struct value **)(op->results + results);
    op->ports = (const struct port **)(op->inputs + inputs);
    for (size_t i = 0; i < results; i++)
        op->results[i] = (struct value){op, .last_stage = NO_STAGE, .datum = unknown_datum};
    return true;
}

static struct value *expect_value(struct plan *p, const struct program *program,
                                  const foothill_node *node, int output)
{
    struct operation *op = operation_of(program, node);
    if (output >= 0 && output < op->type->output_count)
        return &op->results[output];
    plan_refuse(p, "output %d of %s is used, but that operator has %d", output, op->label,
                op->type->output_count);
    return NULL;
}

static void connect_inputs(struct plan *p, const struct program *program, struct operation *op)
{
    const struct port *ports[MAX_PORTS];
    if (!match_inputs(p, op->node, op->type, ports))
        return;
    for (int i = 0; i < op->type->input_count; i++) {
        if (!ports[i] || !ports[i]->source)
            continue;
        if (op->source != NO_SOURCE)
            plan_refuse(p, "input %s is connected, but only serves to describe it", ports[i]->name);
        op->ports[i] = ports[i];
        op->inputs[i] = expect_value(p, program, ports[i]->source, ports[i]->output);
    }
}

static void describe_source(struct plan *p, struct operation *op, struct variables *variables)
{
    struct call call;
    call_begin(p, &call, op->type, &op->node->attributes, &op->node->defaults);
    if (op->source == SOURCE_CONST)
        expect_constant(p, &op->results->datum, op->node);
    else
        expect_desc(p, &op->declared, node_output_desc(op->node, 0), "y");
    if (op->source != SOURCE_VARIABLE)
        return;
    op->results->variable = variables_find(variables, op->node->name, true);
    if (!op->results->variable)
        plan_refuse_with(p, ACL_ERROR_BAD_ALLOC, "the host is out of memory");
}

/* Returns whether there is any. */
static bool note_updates(struct operation *op)
{
    bool updates = false;
    for (int i = 0; i < op->type->result_count; i++) {
        int input = op->type->outputs[i].updates;
        if (input != NO_PORT && op->inputs[input] && op->inputs[input]->variable) {
            op->results[i].variable = op->inputs[input]->variable;
            updates = true;
        }
    }
    return updates;
}

/* Odd epochs hold the updates, and even ones the rest. */
static int epoch_of(const struct program *program, const struct operation *op, bool updates)
{
    bool folds = op->source == SOURCE_CONST || (op->source == NO_SOURCE && program->optimize);
    int epoch = folds ? EPOCH_OF_CONSTANTS : 0;
    for (int edge = 0; edge < edge_count(op->node); edge++) {
        const foothill_node *source = *edge_at(op->node, edge);
        int earlier = source ? operation_of(program, source)->epoch : EPOCH_OF_CONSTANTS;
        if (earlier != EPOCH_OF_CONSTANTS)
            epoch = (int)max_i64(epoch, earlier + earlier % 2);
    }
    return updates ? epoch + 1 : epoch;
}

static void add_operation(struct plan *p, struct program *program, struct operation *op,
                          struct variables *variables)
{
    op->label = strdup(node_label(op->node).chars);
    if (!op->label) {
        plan_refuse_with(p, ACL_ERROR_BAD_ALLOC, "the host is out of memory");
        return;
    }
    plan_set_origin(p, op->label);
    op->type = expect_node_type(p, op->node->type);
    if (!op->type || !allocate_parts(p, op))
        return;
    op->source = source_of(op->type);
    connect_inputs(p, program, op);
    if (op->source != NO_SOURCE)
        describe_source(p, op, variables);
    op->live = note_updates(op);
    op->epoch = epoch_of(program, op, op->live);
    op->stage = NO_STAGE;
    op->position = program->count;
    program->order[program->count++] = op;
}

/* ---- Depth first ---- */

struct frame {
    struct operation *op;
    int next_edge;
};

/* An operation has its node from when it is first met, and its label from when it is added. */
static void add_from(struct plan *p, struct program *program, const foothill_node *root,
                     struct frame *stack, struct variables *variables)
{
    int depth = 0;
    for (const foothill_node *met = root; plan_ok(p);) {
        struct operation *op = met ? operation_of(program, met) : NULL;
        if (op && !op->node) {
            op->node = met;
            stack[depth++] = (struct frame){op, 0};
        } else if (op && !op->label) {
            error_set_subject("the graph");
            plan_refuse(p, "%s is part of a cycle", node_label(met).chars);
        }
        if (depth == 0 || !plan_ok(p))
            return;

        struct frame *top = &stack[depth - 1];
        met = NULL;
        if (top->next_edge < edge_count(top->op->node))
            met = *edge_at(top->op->node, top->next_edge++);
        else
            add_operation(p, program, stack[--depth].op, variables);
    }
}

static int by_epoch(const void *a, const void *b)
{
    const struct operation *first = *(struct operation *const *)a;
    const struct operation *second = *(struct operation *const *)b;
    return first->epoch != second->epoch ? first->epoch - second->epoch
                                         : first->position - second->position;
}

/* ---- Variables and inputs ---- */

static bool is_variable(const struct value *value)
{
    return value && value->variable && value->producer->source == SOURCE_VARIABLE;
}

static struct value *latest_of(struct value *value)
{
    return is_variable(value) ? value->variable->latest : value;
}

static bool updates_input(const struct operation *op, int port)
{
    for (int i = 0; i < op->type->result_count; i++)
        if (op->type->outputs[i].updates == port)
            return true;
    return false;
}

/* The updates of one epoch build on each other, but do not otherwise see each other. */
static struct value *value_read(const struct operation *op, int port)
{
    struct value *value = op->inputs[port];
    if (value && value->variable && op->type->inputs[port].flags & INPUT_TARGET)
        return NULL;
    if (!is_variable(value))
        return value;
    struct variable *variable = value->variable;
    bool is_unordered = variable->latest->producer->epoch == op->epoch && !updates_input(op, port);
    return is_unordered ? variable->settled : variable->latest;
}

static void note_value(struct value *value)
{
    struct variable *variable = value->variable;
    if (variable->latest->producer->epoch != value->producer->epoch)
        variable->settled = variable->latest;
    variable->latest = value;
}

static void follow_updates(struct program *program)
{
    for (int i = 0; i < program->count; i++) {
        struct value *value = program->order[i]->results;
        if (program->order[i]->source == SOURCE_VARIABLE)
            value->variable->latest = value->variable->settled = value;
    }
    for (int i = 0; i < program->count; i++) {
        struct operation *op = program->order[i];
        op->position = i;
        for (int port = 0; port < op->type->input_count; port++)
            op->inputs[port] = value_read(op, port);
        for (int port = 0; port < op->type->result_count && op->source == NO_SOURCE; port++)
            if (op->results[port].variable)
                note_value(&op->results[port]);
    }
}

static int64_t index_of(const struct operation *data)
{
    const foothill_attribute *index = foothill_node_attribute(data->node, "index");
    return index ? *(const int64_t *)index->data : 0;
}

static void list_sources(struct program *program, enum source source)
{
    for (struct operation *op = program->operations; op < program->operations + program->count;
         op++)
        if (op->source == source)
            program->sources[program->source_count++] = op;
}

/* Data nodes keep the order of the graph unless their indices are exactly 0 to n - 1. */
static void number_data(struct plan *p, struct program *program)
{
    int count = program->data_count;
    struct operation **by_index = plan_calloc(p, count, sizeof(struct operation *));
    bool exact = by_index;
    for (int i = 0; i < count && exact; i++) {
        int64_t index = index_of(program->sources[i]);
        exact = index >= 0 && index < count && !by_index[index];
        if (exact)
            by_index[index] = program->sources[i];
    }
    if (exact)
        memcpy(program->sources, by_index, (size_t)count * sizeof(struct operation *));
    free(by_index);
}

bool order_operations(struct plan *p, struct program *program, struct variables *variables)
{
    const struct graph *graph = program->graph;
    struct frame *stack = plan_calloc(p, graph->node_count, sizeof *stack);
    for (int i = 0; i < graph->output_count && plan_ok(p); i++)
        add_from(p, program, graph->outputs[i].node, stack, variables);
    for (int i = 0; i < graph->node_count && plan_ok(p); i++)
        add_from(p, program, graph->nodes[i], stack, variables);
    free(stack);
    if (!plan_ok(p))
        return false;

    plan_set_origin(p, "the graph");
    qsort(program->order, (size_t)program->count, sizeof(struct operation *), by_epoch);
    follow_updates(program);
    for (int i = 0; i < graph->output_count; i++)
        program->outputs[i] =
            latest_of(expect_value(p, program, graph->outputs[i].node, graph->outputs[i].output));

    list_sources(program, SOURCE_DATA);
    program->data_count = program->source_count;
    number_data(p, program);
    list_sources(program, SOURCE_VARIABLE);
    for (int i = program->data_count; i < program->source_count; i++)
        program->sources[i]->final = latest_of(program->sources[i]->results);
    return plan_ok(p);
}
