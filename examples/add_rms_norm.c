/* The step between two layers of a transformer, in one call: add the residual, then normalise. */
#include "aclnnop/aclnn_add_rms_norm.h"
#include "example.h"

enum { DEVICE = 0, TOKENS = 2, HIDDEN = 4, COUNT = TOKENS * HIDDEN };

static const float layer_output[COUNT] = {0.5F, -1.25F, 2, 0.75F, 30, -10, 0.125F, 4};
static const float residual[COUNT] = {1, 0.25F, -0.5F, 2, -20, 5, 0.375F, 16};
static const float weight[HIDDEN] = {1, 0.5F, 2, -1};
static const double epsilon = 1e-6;

struct results {
    float sum[COUNT];
    float rstd[TOKENS];
    float y[COUNT];
};

static bool compute(struct results *results)
{
    struct tensor x1, x2, gamma, y, rstd, sum;
    struct call call;
    return open_device(DEVICE) &&
           create_tensor(DEVICE, &x1, ACL_FLOAT, SHAPE(TOKENS, HIDDEN), layer_output) &&
           create_tensor(DEVICE, &x2, ACL_FLOAT, SHAPE(TOKENS, HIDDEN), residual) &&
           create_tensor(DEVICE, &gamma, ACL_FLOAT, SHAPE(HIDDEN), weight) &&
           create_tensor(DEVICE, &y, ACL_FLOAT, SHAPE(TOKENS, HIDDEN), NULL) &&
           create_tensor(DEVICE, &rstd, ACL_FLOAT, SHAPE(TOKENS, 1), NULL) &&
           create_tensor(DEVICE, &sum, ACL_FLOAT, SHAPE(TOKENS, HIDDEN), NULL) &&
           OK(aclnnAddRmsNormGetWorkspaceSize(
               x1.descriptor, x2.descriptor, gamma.descriptor, epsilon, y.descriptor,
               rstd.descriptor, sum.descriptor, &call.workspace_size, &call.executor)) &&
           launch(DEVICE, aclnnAddRmsNorm, call) && read_tensor(results->sum, &sum) &&
           read_tensor(results->rstd, &rstd) && read_tensor(results->y, &y);
}

static bool run(void)
{
    double sum[COUNT], mean_square[TOKENS] = {0}, rstd[TOKENS], y[COUNT];
    for (int i = 0; i < COUNT; i++) {
        sum[i] = (double)layer_output[i] + residual[i];
        mean_square[i / HIDDEN] += sum[i] * sum[i] / HIDDEN;
    }
    for (int token = 0; token < TOKENS; token++)
        rstd[token] = 1 / sqrt(mean_square[token] + epsilon);
    for (int i = 0; i < COUNT; i++)
        y[i] = sum[i] * rstd[i / HIDDEN] * weight[i % HIDDEN];

    struct results found;
    return compute(&found) && print_and_verify("sum", found.sum, sum, TOKENS, HIDDEN) &&
           print_and_verify("rstd", found.rstd, rstd, TOKENS, 1) &&
           print_and_verify("y", found.y, y, TOKENS, HIDDEN);
}

int main(void) { return run_example(run); }
