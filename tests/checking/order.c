/* Streams against each other, and against the host. */
#include <math.h>
#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

#include "support.h"

void read_races_write(void)
{
    float *shared = unwritten(BYTES);      /* marked */
    OK(gelu(zeros(BYTES), shared, first)); /* marked */
    if (!wrong)
        wait_for(second, first);
    OK(gelu(shared, unwritten(BYTES), second)); /* marked */
}

void write_races_read(void)
{
    float *shared = zeros(BYTES);              /* marked */
    OK(gelu(shared, unwritten(BYTES), first)); /* marked */
    OK(gelu(shared, unwritten(BYTES), second));
    OK(aclrtSynchronizeStream(wrong ? second : first));
    OK(aclrtMemsetAsync(shared, BYTES, 1, BYTES, second)); /* marked */
}

void event_recorded_too_early(void)
{
    aclrtEvent event = new_event();
    float *shared = unwritten(BYTES); /* marked */
    OK(aclrtRecordEvent(event, first));
    OK(gelu(zeros(BYTES), shared, first)); /* marked */
    if (!wrong)
        OK(aclrtRecordEvent(event, first));
    OK(aclrtStreamWaitEvent(second, event));
    OK(gelu(shared, unwritten(BYTES), second)); /* marked */
}

/* The default stream passes the order on, but only what it had waited for at the time. */
void order_through_a_third_stream(void)
{
    float *shared = unwritten(BYTES);      /* marked */
    OK(gelu(zeros(BYTES), shared, first)); /* marked */
    if (!wrong)
        wait_for(NULL, first);
    wait_for(second, NULL);
    wait_for(NULL, first);
    OK(gelu(shared, unwritten(BYTES), second)); /* marked */
}

void interleaved_columns(void)
{
    aclTensor *input = matrix(zeros(BYTES), ACL_FLOAT, 32, 16, 16);
    float *shared = unwritten(BYTES);                                               /* marked */
    OK(gelu_of(input, matrix(shared, ACL_FLOAT, 32, 16, 32), first));               /* marked */
    OK(gelu_of(input, matrix(shared + 16 - wrong, ACL_FLOAT, 32, 16, 32), second)); /* marked */
}

void workspace_handed_on(void)
{
    uint64_t size;
    aclOpExecutor *executor = shifted_gelu(&size);
    float *workspace = unwritten(size);                        /* marked */
    OK(aclnnGelu(workspace, size, executor, first));           /* marked */
    OK(gelu(zeros(BYTES), workspace, wrong ? second : first)); /* marked */
}

struct conversion {
    aclrtStream stream;
    void *workspace;
};

static void *convert(void *argument)
{
    const struct conversion *conversion = argument;
    uint64_t size;
    OK(aclrtSetDevice(0));
    aclOpExecutor *executor = shifted_gelu(&size);
    OK(aclnnGelu(conversion->workspace, size, executor, conversion->stream));
    return NULL;
}

void threads_share_a_workspace(void)
{
    float *workspace = unwritten(4 * BYTES); /* marked */
    struct conversion conversions[] = {{first, workspace},
                                       {second, wrong ? workspace : workspace + 2 * COUNT}};
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        EXPECT(pthread_create(&threads[i], NULL, convert, &conversions[i]) == 0);
    for (int i = 0; i < 2; i++)
        EXPECT(pthread_join(threads[i], NULL) == 0);
}

/* The model orders its own two streams; only the work after it is at fault. */
void replay_races(void)
{
    aclmdlRI model;
    float *input = zeros(BYTES);
    float *middle = unwritten(BYTES);
    float *output = unwritten(BYTES); /* marked */
    OK(aclmdlRICaptureBegin(first, ACL_MODEL_RI_CAPTURE_MODE_GLOBAL));
    wait_for(second, first);
    OK(gelu(input, middle, second));
    wait_for(first, second);
    OK(gelu(middle, output, first)); /* marked */
    OK(aclmdlRICaptureEnd(first, &model));
    for (int i = 0; i < 3; i++)
        OK(aclmdlRIExecuteAsync(model, first));
    OK(gelu(output, unwritten(BYTES), wrong ? second : first)); /* marked */
    OK(aclmdlRIDestroy(model));
}

