/* Executors: launching, repeating, readdressing, and what a launch checks. */
#include "aclnnop/aclnn_group_norm.h"
#include "support.h"

enum { LENGTH = 64 };

/* A cast of LENGTH bytes, from int8 to uint8. */
struct cast {
    aclTensor *in;
    aclTensor *out;
    uint64_t workspace_size;
    aclOpExecutor *executor;
};

static struct cast plan_cast(void *out, void *in)
{
    struct cast cast = {.in = new_vector(ACL_INT8, LENGTH, in),
                        .out = new_vector(ACL_UINT8, LENGTH, out)};
    assert_ok(aclnnCastGetWorkspaceSize(cast.in, ACL_UINT8, cast.out, &cast.workspace_size,
                                        &cast.executor));
    return cast;
}

static struct cast plan_repeatable_cast(void *out, void *in)
{
    struct cast cast = plan_cast(out, in);
    assert_ok(aclSetAclOpExecutorRepeatable(cast.executor));
    return cast;
}

static aclnnStatus launch(struct cast cast) { return aclnnCast(NULL, 0, cast.executor, NULL); }

static void launch_consumes_the_executor(void)
{
    start_device();
    char *out = device_bytes(LENGTH, 0);
    char *in = device_bytes(LENGTH, 1);
    struct cast cast = plan_cast(out, in);
    assert_ok(launch(cast));
    assert_fails(launch(cast), 161002, "already launched");

    cast = plan_cast(out, in);
    assert_fails(aclnnGelu(NULL, 0, cast.executor, NULL), 161002, "made for aclnnCast");
    assert_fails(launch(cast), 161002, "already launched");
    assert_fails(aclnnCast(NULL, 0, NULL, NULL), 161001, "executor is null");
}

static void executor_that_never_ran_can_be_destroyed(void)
{
    start_device();
    char *out = device_bytes(LENGTH, 0);
    assert_ok(aclDestroyAclOpExecutor(plan_cast(out, device_bytes(LENGTH, 1)).executor));
    assert_ok(aclDestroyAclOpExecutor(NULL));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(out, 0, LENGTH);
}

static void *launch_and_tidy_up(void *planned)
{
    struct cast *cast = planned;
    assert_ok(aclrtSetDevice(0));
    assert_ok(aclDestroyTensor(cast->in));
    assert_ok(launch(*cast));
    assert_ok(aclDestroyTensor(cast->out));
    return NULL;
}

static void launch_takes_a_snapshot_on_any_thread(void)
{
    start_device();
    char *out = device_bytes(LENGTH, 0);
    char *in = device_bytes(LENGTH, 1);
    struct cast cast = plan_cast(out, in);
    aclrtEvent gate = close_gate(NULL);
    on_other_thread(launch_and_tidy_up, &cast);
    assert_ok(aclrtMemset(in, LENGTH, 2, LENGTH)); /* data alone is read in stream order */
    open_gate(gate);
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(out, 2, LENGTH);
}

static void queued_repeats_keep_their_own_addresses(void)
{
    enum { REPEATS = 4 };
    start_device();
    struct cast cast = plan_repeatable_cast(NULL, NULL);
    assert_fails(launch(cast), 161001, "address is null");

    char *outs[REPEATS];
    aclrtEvent gate = close_gate(NULL);
    for (int i = 0; i < REPEATS; i++) {
        outs[i] = device_bytes(LENGTH, 0);
        assert_ok(aclSetInputTensorAddr(cast.executor, 0, cast.in, device_bytes(LENGTH, i + 1)));
        assert_ok(i % 2 ? aclSetOutputTensorAddr(cast.executor, 0, cast.out, outs[i])
                        : aclSetTensorAddr(cast.executor, 1, cast.out, outs[i]));
        assert_ok(launch(cast));
    }
    assert_ok(aclDestroyAclOpExecutor(cast.executor));
    open_gate(gate);
    assert_ok(aclrtSynchronizeDevice());
    for (int i = 0; i < REPEATS; i++)
        assert_device_filled(outs[i], i + 1, LENGTH);
}

static void addresses_can_be_set_through_a_list(void)
{
    start_device();
    char *out = device_bytes(LENGTH, 0);
    struct cast cast = plan_repeatable_cast(NULL, NULL);
    aclTensorList *ins = aclCreateTensorList((const aclTensor *[]){cast.in}, 1);
    aclTensorList *outs = aclCreateTensorList((const aclTensor *[]){cast.out}, 1);
    assert_ok(aclSetDynamicInputTensorAddr(cast.executor, 0, 0, ins, device_bytes(LENGTH, 1)));
    assert_ok(aclSetDynamicOutputTensorAddr(cast.executor, 0, 0, outs, out));
    assert_fails(aclSetDynamicTensorAddr(cast.executor, 0, 1, ins, out), 161002, "member is 1");
    assert_ok(aclSetDynamicTensorAddr(cast.executor, 0, 0, ins, device_bytes(LENGTH, 2)));
    assert_ok(launch(cast));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(out, 2, LENGTH);
}

