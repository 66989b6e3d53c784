/* Compiling a graph, and a run from its inputs to its outputs and variables. */
#include "graph/program.h"

#include <stdlib.h>

static aclError refuse(const struct operation *op, struct text text)
{
    error_set_subject(op->label);
    return fail(ACL_ERROR_INVALID_PARAM, "%s", text.chars);
}

static bool fits_declared(const view *type, const view *declared)
{
    return (declared->dtype == NO_DTYPE || declared->dtype == type->dtype) &&
           shapes_agree(type, declared);
}

/* ---- Sources ---- */

/* Without `needs_data`, the tensor only gives a type. */
static aclError load_data(struct operation *op, int index, const foothill_tensor *tensor,
                          bool needs_data)
{
    struct datum *datum = &op->results->datum;
    const char *problem = needs_data
                              ? read_tensor(datum, &tensor->desc, tensor->data, tensor->bytes)
                              : read_desc(datum, &tensor->desc);
    if (problem)
        return refuse(op, text_of("input %d %s", index, problem));
    /* A static description gives way to the tensor's, but a dynamic one states limits. */
    const view *declared = &op->declared.type;
    if (!shape_is_known(declared) && !fits_declared(&datum->type, declared))
        return refuse(op, text_of("input %d is %s, but the node is declared as %s", index,
                                  type_text(&datum->type).chars, type_text(declared).chars));
    if (datum->format == ACL_FORMAT_ND)
        datum->format = op->declared.format;
    bool aligned = !datum->data || (uintptr_t)datum->data % dtype_size(datum->type.dtype) == 0;
    return aligned ? ACL_SUCCESS : datum_make_private(datum);
}

static aclError load_variable(struct operation *op, bool needs_data)
{
    const struct variable *variable = op->results->variable;
    op->results->datum = op->declared;
    if (!op->live || (!variable->has_value && !needs_data))
        return ACL_SUCCESS;
    if (!variable->has_value)
        return refuse(op, text_of("it is read, but no graph of this session has assigned it"));
    if (!fits_declared(&variable->value.type, &op->declared.type))
        return refuse(op, text_of("it holds %s, but is declared as %s",
                                  type_text(&variable->value.type).chars,
                                  type_text(&op->declared.type).chars));
    op->results->datum = datum_share(&variable->value);
    return ACL_SUCCESS;
}

static aclError load_sources(struct program *program, const foothill_tensor *inputs, size_t count,
                             bool needs_data)
{
    if ((count > 0 || needs_data) && count < (size_t)program->data_count)
        return refuse(program->sources[count],
                      text_of("it takes input %zu, but only %zu are given", count, count));
    aclError status = ACL_SUCCESS;
    for (int i = 0; i < program->source_count && !status; i++) {
        struct operation *op = program->sources[i];
        if (op->source == SOURCE_VARIABLE)
            status = load_variable(op, needs_data);
        else if (count > 0)
            status = load_data(op, i, &inputs[i], needs_data);
        else
            op->results->datum = op->declared;
    }
    return status;
}

static void end_run(struct program *program)
{
    for (int i = 0; i < program->source_count; i++)
        datum_release(&program->sources[i]->results->datum);
    for (int i = program->constant_stages; i < program->stage_count; i++) {
        const struct stage *stage = &program->stages[i];
        for (int output = 0; output < stage->output_count; output++)
            datum_release(&stage->arguments[stage->input_count + output]->datum);
    }
}

/* ---- Compiling ---- */

/* Dead nodes too: a program should learn of every mistake that it has declared. */
static aclError verify(struct plan *p, struct program *program, const foothill_tensor *inputs,
                       size_t count)
{
    aclError status = load_sources(program, inputs, count, false);
    for (int i = 0; i < program->count && !status; i++) {
        struct call call;
        if (program->order[i]->source == NO_SOURCE && !infer_operation(p, &call, program->order[i]))
            status = plan_status(p);
    }
    end_run(program);
    return status;
}

static aclError fold_constants(struct program *program)
{
    aclError status = ACL_SUCCESS;
    for (int i = 0; i < program->constant_stages && !status; i++) {
        status = stage_run(program, &program->stages[i]);
        stage_free(&program->stages[i]);
    }
    program->summary.plans_made = program->summary.steps = program->summary.workspace_bytes = 0;
    return status;
}

