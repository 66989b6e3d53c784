/* Batch norm synchronised across two devices, which must equal batch norm on the whole batch.
 * Each device sums its own samples; the host hands all sums to both; each then normalises its own.
 * Environment: FOOTHILL_DEVICES=2 */
#include "aclnnop/aclnn_batch_norm.h"
#include "aclnnop/aclnn_batch_norm_elemt.h"
#include "aclnnop/aclnn_batch_norm_reduce.h"
#include "aclnnop/aclnn_sync_batch_norm_gather_stats.h"
#include "example.h"

enum { DEVICES = 2, SAMPLES = 5, CHANNELS = 3, COUNT = SAMPLES * CHANNELS };

static const float batch[SAMPLES][CHANNELS] = {
    {1, -2, 0.5F}, {3, 0, 0.25F}, {-1, 4, 2}, {2, -6, -1.5F}, {0.5F, 1, 3},
};
static const int32_t first_sample[DEVICES] = {0, 2}, sample_count[DEVICES] = {2, 3};
static const float weight[CHANNELS] = {1, 2, 0.5F}, bias[CHANNELS] = {0, -1, 3};
static const float ones[CHANNELS] = {1, 1, 1};
static const float momentum = 0.1F, eps = 1e-5F;

/* One device's samples, and its copy of the layer. */
struct layer {
    int32_t device;
    struct tensor x, y, weight, bias, running_mean, running_var, mean, invstd;
};

struct sums {
    float plain[DEVICES][CHANNELS], squared[DEVICES][CHANNELS];
};

struct results {
    float y[COUNT], running_var[CHANNELS];
};

static bool create_vector(int32_t device, struct tensor *t, const float *values)
{
    return create_tensor(device, t, ACL_FLOAT, SHAPE(CHANNELS), values);
}

static bool create_layer(struct layer *l, int32_t device, int first, int samples)
{
    l->device = device;
    return create_tensor(device, &l->x, ACL_FLOAT, SHAPE(samples, CHANNELS), batch + first) &&
           create_tensor(device, &l->y, ACL_FLOAT, SHAPE(samples, CHANNELS), NULL) &&
           create_vector(device, &l->weight, weight) && create_vector(device, &l->bias, bias) &&
           create_vector(device, &l->running_mean, NULL) &&
           create_vector(device, &l->running_var, ones) && create_vector(device, &l->mean, NULL) &&
           create_vector(device, &l->invstd, NULL);
}

static bool sum_samples(struct sums *sums, const struct layer *l)
{
    struct tensor plain, squared;
    struct call call;
    return create_vector(l->device, &plain, NULL) && create_vector(l->device, &squared, NULL) &&
           OK(aclnnBatchNormReduceGetWorkspaceSize(l->x.descriptor, plain.descriptor,
                                                   squared.descriptor, &call.workspace_size,
                                                   &call.executor)) &&
           launch(l->device, aclnnBatchNormReduce, call) &&
           read_tensor(sums->plain[l->device], &plain) &&
           read_tensor(sums->squared[l->device], &squared);
}

static bool gather_statistics(const struct layer *l, const struct sums *sums)
{
    struct tensor plain, squared, counts;
    struct call call;
    return create_tensor(l->device, &plain, ACL_FLOAT, SHAPE(DEVICES, CHANNELS), sums->plain) &&
           create_tensor(l->device, &squared, ACL_FLOAT, SHAPE(DEVICES, CHANNELS), sums->squared) &&
           create_tensor(l->device, &counts, ACL_INT32, SHAPE(DEVICES), sample_count) &&
           OK(aclnnSyncBatchNormGatherStatsGetWorkspaceSize(
               plain.descriptor, squared.descriptor, counts.descriptor, l->running_mean.descriptor,
               l->running_var.descriptor, momentum, eps, l->mean.descriptor, l->invstd.descriptor,
               &call.workspace_size, &call.executor)) &&
           launch(l->device, aclnnSyncBatchNormGatherStats, call);
}

static bool normalise(const struct layer *l)
{
    struct call call;
    return OK(aclnnBatchNormElemtGetWorkspaceSize(
               l->x.descriptor, l->weight.descriptor, l->bias.descriptor, l->mean.descriptor,
               l->invstd.descriptor, eps, l->y.descriptor, &call.workspace_size, &call.executor)) &&
           launch(l->device, aclnnBatchNormElemt, call);
}

static bool synchronised(struct results *results)
{
    struct layer layers[DEVICES];
    struct sums sums;
    for (int32_t d = 0; d < DEVICES; d++)
        if (!create_layer(&layers[d], d, first_sample[d], sample_count[d]) ||
            !sum_samples(&sums, &layers[d]))
            return false;
    for (int32_t d = 0; d < DEVICES; d++)
        if (!gather_statistics(&layers[d], &sums) || !normalise(&layers[d]) ||
            !read_tensor(&results->y[(size_t)first_sample[d] * CHANNELS], &layers[d].y))
            return false;
    return read_tensor(results->running_var, &layers[DEVICES - 1].running_var);
}

static bool whole_batch(struct results *results)
{
    struct layer l;
    struct call call;
    return create_layer(&l, 0, 0, SAMPLES) &&
           OK(aclnnBatchNormGetWorkspaceSize(
               l.x.descriptor, l.weight.descriptor, l.bias.descriptor, l.running_mean.descriptor,
               l.running_var.descriptor, true, momentum, eps, l.y.descriptor, l.mean.descriptor,
               l.invstd.descriptor, &call.workspace_size, &call.executor)) &&
           launch(0, aclnnBatchNorm, call) && read_tensor(results->y, &l.y) &&
           read_tensor(results->running_var, &l.running_var);
}

static bool verify(const char *name, const float *found, const float *wanted, int rows)
{
    double expected[COUNT];
    for (int i = 0; i < rows * CHANNELS; i++)
        expected[i] = wanted[i];
    return print_and_verify(name, found, expected, rows, CHANNELS);
}

static bool run(void)
{
    struct results shared, whole;
    return open_device(0) && open_device(1) && synchronised(&shared) && whole_batch(&whole) &&
           verify("normalised", shared.y, whole.y, SAMPLES) &&
           verify("running variance", shared.running_var, whole.running_var, 1);
}

int main(void) { return run_example(run); }