/* ---- The host ---- */

static float first_value(const float *device)
{
    float value;
    OK(aclrtMemcpy(&value, sizeof value, device, sizeof value, ACL_MEMCPY_DEVICE_TO_HOST));
    return value;
}

/* However small the work, it has not run. */
void blocking_copy_too_early(void)
{
    const float one = 1;
    float *data = zeros(BYTES);                /* marked */
    OK(upload(data, &one, sizeof one, first)); /* marked */
    wait_for(second, first);
    if (!wrong)
        OK(aclrtSynchronizeStream(second));
    EXPECT(first_value(data) == !wrong); /* marked */
}

void stream_query_synchronises(void)
{
    float *data = zeros(BYTES);  /* marked */
    OK(gelu(data, data, first)); /* marked */
    aclrtStreamStatus status;
    do
        OK(aclrtStreamQuery(wrong ? second : first, &status));
    while (status != ACL_STREAM_STATUS_COMPLETE);
    first_value(data); /* marked */
}

void event_query_synchronises(void)
{
    aclrtEvent event = new_event();
    float *data = zeros(BYTES); /* marked */
    OK(aclrtRecordEvent(event, first));
    OK(gelu(data, data, first)); /* marked */
    if (!wrong)
        OK(aclrtRecordEvent(event, first));
    aclrtEventRecordedStatus status;
    do
        OK(aclrtQueryEventStatus(event, &status));
    while (status != ACL_EVENT_RECORDED_STATUS_COMPLETE);
    first_value(data); /* marked */
}

void pinned_read_too_early(void)
{
    volatile float *host = pinned(32);                 /* marked */
    OK(download((float *)host, zeros(32), 32, first)); /* marked */
    if (!wrong)
        OK(aclrtSynchronizeStream(first));
    float value = host[1]; /* marked */
    EXPECT(wrong ? isnan(value) : value == 0);
}

void pinned_changed_too_early(void)
{
    volatile float *host = pinned(BYTES);                      /* marked */
    OK(upload(unwritten(BYTES), (float *)host, BYTES, first)); /* marked */
    EXPECT(host[7] == 0);
    if (!wrong)
        OK(aclrtSynchronizeStream(first));
    host[7] = 1; /* marked */
}

/* The bytes beside a copy remain the program's, for system calls too. */
void shared_page_changed(void)
{
    float *host = pinned(BYTES);                /* marked */
    OK(upload(unwritten(32), host, 32, first)); /* marked */
    OK(download(host + 16, zeros(32), 32, first));
    int ends[2];
    EXPECT(pipe(ends) == 0 && write(ends[1], "abcd", 4) == 4);
    EXPECT(read(ends[0], host + 8 - wrong, 4) == 4);
}

void pinned_freed_too_early(void)
{
    void *host;
    OK(aclrtMallocHost(&host, BYTES));              /* marked */
    OK(download(host, zeros(BYTES), BYTES, first)); /* marked */
    if (!wrong)
        OK(aclrtSynchronizeDevice());
    OK(aclrtFreeHost(host)); /* marked */
}

void pageable_destination_is_poisoned(void)
{
    float host[4] = {0};
    OK(download(host, zeros(sizeof host), sizeof host, first));
    EXPECT(isnan(host[0]) && isnan(host[3]));
    OK(aclrtSynchronizeStream(first));
    EXPECT(host[0] == 0 && host[3] == 0);
}

/* Poison must not reach a copy that has yet to read those bytes. */
void pinned_round_trip(void)
{
    float *host = pinned(2 * BYTES);
    float *device = unwritten(BYTES);
    host[3] = 5;
    for (int i = 0; i < 3; i++) {
        OK(upload(device, host + 1, BYTES, first));
        OK(download(host + 1, device, BYTES, first));
    }
    OK(aclrtSynchronizeStream(first));
    EXPECT(host[3] == 5);
}

static atomic_bool called;

