/* What a launch tells the tools. The checker needs the views that its steps really touch; the
 * profiler shows its arguments, and counts each once however many steps pass over it. */
#include "observe/observe.h"
#include "plan/launch.h"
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

static bool is_updated(const struct step_node *node, const view *input)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->step.out[i] && node->step.out[i]->buffer == input->buffer)
            return true;
    return false;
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

    unsigned partial = step->partial ? USE_PARTIAL : 0;
    for (int i = 0; i < node->input_count; i++) {
        const view *v = step->in[i];
        if (v && v->buffer == BUFFER_CONSTANT && observed.nan)
            observe_operand(
                &(struct operand){v->name, &v->value, v->dtype, .use = USE_READ | USE_CONSTANT});
        if (!is_input(launch, v))
            continue;
        /* A gather takes something from its source; attention's mask may hide all of a cache. */
        bool surely_some = step->engine == ENGINE_INDEX && !is_updated(node, v);
        struct operand input = operand_of(launch, v, USE_READ | partial);
        input.use |= (moves ? USE_UNDEFINED : 0) | (surely_some ? USE_SURELY_SOME : 0);
        observe_operand(&input);
    }
    for (int i = 0; i < node->output_count; i++) {
        if (is_argument(step->out[i])) {
            struct operand output = operand_of(launch, step->out[i], USE_WRITE | partial);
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
