#include "support.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

enum { WATCHDOG_SECONDS = 300 };

/* ---- Running ---- */

void apply_settings(const char *settings)
{
    static const char *const inherited[] = {
        "FOOTHILL_SOC",    "FOOTHILL_STRICT", "FOOTHILL_DEVICES",
        "FOOTHILL_MEMORY", "FOOTHILL_FAIL",   "ASCEND_RT_VISIBLE_DEVICES",
    };
    for (size_t i = 0; i < COUNT_OF(inherited); i++)
        unsetenv(inherited[i]);
    setenv("ASCEND_GLOBAL_LOG_LEVEL", "4", true);
    setenv("CMOCKA_TEST_ABORT", "1", true); /* or the child would go on to the next test */

    char list[256];
    snprintf(list, sizeof list, "%s", settings);
    for (char *rest = list; rest && *rest;) {
        const char *name = strsep(&rest, "=");
        const char *value = strsep(&rest, " ");
        setenv(name, value ? value : "", true);
    }
}

void run_in_child(void **test)
{
    const struct test *self = *test;
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(WATCHDOG_SECONDS);
        apply_settings(self->settings);
        self->body();
        exit(EXIT_SUCCESS);
    }
    assert_child_succeeds(child);
}

void assert_child_succeeds(pid_t child)
{
    int status = 0;
    assert_true(child > 0);
    assert_int_equal(waitpid(child, &status, 0), child);
    if (WIFSIGNALED(status))
        fail_msg("the process ended with: %s", strsignal(WTERMSIG(status)));
    assert_int_equal(WEXITSTATUS(status), EXIT_SUCCESS);
}

pthread_t start_thread(void *(*main)(void *), void *argument)
{
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, main, argument), 0);
    return thread;
}

void on_other_thread(void *(*main)(void *), void *argument)
{
    pthread_join(start_thread(main, argument), NULL);
}

void pause_briefly(void) { usleep(1000); }

void await_count(atomic_int *counter, int wanted)
{
    while (*counter < wanted)
        pause_briefly();
}

static _Thread_local uint64_t random_state;

void random_seed(uint64_t seed) { random_state = seed; }

int64_t random_below(int64_t bound)
{
    random_state = random_state * 6364136223846793005U + 1442695040888963407U; /* Knuth's MMIX */
    return (int64_t)(random_state >> 33) % bound;
}

/* ---- Statuses ---- */

void check_status(aclError found, aclError expected, const char *text, const char *file, int line)
{
    if (found != expected || !strstr(aclGetRecentErrMsg(), text))
        fail_msg("%s:%d: expected %d with \"%s\", but found %d with \"%s\"", file, line, expected,
                 text, found, aclGetRecentErrMsg());
}

/* ---- Devices, streams and memory ---- */

aclrtStream start_device(void)
{
    assert_ok(aclInit(NULL));
    assert_ok(aclrtSetDevice(0));
    return new_stream();
}

aclrtStream new_stream(void)
{
    aclrtStream stream;
    assert_ok(aclrtCreateStream(&stream));
    return stream;
}

aclrtEvent new_event(void)
{
    aclrtEvent event;
    assert_ok(aclrtCreateEvent(&event));
    return event;
}

bool is_complete(aclrtStream stream)
{
    aclrtStreamStatus status;
    assert_ok(aclrtStreamQuery(stream, &status));
    return status == ACL_STREAM_STATUS_COMPLETE;
}

size_t free_memory(void)
{
    size_t available;
    size_t total;
    assert_ok(aclrtGetMemInfo(ACL_HBM_MEM, &available, &total));
    return available;
}

aclrtEvent close_gate(aclrtStream stream)
{
    aclrtEvent gate;
    assert_ok(aclrtCreateEventWithFlag(&gate, ACL_EVENT_EXTERNAL));
    assert_ok(aclrtStreamWaitEvent(stream, gate));
    return gate;
}

void open_gate(aclrtEvent gate)
{
    aclrtStream idle = new_stream();
    assert_ok(aclrtRecordEvent(gate, idle));
    assert_ok(aclrtDestroyStream(idle));
    assert_ok(aclrtDestroyEvent(gate));
}

void count_call(void *counter) { atomic_fetch_add((atomic_int *)counter, 1); }

char *device_bytes(size_t size, int value)
{
    void *block;
    assert_ok(aclrtMalloc(&block, size, ACL_MEM_MALLOC_HUGE_FIRST));
    assert_ok(aclrtMemset(block, size, value, size));
    return block;
}

char *pinned_bytes(size_t size, int value)
{
    void *block;
    assert_ok(aclrtMallocHost(&block, size));
    return memset(block, value, size);
}

char *device_copy(const void *host, size_t size)
{
    char *block = device_bytes(size, 0);
    assert_ok(aclrtMemcpy(block, size, host, size, ACL_MEMCPY_HOST_TO_DEVICE));
    return block;
}

void assert_device_equal(const void *device, const void *expected, size_t size)
{
    char *found = pinned_bytes(size, 0);
    assert_ok(aclrtMemcpy(found, size, device, size, ACL_MEMCPY_DEVICE_TO_HOST));
    if (memcmp(found, expected, size) != 0) /* many times faster than the assertion */
        assert_memory_equal(found, expected, size);
    assert_ok(aclrtFreeHost(found));
}

void assert_device_filled(const void *device, int value, size_t size)
{
    char *expected = pinned_bytes(size, value);
    assert_device_equal(device, expected, size);
    assert_ok(aclrtFreeHost(expected));
}

/* ---- Operators ---- */

aclTensor *new_view(aclDataType type, int rank, const int64_t *shape, const int64_t *strides,
                    int64_t offset, void *data)
{
    aclTensor *tensor = aclCreateTensor(shape, (uint64_t)rank, type, strides, offset, ACL_FORMAT_ND,
                                        shape, (uint64_t)rank, data);
    assert_non_null(tensor);
    return tensor;
}

aclTensor *new_vector(aclDataType type, int64_t length, void *data)
{
    return new_view(type, 1, &length, INTS(1), 0, data);
}

aclOpExecutor *plan_copy(aclTensor *to, const aclTensor *from)
{
    uint64_t workspace_size;
    aclOpExecutor *executor;
    assert_ok(aclnnInplaceCopyGetWorkspaceSize(to, from, &workspace_size, &executor));
    assert_int_equal(workspace_size, 0);
    return executor;
}

void launch_convert(void *to, aclDataType to_type, void *from, aclDataType from_type,
                    int64_t length, aclrtStream stream)
{
    aclTensor *target = new_vector(to_type, length, to);
    aclTensor *source = new_vector(from_type, length, from);
    assert_ok(aclnnInplaceCopy(NULL, 0, plan_copy(target, source), stream));
    assert_ok(aclDestroyTensor(target));
    assert_ok(aclDestroyTensor(source));
}
