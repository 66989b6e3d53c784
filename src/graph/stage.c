/* Planning and running one stage. */
#include <stdlib.h>
#include <string.h>

#include "graph/program.h"
#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/optimize.h"

enum { MOST_VARIANTS = 16 };

/* The types of a stage's inputs, and the values of those that decide shapes. */
struct key {
    int64_t *numbers;
    size_t count;
};

struct variant {
    struct variant *next;
    struct key key;
    struct plan *plan;
    int64_t steps;
    struct datum outputs[];
};

static struct operator_info graph_info = {"a graph"};

/* ---- Lowering ---- */

bool infer_operation(struct plan *p, struct call *call, const struct operation *op)
{
    plan_set_origin(p, op->label);
    call_begin_node(p, call, op->node, op->type);
    for (int i = 0; i < op->type->input_count; i++) {
        if (op->inputs[i])
            call_set_port(p, call, i, op->ports[i], &op->inputs[i]->datum);
        else if (op->type->inputs[i].flags & INPUT_TARGET && !op->ports[i])
            plan_refuse(p, "input %s is missing", op->type->inputs[i].name);
    }
    if (!plan_ok(p) || !call_infer(p, call))
        return false;
    for (int i = 0; i < op->type->result_count; i++)
        op->results[i].datum = call->results[i];
    return true;
}

void bind_operation(struct plan *p, struct call *call, const struct operation *op)
{
    for (int i = 0; i < op->type->input_count; i++)
        if (op->inputs[i])
            call->in[i] = plan_named(p, op->inputs[i]->view, op->type->inputs[i].name);
    for (int i = 0; i < op->type->result_count; i++)
        call->out[i] = op->results[i].view;
}

/* Arguments are imported in the order of the stage's list. */
static void place_results(struct plan *p, const struct operation *op)
{
    for (struct value *it = op->results; it < op->results + op->type->result_count; it++) {
        view dense = dense_view(&it->datum.type);
        it->view = it->escapes ? import_view(p, &dense, ROLE_OUT, NULL)
                               : plan_temp_like(p, dense.dtype, &dense);
    }
}

static void lower_call(struct plan *p, struct call *call, const struct operation *op)
{
    bind_operation(p, call, op);
    op->type->lower(p, call);
    if (op->results->escapes)
        plan_copy(p, op->results->view, call->out[0]);
    else
        op->results->view = call->out[0];
}

/* Lowers the operations that were deferred for a fusion, and then this one. */
static void lower_apart(struct plan *p, struct call *call, const struct operation *op)
{
    const struct operation *middle = op->fuses;
    const struct operation *parts[] = {middle->fuses, middle, op};
    bool pair_fused = middle->fuses && lower_fused(p, middle);
    for (size_t i = pair_fused ? 2 : 0; i < COUNT_OF(parts); i++)
        if (parts[i] && infer_operation(p, call, parts[i]))
            lower_call(p, call, parts[i]);
}

static void lower_stage(struct plan *p, const struct stage *stage)
{
    for (int i = 0; i < stage->input_count; i++) {
        view dense = dense_view(&stage->arguments[i]->datum.type);
        stage->arguments[i]->view = import_view(p, &dense, ROLE_IN, NULL);
    }
    for (int i = 0; i < stage->count; i++) {
        const struct operation *op = stage->operations[i];
        struct call call;
        if (!infer_operation(p, &call, op))
            return;
        place_results(p, op);
        if (op->deferred || !plan_ok(p))
            continue;
        if (!op->fuses)
            lower_call(p, &call, op);
        else if (!lower_fused(p, op))
            lower_apart(p, &call, op);
    }
}

/* ---- The cache of plans ---- */

static bool has_ints_in_key(const struct value *value)
{
    const view *type = &value->datum.type;
    return value->read_as_ints && dtype_in(type->dtype, INDEX_DTYPES) &&
           view_count(type) <= MAX_INTS;
}

/* Without room for the numbers, only counts them. */
static void append(struct key *key, int64_t number)
{
    if (key->numbers)
        key->numbers[key->count] = number;
    key->count++;
}

static void describe_inputs(struct key *key, const struct stage *stage)
{
    for (int i = 0; i < stage->input_count; i++) {
        const struct value *value = stage->arguments[i];
        const view *type = &value->datum.type;
        if (is_constant(value->producer))
            continue;
        append(key, type->dtype);
        append(key, value->datum.format);
        append(key, type->rank);
        for (int dim = 0; dim < type->rank; dim++)
            append(key, type->shape[dim]);
        for (int64_t at = 0; has_ints_in_key(value) && at < view_count(type); at++)
            append(key, datum_integer(&value->datum, at));
    }
}

static void variants_free(struct variant *variant)
{
    for (struct variant *next; variant; variant = next) {
        next = variant->next;
        plan_close(variant->plan);
        free(variant->key.numbers);
        free(variant);
    }
}

static bool same_key(const struct key *a, const struct key *b)
{
    return a->count == b->count && memcmp(a->numbers, b->numbers, a->count * sizeof(int64_t)) == 0;
}

