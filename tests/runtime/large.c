/* More than 2^31 elements. Needs 5 GiB, so only `make test-full` runs it. */
#include "aclnnop/aclnn_neg.h"
#include "support.h"

/* The period is a prime, so an index that wraps around at 2^31 finds another value. */
enum { PERIOD = 251, ROW = PERIOD * 4099, ROWS = 2089 };
static const int64_t count = (int64_t)ROW * ROWS;
static char row[ROW];

static void make_row(int factor)
{
    for (int i = 0; i < ROW; i++)
        row[i] = (char)(factor * (i % PERIOD + 1));
}

static char *new_pattern(void)
{
    assert_true(count > (int64_t)INT32_MAX + ROW);
    start_device();
    make_row(1);
    char *block = device_bytes((size_t)count, 0);
    aclOpExecutor *broadcast = plan_copy(new_view(ACL_INT8, 2, INTS(ROWS, ROW), NULL, 0, block),
                                         new_vector(ACL_INT8, ROW, device_copy(row, ROW)));
    assert_ok(aclnnInplaceCopy(NULL, 0, broadcast, NULL));
    return block;
}

static void assert_pattern(const char *block, int factor)
{
    assert_ok(aclrtSynchronizeDevice());
    make_row(factor);
    for (int64_t at = 0; at < count; at += ROW)
        assert_device_equal(block + at, row, ROW);
}

static void elementwise_reaches_every_element(void)
{
    char *in = new_pattern();
    char *out = device_bytes((size_t)count, 0);
    uint64_t size;
    aclOpExecutor *executor;
    assert_ok(aclnnNegGetWorkspaceSize(new_vector(ACL_INT8, count, in),
                                       new_vector(ACL_INT8, count, out), &size, &executor));
    assert_ok(aclnnNeg(NULL, size, executor, NULL));
    assert_pattern(out, -1);
}

static void copies_reach_every_element(void)
{
    size_t bytes = (size_t)count;
    char *in = new_pattern();
    char *out = device_bytes(bytes, 0);
    assert_ok(aclrtMemcpyAsync(out, bytes, in, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, NULL));
    assert_pattern(out, 1);

    assert_ok(aclrtMemset(out, bytes, 0, bytes));
    launch_convert(out, ACL_INT8, in, ACL_INT8, count, NULL);
    assert_pattern(out, 1);
}

static void transposed_copy_reaches_every_element(void)
{
    char *in = new_pattern();
    char *out = device_bytes((size_t)count, 0);
    aclOpExecutor *executor =
        plan_copy(new_view(ACL_INT8, 2, INTS(ROW, ROWS), NULL, 0, out),
                  new_view(ACL_INT8, 2, INTS(ROW, ROWS), INTS(1, ROW), 0, in));
    assert_ok(aclnnInplaceCopy(NULL, 0, executor, NULL));
    assert_ok(aclrtSynchronizeDevice());

    for (int64_t column = 0; column < ROW; column++) {
        char expected[ROWS];
        char found[ROWS];
        memset(expected, row[column], ROWS);
        assert_ok(aclrtMemcpy(found, ROWS, out + column * ROWS, ROWS, ACL_MEMCPY_DEVICE_TO_HOST));
        assert_true(memcmp(found, expected, ROWS) == 0);
    }
}

int main(void)
{
    const char *room = "FOOTHILL_MEMORY=5G";
    const struct CMUnitTest tests[] = {
        TEST_WITH(elementwise_reaches_every_element, room),
        TEST_WITH(copies_reach_every_element, room),
        TEST_WITH(transposed_copy_reaches_every_element, room),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
