/* Extents that no memory could hold, and the highest rank. Phase one must answer at once, and
 * without an overflow that UBSan would see. */
#include "aclnnop/family/conv.h"
#include "aclnnop/family/index.h"
#include "aclnnop/family/matmul.h"
#include "aclnnop/family/quant.h"
#include "aclnnop/family/rnn.h"
#include "aclnnop/family/shape.h"
#include "support.h"

#define UNPLACED(type, ...) \
    new_view(type, COUNT_OF(INTS(__VA_ARGS__)), INTS(__VA_ARGS__), NULL, 0, NULL)
#define FLOATS(...) UNPLACED(ACL_FLOAT, __VA_ARGS__)
#define LIST(...) \
    aclCreateTensorList((const aclTensor *[]){__VA_ARGS__}, COUNT_OF(((void *[]){__VA_ARGS__})))

static const int64_t vast = 1LL << 40;
static uint64_t size;
static aclOpExecutor *executor;

static aclScalar *one(void) { return aclCreateScalar(&(float){1}, ACL_FLOAT); }

static void a_selection_can_be_too_large_to_count(void)
{
    aclTensor *table = FLOATS(3, vast);
    assert_fails(aclnnIndexFillGetWorkspaceSize(table, 0, UNPLACED(ACL_INT64, vast), one(), table,
                                                &size, &executor),
                 161002, "too many elements");
    aclTensorList *indices = LIST(UNPLACED(ACL_INT64, vast, 1), UNPLACED(ACL_INT64, vast));
    assert_fails(aclnnIndexGetWorkspaceSize(table, indices, table, &size, &executor), 161002,
                 "too many elements");
}

static void one_hot_needs_room_for_a_dimension(void)
{
    aclTensor *deep = UNPLACED(ACL_INT64, 1, 1, 1, 1, 1, 1, 1, 2);
    assert_fails(aclnnOneHotGetWorkspaceSize(deep, 4, FLOATS(1), FLOATS(1), -1, FLOATS(2, 4), &size,
                                             &executor),
                 161002, "must have rank 0 to 7");
}

static void a_scalar_takes_no_deep_scale(void)
{
    aclTensor *x = new_view(ACL_INT8, 0, NULL, NULL, 0, NULL);
    aclTensor *y = new_view(ACL_FLOAT16, 0, NULL, NULL, 0, NULL);
    assert_fails(aclnnAscendAntiQuantGetWorkspaceSize(x, FLOATS(2, 1, 1, 1, 1, 1, 1, 1), NULL,
                                                      ACL_FLOAT16, false, y, &size, &executor),
                 161002, "but must be [1]");
}

static void a_wide_matrix_has_a_short_diagonal(void)
{
    assert_ok(
        aclnnInplaceFillDiagonalGetWorkspaceSize(FLOATS(2, vast), one(), true, &size, &executor));
}

static void steps_are_not_unrolled_without_end(void)
{
    aclTensorList *none = aclCreateTensorList(NULL, 0);
    aclTensor *state = FLOATS(1, 1, 1);
    assert_fails(aclnnLSTMGetWorkspaceSize(FLOATS(1000001, 1, 1), LIST(FLOATS(4, 1), FLOATS(4, 1)),
                                           LIST(state, state), NULL, false, 1, 0, false, false,
                                           false, FLOATS(1000001, 1, 1), state, state, none, none,
                                           none, none, none, none, none, &size, &executor),
                 161002, "time steps is 1000001, but must be 0 to 1000000");

    const int64_t window = 1 << 22;
    aclIntArray *sizes = aclCreateIntArray(INTS(2 * window), 1);
    assert_fails(aclnnUnfoldGradGetWorkspaceSize(FLOATS(window + 1, window), sizes, 0, window, 1,
                                                 FLOATS(2 * window), &size, &executor),
                 161002, "the number of windows");
}

static aclIntArray *ints(int64_t first) { return aclCreateIntArray(&first, 1); }

static void padding_can_be_too_large_for_a_workspace(void)
{
    assert_fails(aclnnIm2colGetWorkspaceSize(FLOATS(1, 2, 3, 3), ints(4), ints(1), ints(1 << 30),
                                             ints(INT32_MAX), FLOATS(1, 32, 4), &size, &executor),
                 161002, "larger than any memory");
}

static aclnnStatus plan_groups(aclTensor *weight, aclIntArray *ends)
{
    return aclnnGroupedMatmulGetWorkspaceSize(LIST(UNPLACED(ACL_FLOAT16, 4, 3)), LIST(weight), NULL,
                                              NULL, NULL, NULL, NULL, ends, 3,
                                              LIST(UNPLACED(ACL_FLOAT16, 4, 5)), &size, &executor);
}

static void groups_are_counted_in_64_bits(void)
{
    assert_fails(plan_groups(UNPLACED(ACL_FLOAT16, (1LL << 32) + 1, 3, 5), ints(1)), 161002,
                 "the number of groups");
    assert_fails(
        plan_groups(UNPLACED(ACL_FLOAT16, 2, 3, 5), aclCreateIntArray(INTS(1, INT64_MIN), 2)),
        161002, "a group has a size of");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(a_selection_can_be_too_large_to_count), TEST(one_hot_needs_room_for_a_dimension),
        TEST(a_scalar_takes_no_deep_scale),          TEST(a_wide_matrix_has_a_short_diagonal),
        TEST(steps_are_not_unrolled_without_end),    TEST(padding_can_be_too_large_for_a_workspace),
        TEST(groups_are_counted_in_64_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
