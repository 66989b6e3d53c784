#include "support.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <string.h>

bool wrong;
aclrtStream first;
aclrtStream second;

enum kind { DEVICE, PINNED, TENSOR, EVENT };
static struct held {
    enum kind kind;
    void *resource;
} held[256];
static atomic_int held_count;

void require(bool condition, const char *text, int line)
{
    if (condition)
        return;
    fprintf(stderr, "line %d: not true: %s\n", line, text);
    exit(3);
}

static void *hold(enum kind kind, void *resource)
{
    EXPECT(resource != NULL);
    held[held_count++] = (struct held){kind, resource};
    return resource;
}

static void release(struct held it)
{
    switch (it.kind) {
    case DEVICE: OK(aclrtFree(it.resource)); break;
    case PINNED: OK(aclrtFreeHost(it.resource)); break;
    case TENSOR: OK(aclDestroyTensor(it.resource)); break;
    case EVENT: OK(aclrtDestroyEvent(it.resource)); break;
    }
}

float *unwritten(size_t bytes)
{
    void *block;
    OK(aclrtMalloc(&block, bytes, ACL_MEM_MALLOC_HUGE_FIRST));
    return hold(DEVICE, block);
}

float *zeros(size_t bytes)
{
    float *block = unwritten(bytes);
    OK(aclrtMemset(block, bytes, 0, bytes));
    return block;
}

float *pinned(size_t bytes)
{
    void *block;
    OK(aclrtMallocHost(&block, bytes));
    return hold(PINNED, memset(block, 0, bytes));
}

aclTensor *matrix(void *data, aclDataType type, int64_t rows, int64_t columns, int64_t row_stride)
{
    const int64_t shape[] = {rows, columns}, strides[] = {row_stride, 1};
    return hold(TENSOR, aclCreateTensor(shape, 2, type, strides, 0, ACL_FORMAT_ND, shape, 2, data));
}

aclTensor *floats(void *data, int64_t count) { return matrix(data, ACL_FLOAT, 1, count, count); }

aclrtEvent new_event(void)
{
    aclrtEvent event;
    OK(aclrtCreateEvent(&event));
    return hold(EVENT, event);
}

aclnnStatus gelu_of(const aclTensor *self, aclTensor *out, aclrtStream stream)
{
    uint64_t size;
    aclOpExecutor *executor;
    aclnnStatus status = aclnnGeluGetWorkspaceSize(self, out, &size, &executor);
    return status ? status : aclnnGelu(NULL, 0, executor, stream);
}

aclnnStatus gelu(void *self, void *out, aclrtStream stream)
{
    return gelu_of(floats(self, COUNT), floats(out, COUNT), stream);
}

aclOpExecutor *shifted_gelu(uint64_t *workspace_size)
{
    aclOpExecutor *executor;
    float *data = zeros(2 * BYTES);
    OK(aclnnGeluGetWorkspaceSize(floats(data, COUNT), floats(data + 1, COUNT), workspace_size,
                                 &executor));
    EXPECT(*workspace_size >= BYTES);
    return executor;
}

aclError download(void *to, const void *from, size_t bytes, aclrtStream stream)
{
    return aclrtMemcpyAsync(to, bytes, from, bytes, ACL_MEMCPY_DEVICE_TO_HOST, stream);
}

aclError upload(void *to, const void *from, size_t bytes, aclrtStream stream)
{
    return aclrtMemcpyAsync(to, bytes, from, bytes, ACL_MEMCPY_HOST_TO_DEVICE, stream);
}

void wait_for(aclrtStream waiter, aclrtStream awaited)
{
    aclrtEvent event = new_event();
    OK(aclrtRecordEvent(event, awaited));
    OK(aclrtStreamWaitEvent(waiter, event));
}

int main(int argc, char **argv)
{
    EXPECT(argc == 3);
    void (*scenario)(void) = dlsym(dlopen(NULL, RTLD_LAZY), argv[1]);
    EXPECT(scenario != NULL);
    wrong = strcmp(argv[2], "wrong") == 0;

    OK(aclInit(NULL));
    OK(aclrtSetDevice(0));
    OK(aclrtCreateStream(&first));
    OK(aclrtCreateStream(&second));
    if (scenario)
        scenario();
    OK(aclrtSynchronizeDevice());
    while (held_count > 0)
        release(held[--held_count]);
    OK(aclrtDestroyStream(second));
    OK(aclrtDestroyStream(first));
    OK(aclrtResetDevice(0));
    OK(aclFinalize());
    return 0;
}
