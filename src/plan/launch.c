/* Phase two: binds a plan to memory, checks its bounds, and queues its steps. */
#include "plan/launch.h"

#include <stdlib.h>
#include <string.h>

#include "kernels/engines.h"
#include "observe/observe.h"
#include "plan/descriptor.h"
#include "plan/hazards.h"
#include "plan/overlap.h"
#include "plan/true_shape.h"
#include "runtime/api.h"
#include "runtime/host.h"
#include "runtime/pool.h"
#include "runtime/stream.h"

/* Whether handing the work to another thread would take about as long as doing it. That thread must
 * also fetch the plan, which grows with the arguments. */
static bool is_tiny(const struct plan *p)
{
    enum { TINY_ELEMENTS = 48 * KIB, ELEMENTS_PER_ARGUMENT = 256 };
    return p->elements <= TINY_ELEMENTS + (int64_t)p->buffer_count * ELEMENTS_PER_ARGUMENT;
}

static char *address_of(const struct launch *launch, const view *v)
{
    if (!v)
        return NULL;
    if (v->buffer == BUFFER_CONSTANT)
        return (char *)&v->value;
    char *base = v->buffer == BUFFER_WORKSPACE ? launch->workspace.bytes
                                               : launch->arguments[v->buffer].bytes;
    return base ? base + v->offset : NULL;
}

static void compute_step(const struct launch *launch, const struct step_node *node,
                         struct fault *fault)
{
    struct bound_step bound = {.step = &node->step, .fault = fault};
    for (int i = 0; i < node->output_count; i++)
        bound.out[i] = address_of(launch, node->step.out[i]);
    for (int i = 0; i < node->input_count; i++)
        bound.in[i] = address_of(launch, node->step.in[i]);
    engine_run(&bound);
}

/* Small steps are the chunks of one parallel loop, and a large one has a loop of its own. They are
 * maps, which no data can make fail. */
struct side_by_side {
    const struct launch *launch;
    struct fault *fault;
    int64_t largest_small, steps_per_chunk;
};

static void compute_small_steps(void *context, int64_t chunk)
{
    const struct side_by_side *job = context;
    const struct plan *p = job->launch->plan;
    int64_t end = min_i64((chunk + 1) * job->steps_per_chunk, p->independent_count);
    for (int64_t i = chunk * job->steps_per_chunk; i < end; i++)
        if (view_count(p->independent_steps[i]->step.out[0]) <= job->largest_small)
            compute_step(job->launch, p->independent_steps[i], job->fault);
}

static void compute_side_by_side(const struct launch *launch, struct fault *fault)
{
    enum { CHUNKS_PER_THREAD = 16, ALWAYS_SMALL = 64 * KIB };
    const struct plan *p = launch->plan;
    int64_t chunks = CHUNKS_PER_THREAD * pool_threads();
    struct side_by_side job = {launch, fault, max_i64(p->elements / chunks, ALWAYS_SMALL),
                               ceil_div(p->independent_count, chunks)};
    parallel_for(ceil_div(p->independent_count, job.steps_per_chunk), compute_small_steps, &job);
    for (const struct step_node *node = p->steps; node; node = node->next)
        if (view_count(node->step.out[0]) > job.largest_small)
            compute_step(launch, node, fault);
}

static void compute_steps(const struct launch *launch, struct fault *fault)
{
    if (launch->in_any_order) {
        compute_side_by_side(launch, fault);
        return;
    }
    for (const struct step_node *node = launch->plan->steps; node && !fault->status;
         node = node->next)
        compute_step(launch, node, fault);
    if (!fault->status && launch->plan->true_shapes)
        report_true_shapes(launch->plan, launch->workspace.bytes);
}

static void compute_launch(struct task *task, struct fault *fault)
{
    const struct launch *launch = (struct launch *)task;
    compute_steps(launch, fault);
    if (fault->status) {
        struct fault cause = *fault;
        fault_set(fault, cause.status, "%s: %s", launch->plan->info->name, cause.text);
    }
    if (observed.check && launch->workspace.bytes)
        memset(launch->workspace.bytes, POISON, (size_t)launch->plan->workspace_size);
}

/* A simple plan lies in one block, behind its header. */
static void prefetch_launch(const struct task *task)
{
    enum { USUAL_PLAN_BYTES = 2 * KIB };
    const struct launch *launch = (const struct launch *)task;
    for (uintptr_t at = 0; at < USUAL_PLAN_BYTES; at += CACHE_LINE)
        __builtin_prefetch((const void *)((uintptr_t)launch->plan + at));
}

static void destroy_launch(struct task *task)
{
    struct launch *launch = (struct launch *)task;
    allocation_release(launch->workspace.block);
    for (int i = 0; i < launch->plan->buffer_count; i++)
        allocation_release(launch->arguments[i].block);
    plan_release(launch->plan);
    free(launch);
}

static aclnnStatus bind(struct binding *binding, const char *name, char *address, struct span span,
                        enum rule overrun)
{
    if (!address)
        return fail_misuse(overrun, NULL, ACLNN_ERR_PARAM_NULLPTR,
                           "%s needs %ld bytes, but its address is null", name,
                           span.end - span.begin);
    if (host_is_chosen()) {
        *binding = (struct binding){address, address};
        return ACLNN_SUCCESS;
    }
    struct allocation *block = allocation_acquire(address);
    *binding = (struct binding){address, address + allocation_shift(block), block};
    if (!block)
        return fail_misuse(
            RULE_HOST_AS_DEVICE, address, ACLNN_ERR_PARAM_INVALID,
            "%s is at %p, which is not device memory: it was freed, or is a host address", name,
            (void *)address);
    if (!allocation_holds(block, address, span.begin, span.end))
        return fail_misuse(overrun, address, ACLNN_ERR_PARAM_INVALID, "%s %s", name,
                           allocation_overrun(block, address, span.begin, span.end).chars);
    return ACLNN_SUCCESS;
}

