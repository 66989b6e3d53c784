/* Leaks, and uses of what is gone. */
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "ge/foothill_session.h"
#include "support.h"

void device_leak(void)
{
    for (int i = 0; i < 3; i++) {
        void *block;
        OK(aclrtMalloc(&block, 100, ACL_MEM_MALLOC_HUGE_FIRST)); /* marked */
        if (!wrong)
            OK(aclrtFree(block));
    }
}

void host_leak(void)
{
    void *block;
    OK(aclrtMallocHost(&block, 100)); /* marked */
    if (!wrong)
        OK(aclrtFreeHost(block));
}

void stream_leak(void)
{
    aclrtStream stream;
    OK(aclrtCreateStream(&stream)); /* marked */
    if (!wrong)
        OK(aclrtDestroyStream(stream));
}

void event_leak(void)
{
    aclrtEvent event;
    OK(aclrtCreateEvent(&event)); /* marked */
    if (!wrong)
        OK(aclrtDestroyEvent(event));
}

void context_leak(void)
{
    aclrtContext context;
    OK(aclrtCreateContext(&context, 0)); /* marked */
    if (!wrong)
        OK(aclrtDestroyContext(context));
    OK(aclrtSetDevice(0));
}

void descriptor_leak(void)
{
    aclScalar *scalar = aclCreateScalar(&(float){1}, ACL_FLOAT); /* marked */
    if (!wrong)
        OK(aclDestroyScalar(scalar));
}

/* A list that is destroyed takes its members along. */
void list_leak(void)
{
    const aclScalar *member = aclCreateScalar(&(float){1}, ACL_FLOAT);
    aclScalarList *list = aclCreateScalarList(&member, 1); /* marked */
    OK(wrong ? aclDestroyScalar(member) : aclDestroyScalarList(list));
}

void executor_leak(void)
{
    uint64_t size;
    aclOpExecutor *executor = shifted_gelu(&size); /* marked */
    if (!wrong)
        OK(aclDestroyAclOpExecutor(executor));
}

void session_leak(void)
{
    OK(foothill_graph_initialize(NULL));
    foothill_session *session = foothill_session_create(NULL); /* marked */
    if (!wrong)
        foothill_session_destroy(session);
    OK(foothill_graph_finalize());
}

void graph_mode_left_open(void)
{
    OK(foothill_graph_initialize(NULL)); /* marked */
    if (!wrong)
        OK(foothill_graph_finalize());
}

/* Its destructor has no status with which to tell. */
void attributes_destroyed_twice(void)
{
    aclopAttr *attributes = aclopCreateAttr(); /* marked */
    aclopDestroyAttr(attributes);
    aclopDestroyAttr(wrong ? attributes : NULL); /* marked */
}

void model_leak(void)
{
    aclmdlRI model;
    OK(aclmdlRICaptureBegin(first, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL)); /* marked */
    OK(aclmdlRICaptureEnd(first, &model));
    if (!wrong)
        OK(aclmdlRIDestroy(model));
}

void exit_with_work_queued(void)
{
    OK(gelu(zeros(BYTES), unwritten(BYTES), first));
    if (wrong)
        exit(0);
}

static void *late_block;

__attribute__((destructor)) static void free_late_block(void)
{
    if (late_block)
        OK(aclrtFree(late_block));
}

void free_in_destructor(void) { OK(aclrtMalloc(&late_block, 100, ACL_MEM_MALLOC_HUGE_FIRST)); }

/* What the child inherits is not its leak, and the parent's pending copy not its business. */
void forked_child(void)
{
    volatile float *host = pinned(BYTES);
    OK(download((float *)host, zeros(BYTES), BYTES, first));
    pid_t child = fork();
    if (child == 0) {
        (void)host[0];
        exit(0);
    }
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
}

void launch_after_free(void)
{
    void *block;
    OK(aclrtMalloc(&block, BYTES, ACL_MEM_MALLOC_HUGE_FIRST)); /* marked */
    if (!wrong)
        OK(gelu(zeros(BYTES), block, first));
    OK(aclrtFree(block)); /* marked */
    /* An allocator would hand the same address out again. */
    unwritten(BYTES);
    if (wrong)
        REFUSED(gelu(zeros(BYTES), block, first)); /* marked */
}

