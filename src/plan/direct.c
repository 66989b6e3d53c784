#include "plan/direct.h"

#include <stdlib.h>

#include "kernels/engines.h"
#include "observe/observe.h"
#include "plan/plan_internal.h"
#include "runtime/host.h"

struct plan *plan_open(struct operator_info *info)
{
    struct plan *p = plan_new(info);
    if (!p)
        fail_host_memory();
    return p;
}

void plan_close(struct plan *p)
{
    if (p)
        plan_release(p);
}

aclError plan_status(const struct plan *p) { return p->status; }

bool plan_refuse_with(struct plan *p, aclError status, const char *text)
{
    return plan_fail(p, status, "%s", text);
}

void plan_set_origin(struct plan *p, const char *origin)
{
    p->origin = origin;
    error_set_subject(origin);
}

void *plan_calloc(struct plan *p, int64_t count, size_t size)
{
    void *memory = calloc((size_t)count + 1, size);
    if (!memory)
        plan_fail(p, ACLNN_ERR_INNER, "the host is out of memory");
    return memory;
}

int64_t plan_workspace_size(const struct plan *p) { return p->workspace_size; }

int64_t plan_step_count(const struct plan *p)
{
    int64_t count = 0;
    for (const struct step_node *node = p->steps; node; node = node->next)
        count++;
    return count;
}

/* ---- Running ---- */

struct host_run {
    const struct site *site;
    const struct plan *plan;
    char *const *addresses;
    char *workspace;
    const struct step_node *last;
    struct fault fault;
};

static char *address_of(const struct host_run *run, const view *v)
{
    if (!v)
        return NULL;
    if (v->buffer == BUFFER_CONSTANT)
        return (char *)&v->value;
    char *base = v->buffer == BUFFER_WORKSPACE ? run->workspace : run->addresses[v->buffer];
    return base ? base + v->offset : NULL;
}

/* The tools see each step by itself, under the name of its node. */
struct watched_step {
    const struct step_node *node;
    const struct bound_step *bound;
};

static void describe_operand(const char *kind, int index, const view *v, const char *address,
                             unsigned use)
{
    if (!v)
        return;
    struct text name = text_of("%s %d", kind, index);
    use |= v->buffer == BUFFER_CONSTANT ? USE_CONSTANT : 0;
    observe_operand(
        &(struct operand){name.chars, address, v->dtype, v->rank, v->shape, v->strides, use});
}

static void describe_step(const void *subject)
{
    const struct watched_step *it = subject;
    const struct step *step = &it->node->step;
    unsigned partial = step->partial ? USE_PARTIAL : 0;
    observe_part(it->node->origin, NULL);
    observe_flops(step->flops);
    for (int i = 0; i < it->node->input_count; i++)
        describe_operand("input", i, step->in[i], it->bound->in[i], USE_READ | partial);
    for (int i = 0; i < it->node->output_count; i++)
        describe_operand("output", i, step->out[i], it->bound->out[i], USE_WRITE | partial);
}

static void run_watched(const struct site *site, struct watched_step step)
{
    struct run run = {{site, describe_step, &step}, .stream_id = NO_STREAM};
    observe_run_begin(&run);
    engine_run(step.bound);
    run.finite &= !step.bound->fault->status;
    observe_run_end(&run);
}

static void compute(void *argument)
{
    struct host_run *run = argument;
    for (const struct step_node *node = run->plan->steps; node && !run->fault.status;
         node = node->next) {
        struct bound_step bound = {.step = &node->step, .fault = &run->fault};
        for (int i = 0; i < node->output_count; i++)
            bound.out[i] = address_of(run, node->step.out[i]);
        for (int i = 0; i < node->input_count; i++)
            bound.in[i] = address_of(run, node->step.in[i]);
        if (observed.any)
            run_watched(run->site, (struct watched_step){node, &bound});
        else
            engine_run(&bound);
        run->last = node;
    }
}

aclError plan_run_on_host(const struct plan *p, char *const *addresses, char *workspace)
{
    if (!p->steps)
        return ACL_SUCCESS;
    struct host_run run = {observe_site(), p, addresses, workspace};
    aclError status = host_compute(compute, &run);
    if (status || !run.fault.status)
        return status;
    if (run.last->origin)
        error_set_subject(run.last->origin);
    return fail(run.fault.status, "%s", run.fault.text);
}
