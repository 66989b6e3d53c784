/* Broadcasting: a column of float32 plus twice a row of int32 gives a matrix of float32. */
#include "aclnnop/aclnn_add.h"
#include "example.h"

enum { DEVICE = 0, ROWS = 3, COLUMNS = 4 };

static const float column[ROWS] = {0.5F, -10, 100};
static const int32_t row[COLUMNS] = {1, 2, 3, 4};
static const float factor = 2;

static bool compute(float *sums)
{
    struct tensor self, other, out;
    aclScalar *alpha;
    struct call call;
    return open_device(DEVICE) && create_tensor(DEVICE, &self, ACL_FLOAT, SHAPE(ROWS, 1), column) &&
           create_tensor(DEVICE, &other, ACL_INT32, SHAPE(COLUMNS), row) &&
           create_tensor(DEVICE, &out, ACL_FLOAT, SHAPE(ROWS, COLUMNS), NULL) &&
           create_scalar(&alpha, ACL_FLOAT, &(float){factor}) &&
           OK(aclnnAddGetWorkspaceSize(self.descriptor, other.descriptor, alpha, out.descriptor,
                                       &call.workspace_size, &call.executor)) &&
           launch(DEVICE, aclnnAdd, call) && read_tensor(sums, &out);
}

static bool run(void)
{
    double expected[ROWS * COLUMNS];
    for (int i = 0; i < ROWS * COLUMNS; i++)
        expected[i] = column[i / COLUMNS] + (double)factor * row[i % COLUMNS];

    float sums[ROWS * COLUMNS];
    return compute(sums) && print_and_verify("column + 2 * row", sums, expected, ROWS, COLUMNS);
}

int main(void) { return run_example(run); }