/* Takes the key's variant out of the list. Without one, makes room for it. */
static struct variant *take_variant(struct stage *stage, const struct key *key)
{
    struct variant **link = &stage->variants;
    for (int seen = 1; *link && !same_key(&(*link)->key, key); seen++, link = &(*link)->next) {
        if (seen == MOST_VARIANTS) {
            variants_free(*link);
            *link = NULL;
            return NULL;
        }
    }
    struct variant *found = *link;
    if (found)
        *link = found->next;
    return found;
}

static aclError fill_variant(struct program *program, const struct stage *stage,
                             struct variant *variant)
{
    struct plan *p = variant->plan = plan_open(&graph_info);
    if (!p)
        return ACL_ERROR_BAD_ALLOC;
    lower_stage(p, stage);
    if (program->optimize)
        plan_optimize(p);
    for (int i = 0; i < stage->output_count; i++)
        variant->outputs[i] = stage->arguments[stage->input_count + i]->datum;
    variant->steps = plan_step_count(p);
    program->summary.plans_made++;
    return plan_status(p);
}

/* Puts the variant for the inputs first in the list, and gives the outputs their types. */
static aclError choose_variant(struct program *program, struct stage *stage)
{
    struct key key = {0};
    describe_inputs(&key, stage);
    key = (struct key){malloc((key.count + 1) * sizeof(int64_t))};
    if (!key.numbers)
        return fail_host_memory();
    describe_inputs(&key, stage);

    struct variant *variant = take_variant(stage, &key);
    if (variant) {
        free(key.numbers);
    } else {
        variant = calloc(1, sizeof *variant + (size_t)stage->output_count * sizeof(struct datum));
        if (!variant) {
            free(key.numbers);
            return fail_host_memory();
        }
        variant->key = key;
        aclError status = fill_variant(program, stage, variant);
        if (status) {
            variants_free(variant);
            return status;
        }
    }
    variant->next = stage->variants;
    stage->variants = variant;
    for (int i = 0; i < stage->output_count; i++)
        stage->arguments[stage->input_count + i]->datum = variant->outputs[i];
    program->summary.steps += variant->steps;
    program->summary.workspace_bytes =
        max_i64(program->summary.workspace_bytes, plan_workspace_size(variant->plan));
    return ACL_SUCCESS;
}

aclError stage_prepare(struct program *program, struct stage *stage, bool *planned)
{
    *planned = !stage->operations[0]->type->evaluate;
    for (int i = 0; i < stage->input_count && *planned; i++) {
        const struct value *value = stage->arguments[i];
        const view *type = &value->datum.type;
        *planned = type->dtype != NO_DTYPE && shape_is_known(type) &&
                   (!value->read_as_ints || value->datum.data || view_count(type) == 0);
    }
    return *planned ? choose_variant(program, stage) : ACL_SUCCESS;
}

void stage_free(struct stage *stage)
{
    variants_free(stage->variants);
    stage->variants = NULL;
}

/* ---- Running ---- */

static aclError evaluate(const struct operation *op)
{
    struct plan *p = plan_open(&graph_info);
    if (!p)
        return ACL_ERROR_BAD_ALLOC;
    struct call call;
    if (infer_operation(p, &call, op)) {
        op->type->evaluate(p, &call);
        for (int i = 0; i < op->type->result_count; i++) {
            op->results[i].datum = call.results[i];
            if (!op->results[i].escapes)
                datum_release(&op->results[i].datum);
        }
    }
    aclError status = plan_status(p);
    plan_close(p);
    return status;
}

static aclError run_plan(const struct stage *stage, const struct plan *p)
{
    int count = stage->input_count + stage->output_count;
    char **addresses = calloc((size_t)count + 1, sizeof(char *));
    if (!addresses)
        return fail_host_memory();
    aclError status = ACL_SUCCESS;
    for (int i = 0; i < count && !status; i++) {
        struct value *value = stage->arguments[i];
        if (i >= stage->input_count) {
            error_set_subject(value->producer->label);
            status = datum_allocate(&value->datum);
        }
        addresses[i] = value->datum.data;
    }

    struct host_block *block = NULL;
    char *workspace = NULL;
    if (!status && plan_workspace_size(p) > 0)
        status = host_block_new(&block, &workspace, (size_t)plan_workspace_size(p));
    if (!status)
        status = plan_run_on_host(p, addresses, workspace);
    host_block_release(block);
    free(addresses);
    return status;
}

aclError stage_run(struct program *program, struct stage *stage)
{
    const struct operation *first = stage->operations[0];
    aclError status = first->type->evaluate ? evaluate(first) : choose_variant(program, stage);
    if (!status && stage->variants)
        status = run_plan(stage, stage->variants->plan);
    for (int i = 0; i < stage->input_count; i++) {
        struct value *value = stage->arguments[i];
        if (value->last_stage == first->stage && !value->kept)
            datum_release(&value->datum);
    }
    return status;
}