void copy_from_freed_pinned(void)
{
    void *host;
    OK(aclrtMallocHost(&host, BYTES)); /* marked */
    if (wrong)
        OK(aclrtFreeHost(host));                                                  /* marked */
    aclrtMemcpy(unwritten(BYTES), BYTES, host, BYTES, ACL_MEMCPY_HOST_TO_DEVICE); /* marked */
    if (!wrong)
        OK(aclrtFreeHost(host));
}

void read_of_freed_pinned(void)
{
    void *host;
    OK(aclrtMallocHost(&host, BYTES)); /* marked */
    if (wrong)
        OK(aclrtFreeHost(host));  /* marked */
    (void)*(volatile char *)host; /* marked */
    OK(aclrtFreeHost(host));
}

void destroyed_stream(void)
{
    aclrtStream stream;
    OK(aclrtCreateStream(&stream));                 /* marked */
    OK(aclrtDestroyStream(stream));                 /* marked */
    aclrtSynchronizeStream(wrong ? stream : first); /* marked */
}

void executor_launched_twice(void)
{
    uint64_t size;
    aclOpExecutor *executor = shifted_gelu(&size); /* marked */
    void *workspace = unwritten(size);
    if (!wrong)
        OK(aclSetAclOpExecutorRepeatable(executor));
    OK(aclnnGelu(workspace, size, executor, first));
    aclnnGelu(workspace, size, executor, first); /* marked */
    if (!wrong)
        OK(aclDestroyAclOpExecutor(executor));
}

void replay_after_free(void)
{
    aclmdlRI model;
    void *block;
    float *input = zeros(BYTES);
    OK(aclrtMalloc(&block, BYTES, ACL_MEM_MALLOC_HUGE_FIRST)); /* marked */
    OK(aclmdlRICaptureBegin(first, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    OK(gelu(input, block, first)); /* marked */
    OK(aclmdlRICaptureEnd(first, &model));
    if (!wrong)
        OK(aclmdlRIExecuteAsync(model, first));
    OK(aclrtFree(block)); /* marked */
    if (wrong)
        OK(aclmdlRIExecuteAsync(model, first));
    OK(aclmdlRIDestroy(model));
}

void memory_freed_twice(void)
{
    void *block;
    OK(aclrtMalloc(&block, BYTES, ACL_MEM_MALLOC_HUGE_FIRST)); /* marked */
    OK(aclrtFree(block));                                      /* marked */
    unwritten(BYTES);
    if (wrong)
        REFUSED(aclrtFree(block)); /* marked */
}

void descriptor_destroyed_twice(void)
{
    aclIntArray *array = aclCreateIntArray(NULL, 0); /* marked */
    OK(aclDestroyIntArray(array));
    aclDestroyIntArray(wrong ? array : NULL); /* marked */
}

void freed_by_the_wrong_call(void)
{
    void *block;
    OK(aclrtMallocHost(&block, BYTES)); /* marked */
    if (wrong)
        REFUSED(aclrtFree(block)); /* marked */
    OK(aclrtFreeHost(block));
}

/* The checker has no descriptor with which to report the wrong call. */
void descriptors_run_out(void)
{
    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_NOFILE, &limit) == 0);
    EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, limit.rlim_max}) == 0);
    if (wrong)
        REFUSED(aclrtFree(&limit));
    EXPECT(setrlimit(RLIMIT_NOFILE, &limit) == 0);
}

/* The checker has no memory for the stack of the wrong call. */
void heap_runs_out(void)
{
    struct rlimit limit;
    EXPECT(getrlimit(RLIMIT_DATA, &limit) == 0);
    EXPECT(setrlimit(RLIMIT_DATA, &(struct rlimit){1, limit.rlim_max}) == 0);
    void **taken = NULL;
    for (void **next; (next = malloc(sizeof *next)) != NULL; taken = next)
        *next = taken;
    if (wrong)
        REFUSED(aclrtFree(&limit));
    for (void **next; taken; taken = next) {
        next = *taken;
        free(taken);
    }
    EXPECT(setrlimit(RLIMIT_DATA, &limit) == 0);
}