static aclnnStatus fail_misaligned(const char *name, const char *address, int64_t alignment)
{
    return fail(ACLNN_ERR_PARAM_INVALID, "%s is at %p, but must be aligned to %ld bytes", name,
                (const void *)address, alignment);
}

static aclnnStatus bind_argument(struct binding *binding, const struct buffer *buffer)
{
    const view *v = buffer->view;
    int64_t alignment = dtype_size(v->dtype) >> dtype_in(v->dtype, COMPLEX | SET(C32));
    if ((uintptr_t)buffer->address & (uintptr_t)(alignment - 1))
        return fail_misaligned(v->name, buffer->address, alignment);
    return bind(binding, v->name, buffer->address, view_span(v), RULE_OUT_OF_BOUNDS);
}

static aclnnStatus bind_workspace(struct launch *launch, char *address, uint64_t size)
{
    const struct plan *p = launch->plan;
    if (size < (uint64_t)p->workspace_size)
        return fail_misuse(RULE_SMALL_WORKSPACE, address, ACLNN_ERR_PARAM_INVALID,
                           "workspaceSize is %lu, but phase one asked for %ld", size,
                           p->workspace_size);
    if ((uintptr_t)address % sizeof(double) != 0)
        return fail_misaligned("workspace", address, sizeof(double));
    aclnnStatus status = bind(&launch->workspace, "workspace", address,
                              (struct span){0, p->workspace_size}, RULE_SMALL_WORKSPACE);

    const view bytes = {.dtype = U8, .rank = 1, .shape = {p->workspace_size}, .strides = {1}};
    for (int i = 0; i < p->buffer_count && !status; i++) {
        const struct buffer *it = &p->buffers[i];
        if (it->used && launch->arguments[i].block == launch->workspace.block &&
            views_overlap(&bytes, address, it->view, it->address) != OVERLAP_NONE)
            status = fail(ACLNN_ERR_PARAM_INVALID, "workspace overlaps %s", it->view->name);
    }
    return status;
}

static aclnnStatus bind_all(struct launch *launch, char *workspace, uint64_t workspace_size)
{
    const struct plan *p = launch->plan;
    aclnnStatus status = p->readdressed ? recheck_hazards(p) : ACLNN_SUCCESS;
    launch->in_any_order = p->independent_steps && !p->readdressed;
    for (int i = 0; i < p->buffer_count && !status; i++)
        if (p->buffers[i].used)
            status = bind_argument(&launch->arguments[i], &p->buffers[i]);
    if (status || p->workspace_size == 0)
        return status;
    return bind_workspace(launch, workspace, workspace_size);
}

struct host_launch {
    struct run run;
    struct fault fault;
};

static void compute_on_host(void *argument)
{
    struct host_launch *it = argument;
    observe_run_begin(&it->run);
    compute_steps(it->run.work.subject, &it->fault);
    it->run.finite &= !it->fault.status;
    observe_run_end(&it->run);
}

static aclnnStatus launch_on_host(const struct launch *launch, aclrtStream stream)
{
    if (stream)
        return fail(ACLNN_ERR_PARAM_INVALID,
                    "stream is %p, but must be null after foothill_host_begin", stream);
    struct host_launch it = {{{observe_site(), describe_launch, launch}, .stream_id = NO_STREAM}};
    aclnnStatus status = host_compute(compute_on_host, &it);
    return status || !it.fault.status ? status : fail(it.fault.status, "%s", it.fault.text);
}

/* Takes over one reference to the plan. */
static aclnnStatus launch_plan(struct plan *p, void *workspace, uint64_t workspace_size,
                               aclrtStream stream)
{
    static const struct task_type type = {.compute = compute_launch,
                                          .prefetch = prefetch_launch,
                                          .destroy = destroy_launch,
                                          .describe = describe_launch};
    struct launch *launch =
        malloc(sizeof *launch + (size_t)p->buffer_count * sizeof(struct binding));
    if (!launch) {
        plan_release(p);
        return fail(ACLNN_ERR_INNER, "the host is out of memory");
    }
    *launch = (struct launch){.task.type = &type, .plan = p};
    for (int i = 0; i < p->buffer_count; i++)
        launch->arguments[i] = (struct binding){0};

    aclnnStatus status = bind_all(launch, workspace, workspace_size);
    if (!status && !host_is_chosen())
        return stream_submit(stream, &launch->task, is_tiny(p));
    if (!status)
        status = launch_on_host(launch, stream);
    destroy_launch(&launch->task);
    return status;
}

/* A reference to the executor's plan: the executor's own, unless it is repeatable. */
static struct plan *claim(const aclOpExecutor *executor)
{
    struct plan *p = handle_get(HANDLE_EXECUTOR, executor);
    if (!p || !p->repeatable)
        return handle_close(HANDLE_EXECUTOR, executor);
    p->references++;
    return p;
}

aclnnStatus executor_launch(const struct operator_info *info, void *workspace,
                            uint64_t workspace_size, aclOpExecutor *executor, aclrtStream stream)
{
    aclnnStatus status = operator_enter(info->name);
    struct plan *p = api_is_usable() || host_is_chosen() ? claim(executor) : NULL;
    if (!p)
        return status ? status : fail_descriptor("executor", HANDLE_EXECUTOR, executor);
    if (!status && p->info != info)
        status = fail(ACLNN_ERR_PARAM_INVALID, "executor was made for %s", p->info->name);
    if (!status)
        return launch_plan(p, workspace, workspace_size, stream);
    plan_release(p);
    return status;
}
