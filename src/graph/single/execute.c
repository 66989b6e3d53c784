/* One operator, by its type name, on device memory. It becomes a plan like any aclnn call's. */
#include <stdlib.h>
#include <string.h>

#include "acl/acl_rt.h"
#include "graph/single/request.h"
#include "observe/observe.h"
#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/optimize.h"
#include "runtime/allocation.h"
#include "runtime/api.h"

/* ---- Memory that lives until the launch has run ---- */

struct loan {
    struct allocation allocation;
    struct host_block *block;
};

static void destroy_loan(struct allocation *allocation)
{
    host_block_release(((struct loan *)allocation)->block);
    free(allocation);
}

static aclError loan_new(char **start, size_t bytes)
{
    struct loan *loan = calloc(1, sizeof *loan);
    aclError status = loan ? host_block_new(&loan->block, start, bytes) : fail_host_memory();
    if (status || !loan) {
        free(loan);
        return status;
    }
    loan->allocation = (struct allocation){
        .storage = *start, .size = bytes, .kind = ALLOCATION_INTERNAL, .destroy = destroy_loan};
    status = allocation_insert(&loan->allocation);
    *start = status ? NULL : *start;
    return status;
}

static void loan_free(char *start)
{
    struct allocation *allocation = NULL;
    if (start && !allocation_remove("a temporary", start, ALLOCATION_INTERNAL, &allocation))
        allocation_release(allocation);
}

/* ---- Operators that are lowered ---- */

static size_t padded_bytes(const struct datum *datum)
{
    return round_up(type_bytes(&datum->type), CACHE_LINE);
}

/* Copies the inputs that lie in host memory, which the caller may free at once. */
static aclError stage_host_inputs(struct request *r, char **staged)
{
    size_t bytes = 0;
    for (int i = 0; i < r->call.type->input_count; i++)
        bytes += r->call.in[i] && r->inputs[i].on_host ? padded_bytes(&r->call.inputs[i]) : 0;
    aclError status = bytes > 0 ? loan_new(staged, bytes) : ACL_SUCCESS;
    char *next = *staged;
    for (int i = 0; i < r->call.type->input_count && next; i++) {
        const struct datum *input = &r->call.inputs[i];
        if (r->call.in[i] && r->inputs[i].on_host && input->data) {
            r->inputs[i].address = memcpy(next, input->data, type_bytes(&input->type));
            next += padded_bytes(input);
        }
    }
    return status;
}

static bool is_updated(const struct request *r, int input)
{
    for (int i = 0; i < r->call.type->result_count; i++)
        if (r->call.type->outputs[i].updates == input)
            return r->call.in[input] && !r->inputs[input].on_host;
    return false;
}

static const view *import_operand(struct plan *p, const view *type, unsigned role,
                                  const struct given_tensor *operand)
{
    view dense = dense_view(type);
    return operand->present ? import_view(p, &dense, role, operand->address)
                            : plan_temp_like(p, type->dtype, type);
}

/* An update goes to its input's memory, and from there to its output's if that is another. */
static void lower(struct plan *p, struct request *r)
{
    struct call *call = &r->call;
    const struct node_type *type = call->type;
    for (int i = 0; i < type->input_count; i++)
        if (call->in[i])
            call->in[i] = import_operand(
                p, call->in[i], ROLE_IN | (is_updated(r, i) ? ROLE_OUT : 0), &r->inputs[i]);

    const view *copies[MAX_PORTS] = {NULL};
    for (int i = 0; i < type->result_count; i++) {
        const view *result = &call->results[i].type;
        int input = type->outputs[i].updates;
        if (input == NO_PORT || !is_updated(r, input)) {
            call->out[i] = import_operand(p, result, ROLE_OUT, &r->outputs[i]);
            continue;
        }
        call->out[i] = call->in[input];
        expect_like(p, call->in[input], result);
        if (r->outputs[i].present && r->outputs[i].address != r->inputs[input].address)
            copies[i] = import_operand(p, result, ROLE_OUT, &r->outputs[i]);
    }
    if (!plan_ok(p))
        return;

    const view *first = call->out[0];
    type->lower(p, call);
    plan_copy(p, first, call->out[0]);
    for (int i = 0; i < type->result_count; i++)
        plan_copy(p, copies[i], i == 0 ? first : call->out[i]);
    plan_optimize(p);
}

/* Takes over the plan. */
static aclError launch(struct plan *p, struct request *r, struct operator_info *info)
{
    char *staged = NULL;
    char *workspace = NULL;
    aclError status = stage_host_inputs(r, &staged);
    if (status) {
        plan_close(p);
        return status;
    }
    lower(p, r);
    uint64_t size;
    aclOpExecutor *executor;
    status = plan_finish(p, &size, &executor);
    if (!status && size > 0) {
        status = loan_new(&workspace, size);
        if (status)
            aclDestroyAclOpExecutor(executor);
    }
    if (!status)
        status = executor_launch(info, workspace, size, executor, r->stream);
    loan_free(workspace);
    loan_free(staged);
    return status;
}

/* ---- Operators that are evaluated ---- */

static aclError evaluate(struct plan *p, struct request *r)
{
    struct call *call = &r->call;
    call->type->evaluate(p, call);
    expect_outputs(p, r);
    aclError status = plan_status(p);
    for (int i = 0; i < call->type->result_count; i++) {
        struct datum *result = &call->results[i];
        if (!status && result->data && r->outputs[i].present)
            status = aclrtMemcpy(r->outputs[i].address, r->outputs[i].bytes, result->data,
                                 type_bytes(&result->type), ACL_MEMCPY_HOST_TO_DEVICE);
        datum_release(result);
    }
    return status;
}

static aclError serve(struct request *r)
{
    static struct operator_info unknown = {"an unknown operator"};
    struct node_type *type = node_type_find(r->type);
    struct plan *p = plan_open(type ? &type->info : &unknown);
    if (!p)
        return ACL_ERROR_BAD_ALLOC;

    aclError status = request_read(p, r);
    if (!status && type && r->action == EXECUTE && type->lower) {
        status = launch(p, r, &type->info);
    } else {
        status = !status && r->action == EXECUTE ? evaluate(p, r) : status;
        plan_close(p);
    }
    if (!status && r->describes_outputs)
        request_describe_outputs(r);
    request_end(r);
    return status;
}

aclError request_serve(const char *function, struct request *r)
{
    aclError status = api_enter(function);
    if (status || !r->type)
        return status ? status : fail_null("opType");
    observe_inner_calls_begin();
    status = serve(r);
    observe_inner_calls_end();
    return status;
}
