/* Softmax along the rows and down the columns of logits that hold a -inf mask and huge values. */
#include "aclnnop/aclnn_softmax.h"
#include "example.h"

enum { DEVICE = 0, ROWS = 3, COLUMNS = 4, COUNT = ROWS * COLUMNS };

static const float logits[ROWS][COLUMNS] = {
    {1, 2, 3, 4},
    {0.5F, -INFINITY, 2.5F, -INFINITY},
    {1000, 1001, -1000, 5},
};

static bool softmax(float *result, const struct tensor *out, const struct tensor *self, int dim)
{
    struct call call;
    return OK(aclnnSoftmaxGetWorkspaceSize(self->descriptor, dim, out->descriptor,
                                           &call.workspace_size, &call.executor)) &&
           launch(DEVICE, aclnnSoftmax, call) && read_tensor(result, out);
}

/* exp(x) / sum(exp(others)) is 1 / sum(exp(others - x)), which at worst overflows to a 0. */
static double share_of(int row, int column, int dim)
{
    double x = logits[row][column];
    double sum = 0;
    for (int i = 0; i < (dim == 0 ? ROWS : COLUMNS); i++)
        sum += exp((dim == 0 ? logits[i][column] : logits[row][i]) - x);
    return x == -INFINITY ? 0 : 1 / sum;
}

static bool verify(const char *name, const float *result, int dim)
{
    double expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        expected[i] = share_of(i / COLUMNS, i % COLUMNS, dim);
    return print_and_verify(name, result, expected, ROWS, COLUMNS);
}

static bool run(void)
{
    struct tensor x, y;
    float result[COUNT];
    return open_device(DEVICE) &&
           create_tensor(DEVICE, &x, ACL_FLOAT, SHAPE(ROWS, COLUMNS), logits) &&
           create_tensor(DEVICE, &y, ACL_FLOAT, SHAPE(ROWS, COLUMNS), NULL) &&
           softmax(result, &y, &x, 1) && verify("along rows", result, 1) &&
           softmax(result, &y, &x, 0) && verify("down columns", result, 0);
}

int main(void) { return run_example(run); }
