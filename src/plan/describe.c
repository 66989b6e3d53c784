/* What a launch tells the tools. The checker needs the views that its steps really touch; the
 * profiler shows its arguments, and counts each once however many steps pass over it. */
#include "observe/observe.h"
#include "plan/launch.h"
#include "steps/index.h"
#include "steps/map.h"

static struct operand operand_of(const struct launch *launch, const view *v, unsigned use)
{
    const char *name = launch->plan->buffers[v->buffer].view->name;
    const char *address = launch->arguments[v->buffer].address + v->offset;
    return (struct operand){name, address, v->dtype, v->rank, v->shape, v->strides, use};
}

static bool is_argument(const view *v) { return v && v->buffer >= 0 && view_count(v) > 0; }

static bool only_moves(const struct step *step)
{
    return step->engine == ENGINE_MAP && step->op == MAP_COPY &&
           step->in[0]->dtype == step->out[0]->dtype;
}

static bool has_partial_step(const struct plan *p)
{
    const struct step_node *node = p->steps;
    while (node && !node->step.partial)
        node = node->next;
    return node != NULL;
}

/* Whether its copies may move bytes that no later step looks at. */
static bool moves_blindly(const struct plan *p)
{
    const struct step_node *node = p->steps;
    while (node && only_moves(&node->step))
        node = node->next;
    return !node || has_partial_step(p);
}

/* A gather or scatter whose extent does not depend on data. */
static bool follows_all_indices(const struct step *step)
{
    if (step->engine != ENGINE_INDEX)
        return false;
    return step->op == INDEX_GATHER ? !step->in[INDEX_COUNT] : step->op <= INDEX_MIN;
}

/* What is certain of a read. A step that chooses among elements may pass over unwritten ones. */
static unsigned input_use(const struct step *step, int input)
{
    if (follows_all_indices(step) && input == INDEX_TABLE)
        return USE_READ | USE_PARTIAL | (step->op == INDEX_GATHER ? USE_SURELY_SOME : 0);
    if (follows_all_indices(step))
        return USE_READ | (input == INDEX_SOURCE ? USE_UNDEFINED : 0);
    if (step->engine == ENGINE_MAP && map_traits[step->op].flags & MAP_SELECTS && input > 0)
        return USE_READ | USE_UNDEFINED;
    if (step->engine == ENGINE_INDEX &&
        (step->op == INDEX_KEEP_UPPER || step->op == INDEX_KEEP_LOWER))
        return USE_READ | USE_PARTIAL;
    return USE_READ | (step->partial ? USE_PARTIAL : 0);
}

static unsigned output_use(const struct step *step)
{
    bool gathers = follows_all_indices(step) && step->op == INDEX_GATHER;
    return USE_WRITE | (step->partial && !gathers ? USE_PARTIAL : 0);
}

/* An output that a step reads was written by an earlier one. */
static bool is_input(const struct launch *launch, const view *v)
{
    return is_argument(v) && launch->plan->buffers[v->buffer].role & ROLE_IN;
}

static void describe_step(const struct launch *launch, const struct step_node *node, bool blind)
{
    const struct step *step = &node->step;
    bool moves = blind && only_moves(step);
    if (moves && is_input(launch, step->in[0]) && is_argument(step->out[0])) {
        struct operand to = operand_of(launch, step->out[0], USE_WRITE);
        struct operand from = operand_of(launch, step->in[0], USE_READ);
        observe_copy(&to, &from);
        return;
    }

    for (int i = 0; i < node->input_count; i++) {
        const view *v = step->in[i];
        if (v && v->buffer == BUFFER_CONSTANT && observed.nan)
            observe_operand(
                &(struct operand){v->name, &v->value, v->dtype, .use = USE_READ | USE_CONSTANT});
        if (!is_input(launch, v))
            continue;
        struct operand input =
            operand_of(launch, v, input_use(step, i) | (moves ? USE_UNDEFINED : 0));
        observe_operand(&input);
    }
    for (int i = 0; i < node->output_count; i++) {
        if (is_argument(step->out[i])) {
            struct operand output = operand_of(launch, step->out[i], output_use(step));
            observe_operand(&output);
        }
    }
}

static bool is_read(const struct plan *p, int buffer)
{
    for (const struct step_node *node = p->steps; node; node = node->next)
        for (int i = 0; i < node->input_count; i++)
            if (node->step.in[i] && node->step.in[i]->buffer == buffer)
                return p->buffers[buffer].role & ROLE_IN;
    return false;
}

static void describe_arguments(const struct launch *launch)
{
    const struct plan *p = launch->plan;
    unsigned partial = has_partial_step(p) ? USE_PARTIAL : 0;
    for (int i = 0; i < p->buffer_count; i++) {
        if (!p->buffers[i].used)
            continue;
        unsigned use = (is_read(p, i) ? USE_READ : 0) | (p->buffers[i].written ? USE_WRITE : 0);
        struct operand argument = operand_of(launch, p->buffers[i].view, use | partial);
        observe_operand(&argument);
    }
    for (const struct step_node *node = p->steps; node; node = node->next)
        observe_flops(node->step.flops);
}

void describe_launch(const void *task)
{
    const struct launch *launch = task;
    const struct plan *p = launch->plan;
    observe_part(p->info->name, NULL);
    if (observed.profile) {
        describe_arguments(launch);
        return;
    }
    bool blind = moves_blindly(p);
    for (const struct step_node *node = p->steps; node; node = node->next)
        describe_step(launch, node, blind);
    if (p->workspace_size > 0)
        observe_bytes("workspace", launch->workspace.address, (size_t)p->workspace_size,
                      USE_WRITE | USE_UNDEFINED);
}
