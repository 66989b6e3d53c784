/* Operators on host memory: foothill/host.h. */
#include <fenv.h>
#include <unistd.h>

#include "aclnnop/aclnn_gather.h"
#include "aclnnop/aclnn_mm.h"
#include "foothill/host.h"
#include "support.h"

enum { TEAM = 3, SIDE = 200 };

/* A sanitizer's allocator may be locked for good in the child of a thread that was using it. */
#ifdef __has_feature
#define HAS(feature) __has_feature(feature)
#else
#define HAS(feature) 0
#endif
#if __SANITIZE_ADDRESS__ || __SANITIZE_THREAD__ || HAS(address_sanitizer) || HAS(thread_sanitizer)
enum { MALLOC_SURVIVES_FORKS = false };
#else
enum { MALLOC_SURVIVES_FORKS = true };
#endif

struct member {
    void (*function)(void *job, int index);
    void *job;
    int index;
};

static void *member_main(void *argument)
{
    const struct member *member = argument;
    fesetround(FE_UPWARD);
    member->function(member->job, member->index);
    assert_int_equal(fegetround(), FE_UPWARD);
    return NULL;
}

static void run_on_new_threads(void *runs, int count, void (*function)(void *, int), void *job)
{
    assert_true(count >= 2 && count <= TEAM);
    count_call(runs);
    struct member members[TEAM];
    pthread_t threads[TEAM];
    for (int i = 0; i < count; i++) {
        members[i] = (struct member){function, job, i};
        threads[i] = start_thread(member_main, &members[i]);
    }
    for (int i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
}

static void run_in_turn(void *runs, int count, void (*function)(void *, int), void *job)
{
    count_call(runs);
    for (int i = count; i-- > 0;)
        function(job, i);
}

/* A product uses both kinds of scratch. Its small integers make every sum exact. */
static void check_product(void)
{
    float (*a)[SIDE] = malloc(sizeof(float[SIDE][SIDE]));
    float (*c)[SIDE] = malloc(sizeof(float[SIDE][SIDE]));
    for (int i = 0; i < SIDE * SIDE; i++)
        a[i / SIDE][i % SIDE] = (float)random_below(8);
    aclTensor *in = new_view(ACL_FLOAT, 2, INTS(SIDE, SIDE), NULL, 0, a);
    aclTensor *out = new_view(ACL_FLOAT, 2, INTS(SIDE, SIDE), NULL, 0, c);
    uint64_t size;
    aclOpExecutor *executor;
    assert_ok(aclnnMmGetWorkspaceSize(in, in, out, 0, &size, &executor));
    void *workspace = malloc(size);
    assert_ok(aclnnMm(workspace, size, executor, NULL));

    for (int row = 0; row < SIDE; row++) {
        int column = (int)random_below(SIDE);
        float sum = 0;
        for (int k = 0; k < SIDE; k++)
            sum += a[row][k] * a[k][column];
        assert_true(c[row][column] == sum);
    }
    assert_ok(aclDestroyTensor(in));
    assert_ok(aclDestroyTensor(out));
    free(workspace);
    free(a);
    free(c);
}

/* Rounding upwards would give the next float. */
static void check_rounding(void)
{
    enum { COUNT = 300000 };
    int32_t *in = malloc(COUNT * sizeof *in);
    float *out = malloc(COUNT * sizeof *out);
    for (int i = 0; i < COUNT; i++)
        in[i] = (1 << 24) + 1;
    launch_convert(out, ACL_FLOAT, in, ACL_INT32, COUNT, NULL);
    for (int i = 0; i < COUNT; i++)
        assert_true(out[i] == 1 << 24);
    free(in);
    free(out);
}

static void *check_with(void *team)
{
    assert_ok(foothill_host_begin(team));
    check_product();
    fesetround(FE_UPWARD);
    check_rounding();
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_ok(foothill_host_end());
    return NULL;
}

static void needs_no_device_and_leaves_aclinit_to_the_program(void)
{
    check_with(NULL);
    check_with(&(foothill_team){.size = 1});
    assert_ok(aclInit(NULL));
}

static void computes_on_the_programs_threads(void)
{
    atomic_int runs = 0;
    check_with(&(foothill_team){TEAM, run_on_new_threads, &runs});
    assert_true(runs >= 2);
    runs = 0;
    check_with(&(foothill_team){100000, run_in_turn, &runs});
    assert_true(runs >= 2);
}

static void threads_choose_for_themselves(void)
{
    aclrtStream stream = start_device();
    atomic_int runs = 0;
    foothill_team team = {TEAM, run_on_new_threads, &runs};
    pthread_t threads[4];
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        threads[i] = start_thread(check_with, i % 2 ? &team : NULL);
    char *block = device_bytes(MIB, 0);
    launch_convert(block, ACL_INT8, device_bytes(MIB, 7), ACL_INT8, MIB, stream);
    assert_ok(aclrtSynchronizeStream(stream));
    assert_device_filled(block, 7, MIB);
    for (size_t i = 0; i < COUNT_OF(threads); i++)
        pthread_join(threads[i], NULL);
}

static void chips_refusals_do_not_apply(void)
{
    uint16_t in = 0x3FC0;
    float out = 0;
    uint64_t size;
    aclOpExecutor *executor;
    aclTensor *from = new_vector(ACL_BF16, 1, &in);
    aclTensor *to = new_vector(ACL_FLOAT, 1, &out);
    assert_ok(foothill_host_begin(NULL));
    assert_ok(aclnnCastGetWorkspaceSize(from, ACL_FLOAT, to, &size, &executor));
    assert_ok(aclnnCast(NULL, 0, executor, NULL));
    assert_true(out == 1.5F);
    assert_ok(foothill_host_end());
    assert_fails(aclnnCastGetWorkspaceSize(from, ACL_FLOAT, to, &size, &executor),
                 ACLNN_ERR_PARAM_INVALID, "FOOTHILL_STRICT");
}

static void launch_returns_a_fault(void)
{
    float table[3] = {0};
    int64_t index = 308;
    float out;
    uint64_t size;
    aclOpExecutor *executor;
    assert_ok(foothill_host_begin(NULL));
    assert_ok(aclnnGatherGetWorkspaceSize(new_vector(ACL_FLOAT, 3, table), 0,
                                          new_vector(ACL_INT64, 1, &index),
                                          new_vector(ACL_FLOAT, 1, &out), &size, &executor));
    assert_int_equal(size, 0);
    assert_fails(aclnnGather(NULL, 0, executor, NULL), 507035, "308");
    check_product();
}

static void mistakes_are_refused(void)
{
    const aclError invalid = ACL_ERROR_INVALID_PARAM;
    aclrtStream stream = start_device();
    assert_fails(foothill_host_end(), invalid, "has not called");
    assert_fails(foothill_host_begin(&(foothill_team){0}), invalid, "size is 0");
    assert_fails(foothill_host_begin(&(foothill_team){2}), invalid, "run is null");
    assert_ok(foothill_host_begin(NULL));
    assert_fails(foothill_host_begin(NULL), invalid, "already");

    char bytes[2] = {1, 2};
    aclTensor *to = new_vector(ACL_INT8, 1, bytes);
    aclTensor *from = new_vector(ACL_INT8, 1, bytes + 1);
    assert_fails(aclnnInplaceCopy(NULL, 0, plan_copy(to, from), stream), ACLNN_ERR_PARAM_INVALID,
                 "must be null");
    assert_fails(aclnnInplaceCopy(NULL, 0, plan_copy(to, new_vector(ACL_INT8, 1, NULL)), NULL),
                 ACLNN_ERR_PARAM_NULLPTR, "address is null");
    assert_ok(foothill_host_end());
    assert_fails(aclnnInplaceCopy(NULL, 0, plan_copy(to, from), NULL), ACLNN_ERR_PARAM_INVALID,
                 "not device memory");
    assert_int_equal(bytes[0], 1);
}

static void check_in_child(void)
{
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        foothill_host_free(foothill_host_malloc(MIB));
        check_with(NULL);
        assert_ok(foothill_host_begin(NULL));
        assert_fails(aclrtSetDevice(0), ACL_ERROR_RT_INTERNAL_ERROR, "forked");
        _exit(EXIT_SUCCESS);
    }
    assert_child_succeeds(child);
}

