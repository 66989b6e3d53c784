/* Streams that signal each other through a 64-bit value in device memory. */
#include <stdlib.h>

#include "acl/acl_rt.h"
#include "observe/observe.h"
#include "runtime/allocation.h"
#include "runtime/api.h"
#include "runtime/stream.h"

struct value_task {
    struct task task;
    char *address;
    uint64_t value;
    uint32_t mode;
    struct allocation *block;
};

static _Atomic uint64_t *cell_of(const struct value_task *task)
{
    return (_Atomic uint64_t *)(task->address + allocation_shift(task->block));
}

static enum task_progress steer_write(struct task *task)
{
    struct value_task *self = (struct value_task *)task;
    *cell_of(self) = self->value;
    return TASK_DONE;
}

static void describe_write(const void *task)
{
    observe_hidden_order();
    observe_bytes("devPtr", ((const struct value_task *)task)->address, sizeof(uint64_t),
                  USE_WRITE | USE_ANYWHERE);
}

static bool is_satisfied(uint32_t mode, uint64_t found, uint64_t value)
{
    switch (mode) {
    case ACL_STREAM_WAIT_VALUE_GEQ: return found >= value;
    case ACL_STREAM_WAIT_VALUE_EQ: return found == value;
    case ACL_STREAM_WAIT_VALUE_AND: return (found & value) != 0;
    default: return ~(found | value) != 0;
    }
}

static enum task_progress steer_wait(struct task *task)
{
    struct value_task *self = (struct value_task *)task;
    return is_satisfied(self->mode, *cell_of(self), self->value) ? TASK_DONE : TASK_BLOCKED;
}

static void destroy_task(struct task *task)
{
    allocation_release(((struct value_task *)task)->block);
    free(task);
}

static aclError repeat_task(const struct task *task, struct stream *stream)
{
    struct value_task *copy = malloc(sizeof *copy);
    if (!copy)
        return fail_host_memory();
    *copy = *(const struct value_task *)task;
    copy->block->references++;
    stream_push(stream, &copy->task);
    return ACL_SUCCESS;
}

static aclError submit(const struct task_type *type, void *address, uint64_t value, uint32_t mode,
                       aclrtStream stream)
{
    if ((uintptr_t)address % sizeof value != 0)
        return fail(ACL_ERROR_RT_ADDR_UNALIGNED, "devPtr (%p) is not aligned to 8 bytes", address);
    struct value_task *task = malloc(sizeof *task);
    if (!task)
        return fail_host_memory();

    *task =
        (struct value_task){.task.type = type, .address = address, .value = value, .mode = mode};
    aclError status = allocation_bind("devPtr", address, sizeof value, true, &task->block);
    if (!status)
        return stream_submit(stream, &task->task, false);
    destroy_task(&task->task);
    return status;
}

aclError aclrtValueWrite(void *devPtr, uint64_t value, uint32_t flags, aclrtStream stream)
{
    static const struct task_type type = {.steer = steer_write,
                                          .destroy = destroy_task,
                                          .repeat = repeat_task,
                                          .describe = describe_write};
    (void)flags;
    aclError status = api_enter(__func__);
    return status ? status : submit(&type, devPtr, value, 0, stream);
}

aclError aclrtValueWait(void *devPtr, uint64_t value, uint32_t mode, aclrtStream stream)
{
    static const struct task_type type = {
        .steer = steer_wait, .destroy = destroy_task, .repeat = repeat_task};
    aclError status = api_enter(__func__);
    if (!status && mode > ACL_STREAM_WAIT_VALUE_NOR)
        status = fail(ACL_ERROR_INVALID_PARAM, "mode is %u, but must be 0 to 3", mode);
    return status ? status : submit(&type, devPtr, value, mode, stream);
}
