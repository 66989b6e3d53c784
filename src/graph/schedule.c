/* Which operations run, in which stages, and what passes between those. */
#include "graph/program.h"

static void keep(struct value *value)
{
    value->kept = value->escapes = true;
    value->producer->live = true;
}

/* Updates of variables are live from the start. */
static void mark_live(struct program *program)
{
    for (int i = 0; i < program->graph->output_count; i++)
        keep(program->outputs[i]);
    for (int i = program->data_count; i < program->source_count; i++)
        if (program->sources[i]->final->producer->source == NO_SOURCE)
            keep(program->sources[i]->final);

    for (int i = program->count - 1; i >= 0; i--) {
        struct operation *op = program->order[i];
        op->live |= !program->optimize && op->source == NO_SOURCE;
        program->summary.nodes_removed += !op->live && op->source == NO_SOURCE;
        for (int port = 0; port < op->type->input_count && op->live; port++)
            if (op->inputs[port])
                op->inputs[port]->producer->live = true;
    }
}

static bool needs_new_stage(const struct operation *op, const struct operation *last)
{
    if (!last || op->type->evaluate || last->type->evaluate || is_constant(op) != is_constant(last))
        return true;
    for (int port = 0; port < op->type->input_count; port++)
        if (op->type->inputs[port].flags & INPUT_INTS && op->inputs[port] &&
            op->inputs[port]->producer->stage == last->stage)
            return true;
    return false;
}

static void note_reads(struct operation *op)
{
    for (int port = 0; port < op->type->input_count; port++) {
        struct value *value = op->inputs[port];
        if (!value)
            continue;
        if (!value->readers[1])
            value->readers[value->readers[0] != NULL] = op;
        value->escapes |= value->producer->stage != op->stage;
        value->kept |= is_constant(value->producer) && !is_constant(op);
        value->kept |= value->producer->source == SOURCE_CONST;
        value->read_as_ints |= (op->type->inputs[port].flags & INPUT_INTS) != 0;
    }
}

/* Returns how many ports the stages' operations have. */
static int64_t assign_stages(struct program *program)
{
    int64_t ports = 0;
    struct operation **next = program->staged;
    const struct operation *last = NULL;
    for (int i = 0; i < program->count; i++) {
        struct operation *op = program->order[i];
        if (!op->live || op->source != NO_SOURCE)
            continue;
        if (needs_new_stage(op, last))
            program->stages[program->stage_count++].operations = next;
        op->stage = program->stage_count - 1;
        program->stages[op->stage].count++;
        if (is_constant(op)) {
            program->constant_stages = program->stage_count;
            program->summary.nodes_folded++;
        }
        note_reads(op);
        ports += op->type->input_count + op->type->result_count;
        last = *next++ = op;
    }
    return ports;
}

static void list_arguments(struct stage *stage, int index)
{
    for (int i = 0; i < stage->count; i++) {
        const struct operation *op = stage->operations[i];
        for (int port = 0; port < op->type->input_count; port++) {
            struct value *value = op->inputs[port];
            if (value && value->producer->stage != index && value->last_stage != index) {
                value->last_stage = index;
                stage->arguments[stage->input_count++] = value;
            }
        }
    }
    for (int i = 0; i < stage->count; i++) {
        const struct operation *op = stage->operations[i];
        for (int port = 0; port < op->type->result_count; port++)
            if (op->results[port].escapes)
                stage->arguments[stage->input_count + stage->output_count++] = &op->results[port];
    }
}

bool cut_into_stages(struct plan *p, struct program *program)
{
    mark_live(program);
    program->stage_arguments = plan_calloc(p, assign_stages(program), sizeof(struct value *));
    struct value **next = program->stage_arguments;
    for (int i = 0; i < program->stage_count && next; i++) {
        struct stage *stage = &program->stages[i];
        stage->arguments = next;
        list_arguments(stage, i);
        next += stage->input_count + stage->output_count;
        if (program->optimize)
            find_fusions(stage);
    }
    return plan_ok(p);
}