static void *churn(void *stop)
{
    while (!*(atomic_bool *)stop) {
        assert_ok(aclDestroyIntArray(aclCreateIntArray(INTS(1), 1)));
        foothill_host_free(foothill_host_malloc(MIB));
    }
    return NULL;
}

static void works_in_the_child_of_a_busy_parent(void)
{
    start_device();
    check_with(NULL);
    atomic_bool stop = !MALLOC_SURVIVES_FORKS;
    pthread_t thread = start_thread(churn, &stop);
    for (int i = 0; i < (MALLOC_SURVIVES_FORKS ? 10 : 1); i++)
        check_in_child();
    stop = true;
    pthread_join(thread, NULL);
}

static void memory_is_aligned_and_large_blocks_are_reused(void)
{
    const size_t sizes[] = {0, 1, 1000, MIB - 1, MIB, 5 * MIB + 3};
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        char *block = foothill_host_malloc(sizes[i]);
        assert_non_null(block);
        assert_int_equal((uintptr_t)block % 64, 0);
        memset(block, 9, sizes[i]);
        foothill_host_free(block);
    }
    char *again = foothill_host_malloc(5 * MIB);
    char *fresh = foothill_host_malloc(5 * MIB);
    assert_int_equal(again[5 * MIB - 1], 9);
    assert_int_equal(fresh[5 * MIB - 1], 0);
    assert_null(foothill_host_malloc(SIZE_MAX));
    foothill_host_free(NULL);
}

static void kept_memory_is_bounded(void)
{
    char *blocks[40];
    for (size_t i = 0; i < COUNT_OF(blocks); i++) {
        blocks[i] = foothill_host_malloc(16 * MIB + KIB);
        blocks[i][16 * MIB] = 1;
    }
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        foothill_host_free(blocks[i]);
    int kept = 0;
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        kept += ((char *)foothill_host_malloc(16 * MIB + KIB))[16 * MIB];
    assert_true(kept >= 1 && kept <= 512 / 16);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(needs_no_device_and_leaves_aclinit_to_the_program),
        TEST(computes_on_the_programs_threads),
        TEST(threads_choose_for_themselves),
        TEST_WITH(chips_refusals_do_not_apply, "FOOTHILL_SOC=Ascend310P3"),
        TEST(launch_returns_a_fault),
        TEST(mistakes_are_refused),
        TEST(works_in_the_child_of_a_busy_parent),
        TEST(memory_is_aligned_and_large_blocks_are_reused),
        TEST(kept_memory_is_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
