/* Stale, foreign and invented handles get a status, never a crash. */
#include "support.h"

static void expect_no_stream(aclrtStream handle, const char *reason)
{
    const aclError status = ACL_ERROR_RT_INVALID_HANDLE;
    aclrtStreamStatus state;
    char *block = device_bytes(8, 0);
    assert_fails(aclrtSynchronizeStream(handle), status, reason);
    assert_fails(aclrtStreamQuery(handle, &state), status, reason);
    assert_fails(aclrtRecordEvent(new_event(), handle), status, reason);
    assert_fails(aclrtStreamWaitEvent(handle, new_event()), status, reason);
    assert_fails(aclrtMemcpyAsync(block, 1, "x", 1, ACL_MEMCPY_DEFAULT, handle), status, reason);
    assert_fails(aclrtMemsetAsync(block, 8, 1, 8, handle), status, reason);
    assert_fails(aclrtValueWrite(block, 1, 0, handle), status, reason);
    assert_fails(aclrtLaunchHostFunc(handle, count_call, NULL), status, reason);
    aclOpExecutor *executor =
        plan_copy(new_vector(ACL_INT8, 1, block), new_vector(ACL_INT8, 1, device_bytes(1, 1)));
    assert_fails(aclnnInplaceCopy(NULL, 0, executor, handle), status, reason);
    assert_fails(aclrtDestroyStream(handle), status, reason);
    assert_device_filled(block, 0, 8);
}

static void expect_no_event(aclrtEvent handle, const char *reason)
{
    const aclError status = ACL_ERROR_RT_INVALID_HANDLE;
    aclrtEventStatus state;
    float time;
    assert_fails(aclrtRecordEvent(handle, NULL), status, reason);
    assert_fails(aclrtStreamWaitEvent(NULL, handle), status, reason);
    assert_fails(aclrtSynchronizeEvent(handle), status, reason);
    assert_fails(aclrtQueryEvent(handle, &state), status, reason);
    assert_fails(aclrtEventElapsedTime(&time, new_event(), handle), status, reason);
    assert_fails(aclrtDestroyEvent(handle), status, reason);
}

static void expect_no_tensor(aclTensor *handle, const char *reason)
{
    aclDataType type;
    uint64_t size;
    aclOpExecutor *executor;
    assert_fails(aclGetDataType(handle, &type), 161002, reason);
    assert_fails(aclnnInplaceZeroGetWorkspaceSize(handle, &size, &executor), 161002, reason);
    assert_fails(aclDestroyTensor(handle), 161002, reason);
}

static void expect_no_executor(aclOpExecutor *handle, const char *reason)
{
    assert_fails(aclnnInplaceCopy(NULL, 0, handle, NULL), 161002, reason);
    assert_fails(aclSetAclOpExecutorRepeatable(handle), 161002, reason);
    assert_fails(aclDestroyAclOpExecutor(handle), 161002, reason);
}

static void destroyed_handles_stay_dead_when_others_are_made(void)
{
    aclrtStream stream = start_device();
    aclrtEvent event = new_event();
    aclTensor *tensor = new_vector(ACL_FLOAT, 0, NULL);
    aclOpExecutor *executor = plan_copy(tensor, tensor);
    assert_ok(aclrtDestroyStream(stream));
    aclrtStream successor = new_stream();
    assert_ok(aclrtDestroyEvent(event));
    new_event();
    assert_ok(aclDestroyTensor(tensor));
    new_vector(ACL_FLOAT, 0, NULL);
    assert_ok(aclDestroyAclOpExecutor(executor));

    expect_no_stream(stream, "was already destroyed");
    expect_no_event(event, "was already destroyed");
    expect_no_tensor(tensor, "was already destroyed");
    expect_no_executor(executor, "was already launched or destroyed");
    assert_ok(aclrtDestroyStream(successor));
}

static void handles_of_another_kind_are_refused(void)
{
    aclrtStream stream = start_device();
    const char *reason = "another kind";
    expect_no_stream(new_event(), reason);
    expect_no_event(stream, reason);
    expect_no_tensor((aclTensor *)aclCreateIntArray(NULL, 0), reason);
    expect_no_executor(stream, reason);
    assert_fails(aclrtSetCurrentContext(stream), 107002, reason);
    assert_fails(aclrtFreePhysical(stream), ACL_ERROR_RT_INVALID_HANDLE, reason);
    assert_ok(aclrtDestroyStream(stream));
}

static void invented_handles_are_refused(void)
{
    aclrtStream stream = start_device();
    void *invented[] = {&stream, (void *)1, (void *)UINTPTR_MAX, device_bytes(8, 0)};
    for (size_t i = 0; i < COUNT_OF(invented); i++) {
        const char *reason = "is not a handle that this library made";
        expect_no_stream(invented[i], reason);
        expect_no_event(invented[i], reason);
        expect_no_tensor(invented[i], reason);
        expect_no_executor(invented[i], reason);
    }
    for (int bit = 0; bit < 64; bit++) {
        aclrtStream damaged = (aclrtStream)((uintptr_t)stream ^ (uintptr_t)1 << bit);
        assert_fails(aclrtSynchronizeStream(damaged), ACL_ERROR_RT_INVALID_HANDLE, "");
    }
}

enum { CONTESTED = 5000 };
static aclrtEvent contested[CONTESTED];

static void *destroy_all(void *successes)
{
    for (int i = 0; i < CONTESTED; i++)
        if (aclrtDestroyEvent(contested[i]) == ACL_SUCCESS)
            count_call(successes);
    return NULL;
}

static void one_of_two_racing_destroyers_wins(void)
{
    start_device();
    for (int i = 0; i < CONTESTED; i++)
        contested[i] = new_event();
    atomic_int successes = 0;
    pthread_t rival = start_thread(destroy_all, &successes);
    destroy_all(&successes);
    pthread_join(rival, NULL);
    assert_int_equal(successes, CONTESTED);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(destroyed_handles_stay_dead_when_others_are_made),
        TEST(handles_of_another_kind_are_refused),
        TEST(invented_handles_are_refused),
        TEST(one_of_two_racing_destroyers_wins),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
