/* GELU on a [4, 2] tensor: a whole Ascend program, from aclInit to aclFinalize.
 * Each function releases what it acquires, in reverse order, whether or not its work succeeds. */
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "acl/acl.h"
#include "aclnnop/aclnn_gelu.h"

enum { DEVICE = 0, ROWS = 4, COLUMNS = 2, COUNT = ROWS * COLUMNS, BYTES = COUNT * sizeof(float) };

static bool check(bool succeeded, const char *call)
{
    if (!succeeded)
        fprintf(stderr, "%s failed: %s\n", call, aclGetRecentErrMsg());
    return succeeded;
}

#define OK(call) check((call) == ACL_SUCCESS, #call)

struct tensor {
    void *data;
    aclTensor *descriptor;
};

static bool create_tensor(struct tensor *t)
{
    const int64_t shape[] = {ROWS, COLUMNS}, strides[] = {COLUMNS, 1};
    if (!OK(aclrtMalloc(&t->data, BYTES, ACL_MEM_MALLOC_HUGE_FIRST)))
        return false;
    t->descriptor =
        aclCreateTensor(shape, 2, ACL_FLOAT, strides, 0, ACL_FORMAT_ND, shape, 2, t->data);
    if (check(t->descriptor != NULL, "aclCreateTensor"))
        return true;
    OK(aclrtFree(t->data));
    return false;
}

static bool destroy_tensor(const struct tensor *t)
{
    bool ok = OK(aclDestroyTensor(t->descriptor));
    ok &= OK(aclrtFree(t->data));
    return ok;
}

static bool launch_gelu(const aclTensor *self, aclTensor *out, aclrtStream stream)
{
    /* Phase one checks the arguments and says how much scratch memory the operator needs. */
    uint64_t size;
    aclOpExecutor *executor;
    if (!OK(aclnnGeluGetWorkspaceSize(self, out, &size, &executor)))
        return false;

    void *workspace = NULL;
    if (size > 0 && !OK(aclrtMalloc(&workspace, size, ACL_MEM_MALLOC_HUGE_FIRST))) {
        OK(aclDestroyAclOpExecutor(executor));
        return false;
    }

    /* Phase two queues the work. It consumes the executor, even if it fails. */
    bool ok =
        OK(aclnnGelu(workspace, size, executor, stream)) && OK(aclrtSynchronizeStream(stream));
    if (workspace)
        ok &= OK(aclrtFree(workspace));
    return ok;
}

static bool compute(float *y, const float *x, aclrtStream stream)
{
    struct tensor self, out;
    if (!create_tensor(&self))
        return false;
    bool ok = create_tensor(&out);
    if (ok) {
        ok = OK(aclrtMemcpy(self.data, BYTES, x, BYTES, ACL_MEMCPY_HOST_TO_DEVICE)) &&
             launch_gelu(self.descriptor, out.descriptor, stream) &&
             OK(aclrtMemcpy(y, BYTES, out.data, BYTES, ACL_MEMCPY_DEVICE_TO_HOST));
        ok &= destroy_tensor(&out);
    }
    ok &= destroy_tensor(&self);
    return ok;
}

static bool compute_on_device(float *y, const float *x)
{
    if (!OK(aclrtSetDevice(DEVICE)))
        return false;
    aclrtStream stream;
    bool ok = OK(aclrtCreateStream(&stream));
    if (ok) {
        ok = compute(y, x, stream);
        ok &= OK(aclrtDestroyStream(stream));
    }
    ok &= OK(aclrtResetDevice(DEVICE));
    return ok;
}

static double gelu(double x)
{
    const double pi = 3.14159265358979323846;
    return 0.5 * x * (1 + tanh(sqrt(2 / pi) * (x + 0.044715 * x * x * x)));
}

static bool print_and_verify(const float *y, const float *x)
{
    bool all_right = true;
    for (int i = 0; i < COUNT; i++) {
        double expected = gelu(x[i]);
        bool right = fabs(y[i] - expected) <= 1e-6 * (1 + fabs(expected));
        printf("gelu(%5.1f) = %9.6f\n", x[i], y[i]);
        if (!right)
            fprintf(stderr, "wrong: the formula gives %.9g, not %.9g\n", expected, y[i]);
        all_right &= right;
    }
    return all_right;
}

int main(void)
{
    const float x[COUNT] = {1.3F, 2.5F, 6.7F, -4, -1.4F, -1.6F, -8, -16.9F};
    float y[COUNT];

    if (!OK(aclInit(NULL)))
        return EXIT_FAILURE;
    bool ok = compute_on_device(y, x) && print_and_verify(y, x);
    ok &= OK(aclFinalize());
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