static bool allocate_lists(struct plan *p, struct program *program)
{
    int nodes = program->graph->node_count;
    program->operations = plan_calloc(p, nodes, sizeof *program->operations);
    program->order = plan_calloc(p, nodes, sizeof(struct operation *));
    program->sources = plan_calloc(p, nodes, sizeof(struct operation *));
    program->staged = plan_calloc(p, nodes, sizeof(struct operation *));
    program->stages = plan_calloc(p, nodes, sizeof *program->stages);
    program->outputs = plan_calloc(p, program->graph->output_count, sizeof(struct value *));
    return plan_ok(p);
}

aclError program_new(struct program **program, const struct graph *graph, bool optimize,
                     struct variables *variables, const foothill_tensor *inputs, size_t count)
{
    static struct operator_info info = {"a graph"};
    if (graph->problem.chars[0])
        return fail(ACL_ERROR_INVALID_PARAM, "%s", graph->problem.chars);
    struct plan *p = plan_open(&info);
    struct program *made = p ? plan_calloc(p, 1, sizeof *made) : NULL;
    if (!made) {
        plan_close(p);
        return ACL_ERROR_BAD_ALLOC;
    }

    *made = (struct program){graph, optimize, .summary.nodes = graph->node_count};
    bool built =
        allocate_lists(p, made) && order_operations(p, made, variables) && cut_into_stages(p, made);
    aclError status = built ? verify(p, made, inputs, count) : plan_status(p);
    plan_close(p);
    if (!status)
        status = fold_constants(made);
    if (status)
        program_free(made);
    else
        *program = made;
    return status;
}

void program_free(struct program *program)
{
    if (!program)
        return;
    for (int i = 0; i < program->stage_count; i++)
        stage_free(&program->stages[i]);
    for (int i = 0; program->operations && i < program->graph->node_count; i++) {
        struct operation *op = &program->operations[i];
        for (int result = 0; op->results && result < op->type->result_count; result++)
            datum_release(&op->results[result].datum);
        free(op->results);
        free(op->label);
    }
    free(program->operations);
    free(program->order);
    free(program->sources);
    free(program->staged);
    free(program->stages);
    free(program->stage_arguments);
    free(program->outputs);
    free(program);
}

aclError program_prepare(struct program *program, const foothill_tensor *inputs, size_t count)
{
    program->summary.steps = program->summary.workspace_bytes = 0;
    aclError status = load_sources(program, inputs, count, false);
    bool planned = true;
    for (int i = program->constant_stages; i < program->stage_count && planned && !status; i++)
        status = stage_prepare(program, &program->stages[i], &planned);
    end_run(program);
    return status;
}

/* ---- Running ---- */

static bool is_updated(const struct operation *variable)
{
    return variable->final->producer->source == NO_SOURCE;
}

static aclError collect_updates(struct program *program)
{
    for (int i = program->data_count; i < program->source_count; i++) {
        struct operation *op = program->sources[i];
        if (!is_updated(op))
            continue;
        const view *type = &op->final->datum.type;
        if (!fits_declared(type, &op->declared.type))
            return refuse(op->final->producer,
                          text_of("it gives %s to variable %s, which is declared as %s",
                                  type_text(type).chars, op->node->name,
                                  type_text(&op->declared.type).chars));
        op->update = datum_share(&op->final->datum);
    }
    return ACL_SUCCESS;
}

void program_end_updates(struct program *program, bool commit)
{
    for (int i = program->data_count; i < program->source_count; i++) {
        struct operation *op = program->sources[i];
        struct variable *variable = op->results->variable;
        if (commit && is_updated(op)) {
            datum_release(&variable->value);
            variable->value = datum_share(&op->update);
            variable->has_value = true;
        }
        datum_release(&op->update);
    }
}

aclError program_run(struct program *program, const foothill_tensor *inputs, size_t count,
                     struct datum *outputs)
{
    program->summary.steps = program->summary.workspace_bytes = 0;
    aclError status = load_sources(program, inputs, count, true);
    for (int i = program->constant_stages; i < program->stage_count && !status; i++)
        status = stage_run(program, &program->stages[i]);
    if (!status)
        status = collect_updates(program);

    int output_count = status ? 0 : program->graph->output_count;
    for (int i = 0; i < output_count; i++)
        outputs[i] = datum_share(&program->outputs[i]->datum);
    end_run(program);
    for (int i = 0; i < output_count && !status; i++)
        status = datum_make_private(&outputs[i]);
    for (int i = 0; i < output_count && status; i++)
        datum_release(&outputs[i]);
    return status;
}
