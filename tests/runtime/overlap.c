/* Overlap analysis against brute force, on random views of one block.
 *
 * A copy shows what the analysis found: it is refused if its target overlaps itself, and it needs a
 * workspace if its target shares a byte with its source, unless the two are the same elements. */
#include "support.h"

enum { BLOCK = 2048, MOST_RANK = 4, MOST_EXTENT = 4, MOST_ELEMENTS = 256, TRIALS = 4000 };

struct view {
    aclTensor *tensor;
    int size;
    int count;
    int64_t starts[MOST_ELEMENTS]; /* of each element, in bytes */
};

static aclDataType unsigned_type(int size)
{
    return size == 1 ? ACL_UINT8 : size == 2 ? ACL_UINT16 : size == 4 ? ACL_UINT32 : ACL_UINT64;
}

static struct view random_view(int rank, const int64_t *shape, char *block)
{
    struct view view = {.size = 1 << random_below(4), .count = 1};
    int64_t strides[MOST_RANK];
    int64_t offset = random_below(6);
    for (int dim = 0; dim < rank; dim++) {
        strides[dim] = random_below(19) - 9;
        view.count *= (int)shape[dim];
    }

    int64_t base = BLOCK / 2 + view.size * (random_below(8) - 4);
    for (int element = 0; element < view.count; element++) {
        int64_t index = offset;
        for (int64_t dim = 0, rest = element; dim < rank; rest /= shape[dim++])
            index += rest % shape[dim] * strides[dim];
        view.starts[element] = base + index * view.size;
    }
    view.tensor = new_view(unsigned_type(view.size), rank, shape, strides, offset, block + base);
    return view;
}

/* Counts, for each byte of the block, the elements that cover it; returns the highest count. */
static int cover(const struct view *view, uint16_t *counts)
{
    int most = 0;
    for (int element = 0; element < view->count; element++) {
        for (int byte = 0; byte < view->size; byte++) {
            int count = ++counts[view->starts[element] + byte];
            most = count > most ? count : most;
        }
    }
    return most;
}

enum outcome { REFUSED, DIRECT, THROUGH_WORKSPACE, OUTCOMES };

static enum outcome brute_force(const struct view *to, const struct view *from)
{
    uint16_t written[BLOCK] = {0};
    if (cover(to, written) > 1)
        return REFUSED;
    if (to->size == from->size && memcmp(to->starts, from->starts, sizeof to->starts) == 0)
        return DIRECT;
    for (int element = 0; element < from->count; element++)
        for (int byte = 0; byte < from->size; byte++)
            if (written[from->starts[element] + byte])
                return THROUGH_WORKSPACE;
    return DIRECT;
}

static void check_values(const struct view *to, const struct view *from, char *block,
                         aclOpExecutor *executor, char *workspace)
{
    char before[BLOCK];
    char expected[BLOCK];
    char first = (char)random_below(256);
    for (int i = 0; i < BLOCK; i++)
        before[i] = expected[i] = (char)(first + i % 251);
    for (int element = 0; element < to->count; element++) {
        uint64_t value = 0; /* little-endian, so this widens and wraps around */
        memcpy(&value, before + from->starts[element], (size_t)from->size);
        memcpy(expected + to->starts[element], &value, (size_t)to->size);
    }
    assert_ok(aclrtMemcpy(block, BLOCK, before, BLOCK, ACL_MEMCPY_HOST_TO_DEVICE));
    assert_ok(aclnnInplaceCopy(workspace, BLOCK, executor, NULL));
    assert_ok(aclrtSynchronizeStream(NULL));
    assert_device_equal(block, expected, BLOCK);
}

static enum outcome try_random_copy(char *block, char *workspace)
{
    int rank = (int)random_below(MOST_RANK + 1);
    int64_t shape[MOST_RANK];
    for (int dim = 0; dim < rank; dim++)
        shape[dim] = 1 + random_below(MOST_EXTENT);
    struct view to = random_view(rank, shape, block);
    struct view from = random_view(rank, shape, block);
    enum outcome expected = brute_force(&to, &from);

    uint64_t size;
    aclOpExecutor *executor;
    aclnnStatus status = aclnnInplaceCopyGetWorkspaceSize(to.tensor, from.tensor, &size, &executor);
    if (expected == REFUSED) {
        assert_fails(status, 161002, "selfRef overlaps itself");
    } else {
        assert_ok(status);
        assert_int_equal(size > 0 ? THROUGH_WORKSPACE : DIRECT, expected);
        check_values(&to, &from, block, executor, workspace);
    }
    assert_ok(aclDestroyTensor(to.tensor));
    assert_ok(aclDestroyTensor(from.tensor));
    return expected;
}

static void analysis_agrees_with_brute_force(void)
{
    start_device();
    char *block = device_bytes(BLOCK, 0);
    char *workspace = device_bytes(BLOCK, 0);
    int seen[OUTCOMES] = {0};
    for (int trial = 0; trial < TRIALS; trial++)
        seen[try_random_copy(block, workspace)]++;
    for (int outcome = 0; outcome < OUTCOMES; outcome++)
        assert_true(seen[outcome] > TRIALS / 10);
}

/* Too large for brute force, and for a search that visits each row. plan_copy asserts. */
static void large_interleaved_views_are_told_apart(void)
{
    const int64_t rows = 1 << 20;
    char *base = (char *)(uintptr_t)4096; /* phase one reads no data */
    const int64_t *halves = INTS(rows, 32, 64);
    plan_copy(new_view(ACL_FLOAT, 3, halves, INTS(4096, 128, 1), 0, base),
              new_view(ACL_FLOAT, 3, halves, INTS(4096, 128, 1), 64, base));
    plan_copy(new_view(ACL_FLOAT, 3, halves, INTS(4096, 128, 2), 0, base),
              new_view(ACL_FLOAT, 3, halves, INTS(4096, 128, 2), 1, base));
    plan_copy(new_view(ACL_FLOAT, 2, INTS(rows, rows), INTS(2, 2 * rows), 0, base),
              new_view(ACL_FLOAT, 2, INTS(rows, rows), INTS(2 * rows, 2), 1, base));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(analysis_agrees_with_brute_force),
        TEST(large_interleaved_views_are_told_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
