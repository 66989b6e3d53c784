/* Executors: keeping, destroying and readdressing them. An executor is a handle to a plan. */
#include <string.h>

#include "plan/descriptor.h"
#include "plan/plan_internal.h"
#include "plan/true_shape.h"
#include "runtime/host.h"

static aclnnStatus executor_enter(const char *function, const aclOpExecutor *executor,
                                  struct plan **p)
{
    *p = handle_get(HANDLE_EXECUTOR, executor);
    aclnnStatus status = operator_enter(function);
    return status || *p ? status : fail_descriptor("executor", HANDLE_EXECUTOR, executor);
}

aclnnStatus aclSetAclOpExecutorRepeatable(aclOpExecutor *executor)
{
    struct plan *p;
    aclnnStatus status = executor_enter(__func__, executor, &p);
    if (!status)
        p->repeatable = true;
    return status;
}

aclnnStatus aclDestroyAclOpExecutor(aclOpExecutor *executor)
{
    aclnnStatus status = operator_enter(__func__);
    if (status || !executor)
        return status;
    struct plan *p = handle_close(HANDLE_EXECUTOR, executor);
    if (!p)
        return fail_descriptor("executor", HANDLE_EXECUTOR, executor);
    plan_release(p);
    return ACLNN_SUCCESS;
}

/* ---- New addresses ---- */

static struct buffer *nth_tensor(const struct plan *p, unsigned roles, size_t index)
{
    for (struct buffer *it = p->buffers; it < p->buffers + p->buffer_count; it++)
        if ((it->role & roles) && index-- == 0)
            return it;
    return NULL;
}

static struct buffer *nth_member(const struct plan *p, unsigned roles, size_t index, size_t member)
{
    struct buffer *end = p->buffers + p->buffer_count;
    for (struct buffer *it = p->buffers; it < end; it++) {
        bool starts_parameter = it == p->buffers || it[-1].parameter != it->parameter;
        if (starts_parameter && (it->role & roles) && index-- == 0)
            return member < (size_t)(end - it) && it[member].parameter == it->parameter
                       ? it + member
                       : NULL;
    }
    return NULL;
}

static bool same_layout(const view *a, const view *b)
{
    size_t bytes = (size_t)a->rank * sizeof(int64_t);
    return a->dtype == b->dtype && a->rank == b->rank && a->offset == b->offset &&
           memcmp(a->shape, b->shape, bytes) == 0 && memcmp(a->strides, b->strides, bytes) == 0;
}

/* Any descriptor with the planned layout will do, but another argument's shows a wrong index. */
static aclnnStatus readdress(struct plan *p, struct buffer *buffer, size_t index,
                             const void *handle, void *address)
{
    struct tensor *tensor = handle_get(HANDLE_TENSOR, handle);
    if (!tensor)
        return fail_descriptor("tensor", HANDLE_TENSOR, handle);
    if (!buffer || !buffer->view)
        return fail(ACLNN_ERR_PARAM_INVALID, "%s has no such tensor at index %zu", p->info->name,
                    index);
    for (int i = 0; i < p->buffer_count && buffer->descriptor != handle; i++)
        if (p->buffers[i].descriptor == handle)
            return fail(ACLNN_ERR_PARAM_INVALID, "index %zu of %s is %s, but tensor is its %s",
                        index, p->info->name, buffer->view->name, p->buffers[i].view->name);
    if (buffer->discarded)
        return fail(ACLNN_ERR_PARAM_INVALID,
                    "%s overlapped another output, so %s does not write it; run phase one again",
                    buffer->view->name, p->info->name);
    bool cut_by_a_run = buffer->descriptor == handle && has_true_shape(p, buffer->view->buffer);
    if (tensor->problem || !(cut_by_a_run || same_layout(buffer->view, &tensor->view)))
        return fail(ACLNN_ERR_PARAM_INVALID,
                    "tensor differs in dtype, shape, strides or offset from %s of %s",
                    buffer->view->name, p->info->name);

    tensor->data = address;
    buffer->address = address;
    p->readdressed = true;
    return ACLNN_SUCCESS;
}

static aclnnStatus set_tensor(const char *function, unsigned roles, const aclOpExecutor *executor,
                              size_t index, const aclTensor *tensor, void *address)
{
    struct plan *p;
    aclnnStatus status = executor_enter(function, executor, &p);
    return status ? status : readdress(p, nth_tensor(p, roles, index), index, tensor, address);
}

static aclnnStatus set_member(const char *function, unsigned roles, const aclOpExecutor *executor,
                              size_t index, size_t member, const aclTensorList *handle,
                              void *address)
{
    struct plan *p;
    aclnnStatus status = executor_enter(function, executor, &p);
    if (status)
        return status;
    const struct array *list = handle_get(HANDLE_TENSOR_LIST, handle);
    if (!list)
        return fail_descriptor("list", HANDLE_TENSOR_LIST, handle);
    if (member >= list->count)
        return fail(ACLNN_ERR_PARAM_INVALID, "member is %zu, but the list has %lu", member,
                    list->count);

    const void *tensor = ((const void *const *)list->items)[member];
    return readdress(p, nth_member(p, roles, index, member), index, tensor, address);
}

aclnnStatus aclSetInputTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor,
                                  void *address)
{
    return set_tensor(__func__, ROLE_IN, executor, index, tensor, address);
}

aclnnStatus aclSetOutputTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor,
                                   void *address)
{
    return set_tensor(__func__, ROLE_OUT, executor, index, tensor, address);
}

aclnnStatus aclSetTensorAddr(aclOpExecutor *executor, size_t index, aclTensor *tensor,
                             void *address)
{
    return set_tensor(__func__, ROLE_IN | ROLE_OUT, executor, index, tensor, address);
}

aclnnStatus aclSetDynamicInputTensorAddr(aclOpExecutor *executor, size_t index, size_t member,
                                         aclTensorList *list, void *address)
{
    return set_member(__func__, ROLE_IN, executor, index, member, list, address);
}

aclnnStatus aclSetDynamicOutputTensorAddr(aclOpExecutor *executor, size_t index, size_t member,
                                          aclTensorList *list, void *address)
{
    return set_member(__func__, ROLE_OUT, executor, index, member, list, address);
}

aclnnStatus aclSetDynamicTensorAddr(aclOpExecutor *executor, size_t index, size_t member,
                                    aclTensorList *list, void *address)
{
    return set_member(__func__, ROLE_IN | ROLE_OUT, executor, index, member, list, address);
}
