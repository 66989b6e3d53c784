/* A round trip through float16, which keeps 11 significant bits and overflows above 65504. */
#include "aclnnop/aclnn_cast.h"
#include "example.h"

enum { DEVICE = 0, ROWS = 2, COLUMNS = 3, COUNT = ROWS * COLUMNS };

static const float input[COUNT] = {0.1F, -3.14159F, 100.03F, 1.0005F, -0.5F, 70000};

static bool cast(const struct tensor *out, aclDataType type, const struct tensor *self)
{
    struct call call;
    return OK(aclnnCastGetWorkspaceSize(self->descriptor, type, out->descriptor,
                                        &call.workspace_size, &call.executor)) &&
           launch(DEVICE, aclnnCast, call);
}

static bool compute(float *output)
{
    struct tensor x, half, y;
    return open_device(DEVICE) &&
           create_tensor(DEVICE, &x, ACL_FLOAT, SHAPE(ROWS, COLUMNS), input) &&
           create_tensor(DEVICE, &half, ACL_FLOAT16, SHAPE(ROWS, COLUMNS), NULL) &&
           create_tensor(DEVICE, &y, ACL_FLOAT, SHAPE(ROWS, COLUMNS), NULL) &&
           cast(&half, ACL_FLOAT16, &x) && cast(&y, ACL_FLOAT, &half) && read_tensor(output, &y);
}

static double round_to_float16(double x)
{
    double step = ldexp(1, ilogb(x) - 10);
    double rounded = nearbyint(x / step) * step;
    return fabs(rounded) > 65504 ? copysign(INFINITY, x) : rounded;
}

static bool run(void)
{
    double expected[COUNT];
    for (int i = 0; i < COUNT; i++)
        expected[i] = round_to_float16(input[i]);

    float output[COUNT];
    return compute(output) && print_and_verify("rounded", output, expected, ROWS, COLUMNS);
}

int main(void) { return run_example(run); }