static void wrong_readdressing_is_refused(void)
{
    start_device();
    char *block = device_bytes(LENGTH, 0);
    struct cast cast = plan_repeatable_cast(block, device_bytes(LENGTH, 1));
    assert_fails(aclSetInputTensorAddr(cast.executor, 1, cast.in, block), 161002, "index 1");
    assert_fails(aclSetTensorAddr(cast.executor, 0, cast.out, block), 161002, "is its out");
    assert_fails(aclSetTensorAddr(cast.executor, 0, new_vector(ACL_INT8, 1, NULL), block), 161002,
                 "differs");
    assert_ok(aclSetOutputTensorAddr(cast.executor, 0, cast.out, block + 1));
    assert_fails(launch(cast), 161002, "out covers bytes 1 to 65 of a block of 64 bytes");
}

static void new_overlap_is_refused_unless_harmless(void)
{
    start_device();
    char *block = device_bytes(LENGTH + 1, 1);
    struct cast cast = plan_repeatable_cast(device_bytes(LENGTH, 0), block);
    assert_ok(aclSetOutputTensorAddr(cast.executor, 0, cast.out, block + 1));
    assert_fails(launch(cast), 161002, "out overlaps self");
    assert_ok(aclSetOutputTensorAddr(cast.executor, 0, cast.out, block));
    assert_ok(launch(cast));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(block, 1, LENGTH);
}

static void workspace_is_checked(void)
{
    start_device();
    char *block = device_bytes(4 * LENGTH, 1);
    struct cast cast = plan_repeatable_cast(block + 1, block);
    uint64_t size = cast.workspace_size;
    assert_int_equal(size, LENGTH);
    char *spare = device_bytes(size + 1, 0);
    assert_fails(aclnnCast(NULL, size, cast.executor, NULL), 161001, "workspace needs 64 bytes");
    assert_fails(aclnnCast(spare, size - 1, cast.executor, NULL), 161002, "asked for 64");
    assert_fails(aclnnCast(spare + 1, size, cast.executor, NULL), 161002, "aligned to 8");
    assert_fails(aclnnCast(spare + 8, size, cast.executor, NULL), 161002, "workspace covers");
    assert_fails(aclnnCast(block + LENGTH, size, cast.executor, NULL), 161002, "overlaps out");
    assert_ok(aclnnCast(block + LENGTH + 8, size, cast.executor, NULL));
}

static aclnnStatus zero(aclTensor *tensor)
{
    uint64_t size;
    aclOpExecutor *executor;
    assert_ok(aclnnInplaceZeroGetWorkspaceSize(tensor, &size, &executor));
    return aclnnInplaceZero(NULL, size, executor, NULL);
}

static void view_must_lie_in_its_block(void)
{
    static float on_host[4];
    start_device();
    char *block = device_bytes(2048, 7);
    assert_fails(zero(new_view(ACL_FLOAT, 2, INTS(512, 896), NULL, 0, block)), 161002,
                 "aclnnInplaceZero: selfRef covers bytes 0 to 1835008 of a block of 2048 bytes");
    assert_fails(zero(new_view(ACL_FLOAT, 1, INTS(2), INTS(-1), 0, block)), 161002, "bytes -4 to");
    assert_fails(zero(new_view(ACL_FLOAT, 0, NULL, NULL, 512, block)), 161002, "2048 to 2052");
    assert_fails(zero(new_vector(ACL_FLOAT, 4, block + 2)), 161002, "aligned to 4 bytes");
    assert_fails(zero(new_vector(ACL_FLOAT, 4, on_host)), 161002, "not device memory");
    assert_ok(zero(new_view(ACL_FLOAT, 2, INTS(0, 9999), NULL, 0, NULL)));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(block, 7, 2048);

    assert_ok(zero(new_view(ACL_FLOAT, 1, INTS(512), INTS(-1), 511, block)));
    assert_ok(aclrtSynchronizeDevice());
    assert_device_filled(block, 0, 2048);
    assert_ok(aclrtFree(block));
    assert_fails(zero(new_vector(ACL_FLOAT, 4, block)), 161002, "it was freed");
}

static void a_discarded_output_takes_no_new_address(void)
{
    start_device();
    aclTensor *x = new_vector(ACL_FLOAT, 4, device_bytes(16, 0));
    char *shared = device_bytes(16, 0);
    aclTensor *mean = new_vector(ACL_FLOAT, 2, shared);
    aclTensor *rstd = new_vector(ACL_FLOAT, 2, shared + 2);
    uint64_t size;
    aclOpExecutor *executor;
    assert_ok(aclnnGroupNormGetWorkspaceSize(x, NULL, NULL, 1, 2, 2, 2, 0, x, mean, rstd, &size,
                                             &executor));
    assert_fails(aclSetOutputTensorAddr(executor, 2, rstd, shared + 8), 161002,
                 "rstdOut overlapped another output");
    assert_fails(aclnnGroupNormGetWorkspaceSize(x, NULL, NULL, 1, 2, 2, 2, 0, x, mean, mean, &size,
                                                &executor),
                 161002, "are both written, but overlap");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(launch_consumes_the_executor),
        TEST(executor_that_never_ran_can_be_destroyed),
        TEST(launch_takes_a_snapshot_on_any_thread),
        TEST(queued_repeats_keep_their_own_addresses),
        TEST(addresses_can_be_set_through_a_list),
        TEST(wrong_readdressing_is_refused),
        TEST(new_overlap_is_refused_unless_harmless),
        TEST(workspace_is_checked),
        TEST(view_must_lie_in_its_block),
        TEST(a_discarded_output_takes_no_new_address),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