static void increment(void *host)
{
    *(float *)host += 1;
    called = true;
}

/* A host function may use what the copies around it use, and may be all that the host waits for. */
void host_function_between_copies(void)
{
    float *host = pinned(BYTES);
    float *device = zeros(BYTES);
    OK(download(host, device, BYTES, first));
    OK(aclrtLaunchHostFunc(first, increment, host));
    OK(upload(device, host, BYTES, first));
    while (!called)
        usleep(100);
    OK(aclrtSynchronizeStream(first));
    EXPECT(first_value(device) == 1);
}

/* The wait is submitted before the work that it waits for. */
void order_through_a_value(void)
{
    float *flag = zeros(8);
    float *shared = unwritten(BYTES);
    OK(aclrtValueWait(flag, 1, ACL_STREAM_WAIT_VALUE_EQ, second));
    OK(gelu(shared, unwritten(BYTES), second));
    OK(gelu(zeros(BYTES), shared, first));
    OK(aclrtValueWrite(flag, 1, 0, first));
    OK(aclrtSynchronizeStream(second));
    first_value(shared);
}

/* The block is a workspace first and a result then, against the order of submission. */
void workspace_before_a_value(void)
{
    uint64_t size;
    aclOpExecutor *executor = shifted_gelu(&size);
    float *flag = zeros(8);
    float *shared = unwritten(size);
    OK(aclrtValueWait(flag, 1, ACL_STREAM_WAIT_VALUE_EQ, second));
    OK(gelu(zeros(BYTES), shared, second));
    OK(aclnnGelu(shared, size, executor, first));
    OK(aclrtValueWrite(flag, 1, 0, first));
    OK(aclrtSynchronizeStream(second));
    OK(gelu(shared, unwritten(BYTES), second));
}

/* Nothing but the flag tells the host that the work is done. */
void host_polls_a_value(void)
{
    float *flag = zeros(8);
    float *data = zeros(BYTES);
    OK(gelu(data, data, first));
    OK(aclrtValueWrite(flag, 0x3F800000, 0, first));
    while (first_value(flag) != 1)
        usleep(100);
    first_value(data);
}

void order_through_an_external_event(void)
{
    aclrtEvent event;
    float *shared = unwritten(BYTES);
    OK(aclrtCreateEventWithFlag(&event, ACL_EVENT_EXTERNAL));
    OK(aclrtStreamWaitEvent(second, event));
    OK(gelu(shared, unwritten(BYTES), second));
    OK(gelu(zeros(BYTES), shared, first));
    OK(aclrtRecordEvent(event, first));
    OK(aclrtSynchronizeStream(second));
    first_value(shared);
    OK(aclrtDestroyEvent(event));
}

static void await_call(void *unused)
{
    (void)unused;
    while (!called)
        usleep(100);
}

/* One host function waits for another, which the checker cannot see. */
void order_through_host_functions(void)
{
    static float count;
    float *shared = unwritten(BYTES);
    OK(aclrtLaunchHostFunc(second, await_call, NULL));
    OK(gelu(shared, unwritten(BYTES), second));
    OK(gelu(zeros(BYTES), shared, first));
    OK(aclrtLaunchHostFunc(first, increment, &count));
}

void checking_resumes_after_a_host_function(void)
{
    static float count;
    OK(aclrtLaunchHostFunc(first, increment, &count));
    OK(aclrtSynchronizeStream(first));
    read_races_write();
}

/* On an idle stream there is nothing for a record to wait for. */
void record_is_not_deferred(void)
{
    aclrtEvent start = new_event();
    aclrtEvent end = new_event();
    float milliseconds;
    OK(aclrtRecordEvent(start, first));
    usleep(20000);
    OK(aclrtRecordEvent(end, first));
    OK(aclrtSynchronizeEvent(end));
    OK(aclrtEventElapsedTime(&milliseconds, start, end));
    EXPECT(milliseconds >= 20);
}

void deferred_work_still_advances(void)
{
    static volatile float host;
    OK(download((float *)&host, zeros(4), 4, first));
    while (host != 0)
        usleep(1000);
}
