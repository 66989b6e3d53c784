/* From sums to statistics and coefficients, in double. Each loop is a simple one over a piece of
 * the groups or channels, which the compiler vectorises. */
/* Lanes: f32 f64 */
#include "kernels/channels/job.h"

enum { PIECE = 128 };

/* Some adjacent groups of one batch. */
struct groups {
    int64_t first, count;
    int64_t index; /* of the first, counted through all batches */
    double mean[PIECE], variance[PIECE], invstd[PIECE];
};

static void select_groups(struct groups *g, const struct norm_job *job, int64_t batch,
                          int64_t first, int64_t end)
{
    g->first = first;
    g->count = min_i64(PIECE, end - first);
    g->index = batch * (job->shape.channels / job->shape.group) + first;
}

static double elements_in_group(const struct channels_shape *shape)
{
    return (double)(shape->outer * shape->group * shape->inner);
}

static void load_or_fill(double *to, const real *from, int64_t start, int64_t count,
                         double otherwise)
{
    for (int64_t i = 0; from && i < count; i++)
        to[i] = from[start + i];
    for (int64_t i = 0; !from && i < count; i++)
        to[i] = otherwise;
}

static void store_if_wanted(real *to, int64_t start, const double *from, int64_t count)
{
    for (int64_t i = 0; to && i < count; i++)
        to[start + i] = (real)from[i];
}

static void invert_variances(const struct norm_job *job, struct groups *g)
{
    double epsilon = job->attributes.epsilon;
    for (int64_t i = 0; i < g->count; i++)
        g->invstd[i] = 1 / sqrt(g->variance[i] + epsilon);
    for (int64_t i = 0; job->attributes.zero_if_constant && epsilon == 0 && i < g->count; i++)
        g->invstd[i] = g->variance[i] == 0 ? 0 : g->invstd[i];
}

static void load_statistics(const struct norm_job *job, struct groups *g)
{
    bool is_variance = job->attributes.spread_is_variance;
    load_or_fill(g->mean, input_of(job, CHANNELS_MEAN), g->index, g->count, 0);
    load_or_fill(is_variance ? g->variance : g->invstd, input_of(job, CHANNELS_SPREAD), g->index,
                 g->count, 1);
    if (is_variance)
        invert_variances(job, g);
}

static void store_statistics(const struct norm_job *job, const struct groups *g)
{
    store_if_wanted(output_of(job, CHANNELS_MEAN_OUT), g->index, g->mean, g->count);
    store_if_wanted(output_of(job, CHANNELS_INVSTD_OUT), g->index, g->invstd, g->count);
}

static void update_running(const struct norm_job *job, const struct groups *g, double elements)
{
    double momentum = job->attributes.momentum;
    double unbiased = momentum * (elements / (elements - 1));
    real *mean = output_of(job, CHANNELS_RUNNING_MEAN);
    real *variance = output_of(job, CHANNELS_RUNNING_VAR);
    for (int64_t i = 0, at = g->index; mean && i < g->count; i++)
        mean[at + i] = (real)(momentum * g->mean[i] + (1 - momentum) * mean[at + i]);
    for (int64_t i = 0, at = g->index; variance && i < g->count; i++)
        variance[at + i] = (real)(unbiased * g->variance[i] + (1 - momentum) * variance[at + i]);
}

static double count_of(const struct norm_job *job, int64_t device)
{
    return ((const double *)job->bound->in[CHANNELS_COUNTS])[device];
}

static double total_count(const struct norm_job *job)
{
    double total = 0;
    for (int64_t i = 0; i < view_count(job->bound->step->in[CHANNELS_COUNTS]); i++)
        total += count_of(job, i);
    return total;
}

/* ---- Forward ---- */

static double elements_in_part(const struct norm_job *job, int64_t part)
{
    const struct channels_cut *cut = &job->cut;
    int64_t down = part / cut->along;
    int64_t along = part % cut->along;
    return (double)(piece_length(job->shape.outer, cut->rows, cut->down, down) *
                    piece_length(cut->inner, cut->length, cut->along, along));
}

INLINE void merge_moments_as(const struct norm_job *job, struct groups *restrict g, int64_t cells)
{
    int64_t parts = job->cut.down * job->cut.along;
    int64_t part_stride = job->shape.batches * job->cut.cells;
    const double *sums = job->first + g->index * cells;
    const double *squares = job->second + g->index * cells;
    double share = 1 / elements_in_group(&job->shape);

    for (int64_t i = 0; i < g->count; i++)
        g->mean[i] = g->variance[i] = 0;
    for (int64_t part = 0; part < parts; part++)
        for (int64_t cell = 0; cell < cells; cell++)
            for (int64_t i = 0; i < g->count; i++)
                g->mean[i] += sums[part * part_stride + i * cells + cell];
    for (int64_t i = 0; i < g->count; i++)
        g->mean[i] /= elements_in_group(&job->shape);

    for (int64_t part = 0; part < parts; part++) {
        double elements = elements_in_part(job, part);
        double weight = 1 / elements;
        for (int64_t cell = 0; cell < cells; cell++) {
            for (int64_t i = 0; i < g->count; i++) {
                int64_t at = part * part_stride + i * cells + cell;
                double excess = sums[at] - elements * g->mean[i];
                g->variance[i] += (squares[at] + excess * excess * weight) * share;
            }
        }
    }
}

static void merge_moments(const struct norm_job *job, struct groups *g)
{
    int64_t cells = job->cut.cells * job->shape.group / job->shape.channels; /* in a group */
    if (cells == 1)
        merge_moments_as(job, g, 1);
    else
        merge_moments_as(job, g, cells);
}

/* The center is the mean as the lanes can hold it, and the offset makes up for the difference. */
INLINE void set_forward_as(const struct norm_job *job, const struct groups *g, int64_t group,
                           bool has_weight, bool has_bias)
{
    const real *weight = input_of(job, CHANNELS_WEIGHT);
    const real *bias = input_of(job, CHANNELS_BIAS);
    real *restrict centers = job->affine.center + g->index * group;
    real *restrict scales = job->affine.scale + g->index * group;
    real *restrict offsets = job->affine.offset + g->index * group;
    int64_t first = g->first * group;
    for (int64_t i = 0, count = g->count; i < count; i++) {
        real center = (real)g->mean[i];
        real rest = g->mean[i] == center ? 0 : (real)(g->mean[i] - center);
        double invstd = g->invstd[i];
        for (int64_t c = i * group; c < (i + 1) * group; c++) {
            real scale = (real)(has_weight ? invstd * weight[first + c] : invstd);
            centers[c] = center;
            scales[c] = scale;
            offsets[c] = (has_bias ? bias[first + c] : 0) - (rest == 0 ? 0 : rest * scale);
        }
    }
}

static void set_forward(const struct norm_job *job, const struct groups *g)
{
    bool has_weight = input_of(job, CHANNELS_WEIGHT);
    bool has_bias = input_of(job, CHANNELS_BIAS);
    if (job->shape.group == 1 && has_weight && has_bias)
        set_forward_as(job, g, 1, true, true);
    else
        set_forward_as(job, g, job->shape.group, has_weight, has_bias);
}

/* ---- Backward ---- */

/* Into the first part. */
static void add_parts(const struct norm_job *job, double *sums, int64_t count)
{
    int64_t part_stride = job->shape.batches * job->cut.cells;
    for (int64_t part = 1; part < job->cut.down * job->cut.along; part++)
        for (int64_t i = 0; i < count; i++)
            sums[i] += sums[part * part_stride + i];
}

/* dx = invstd · (w · dy - mean(w · dy) - (x - mean) · invstd² · mean(w · dy · (x - mean))) */
INLINE void set_backward_as(const struct norm_job *job, const struct groups *g, int64_t group,
                            bool has_weight, const double *sum_dy, const double *sum_dy_xmu,
                            double share)
{
    const real *weight = input_of(job, CHANNELS_WEIGHT);
    real *restrict centers = job->affine.center + g->index * group;
    real *restrict scales = job->affine.scale + g->index * group;
    real *restrict offsets = job->affine.offset + g->index * group;
    real *restrict dy_scales = job->affine.dy_scale + g->index * group;
    int64_t first = g->first * group;
    for (int64_t i = 0, count = g->count; i < count; i++) {
        double weighted_dy = 0;
        double weighted_dy_xmu = 0;
        for (int64_t c = i * group; c < (i + 1) * group; c++) {
            weighted_dy += has_weight ? weight[first + c] * sum_dy[c] : sum_dy[c];
            weighted_dy_xmu += has_weight ? weight[first + c] * sum_dy_xmu[c] : sum_dy_xmu[c];
        }
        double invstd = g->invstd[i];
        for (int64_t c = i * group; c < (i + 1) * group; c++) {
            centers[c] = (real)g->mean[i];
            scales[c] = (real)(-invstd * invstd * invstd * weighted_dy_xmu * share);
            offsets[c] = (real)(-invstd * weighted_dy * share);
            dy_scales[c] = (real)(has_weight ? invstd * weight[first + c] : invstd);
        }
    }
}

static void set_backward(const struct norm_job *job, const struct groups *g, const double *sum_dy,
                         const double *sum_dy_xmu, double elements)
{
    bool has_weight = input_of(job, CHANNELS_WEIGHT);
    if (job->shape.group == 1 && has_weight)
        set_backward_as(job, g, 1, true, sum_dy, sum_dy_xmu, 1 / elements);
    else
        set_backward_as(job, g, job->shape.group, has_weight, sum_dy, sum_dy_xmu, 1 / elements);
}

static void settle_backward(const struct norm_job *job, const struct groups *g)
{
    int64_t group = job->shape.group;
    double *sum_dy = job->first + g->index * group;
    double *sum_dy_xmu = job->second + g->index * group;
    add_parts(job, sum_dy, g->count * group);
    add_parts(job, sum_dy_xmu, g->count * group);
    if (output_of(job, CHANNELS_RESULT))
        set_backward(job, g, sum_dy, sum_dy_xmu, elements_in_group(&job->shape));

    /* Only batch norm asks for this sum. In its place stays the batch's share of the weight's
     * gradient. */
    store_if_wanted(output_of(job, CHANNELS_SUM_DY_XMU), g->first, sum_dy_xmu, g->count);
    for (int64_t c = 0; c < group; c++)
        for (int64_t i = 0; i < g->count; i++)
            sum_dy_xmu[i * group + c] *= g->invstd[i];
}

static void settle_from_sums(const struct norm_job *job, const struct groups *g)
{
    double sum_dy[PIECE];
    double sum_dy_xmu[PIECE];
    load_or_fill(sum_dy, input_of(job, CHANNELS_SUM_DY_IN), g->first, g->count, 0);
    load_or_fill(sum_dy_xmu, input_of(job, CHANNELS_SUM_DY_XMU_IN), g->first, g->count, 0);
    set_backward(job, g, sum_dy, sum_dy_xmu, total_count(job));
}

void write_gradient_sums(const struct norm_job *job, int64_t first_channel, int64_t channels)
{
    double *sum_dy = job->first + first_channel;
    double *weight = job->second + first_channel;
    for (int64_t batch = 1; batch < job->shape.batches; batch++) {
        for (int64_t c = 0; c < channels; c++) {
            sum_dy[c] += sum_dy[batch * job->shape.channels + c];
            weight[c] += weight[batch * job->shape.channels + c];
        }
    }
    store_if_wanted(output_of(job, CHANNELS_GRAD_WEIGHT), first_channel, weight, channels);
    store_if_wanted(output_of(job, CHANNELS_GRAD_BIAS), first_channel, sum_dy, channels);
    store_if_wanted(output_of(job, CHANNELS_SUM_DY), first_channel, sum_dy, channels);
}

static void drop_nan_payloads(const struct norm_job *job, const struct groups *g)
{
    const struct affine *affine = &job->affine;
    real *coefficients[] = {affine->center, affine->scale, affine->offset, affine->dy_scale};
    int64_t count = g->count * job->shape.group;
    for (int k = 0; k < (input_of(job, CHANNELS_DY) ? 4 : 3); k++) {
        real *values = coefficients[k] + g->index * job->shape.group;
        for (int64_t i = 0; i < count; i++)
            values[i] = isnan(values[i]) ? NAN : values[i];
    }
}

void settle(const struct norm_job *job, int64_t batch, int64_t first_group, int64_t groups)
{
    for (int64_t first = first_group; first < first_group + groups; first += PIECE) {
        struct groups g;
        select_groups(&g, job, batch, first, first_group + groups);
        if (job->op == CHANNELS_NORMALIZE) {
            merge_moments(job, &g);
            invert_variances(job, &g);
            update_running(job, &g, elements_in_group(&job->shape));
        } else {
            load_statistics(job, &g);
        }

        if (job->op == CHANNELS_BACKWARD) {
            settle_backward(job, &g);
        } else if (job->op == CHANNELS_BACKWARD_FROM_SUMS) {
            settle_from_sums(job, &g);
        } else {
            store_statistics(job, &g);
            if (output_of(job, CHANNELS_RESULT))
                set_forward(job, &g);
        }
        if (job->attributes.dtype == BF16 && output_of(job, CHANNELS_RESULT))
            drop_nan_payloads(job, &g);
    }
}

/* ---- The statistics of several devices ---- */

static void gather_sums(const struct norm_job *job, struct groups *g, double total)
{
    const real *sums = input_of(job, CHANNELS_MEAN);
    const real *squares = input_of(job, CHANNELS_SPREAD);
    for (int64_t device = 0; device < job->shape.outer; device++) {
        for (int64_t i = 0, at = device * job->shape.channels + g->first; i < g->count; i++) {
            g->mean[i] += sums[at + i];
            g->variance[i] += squares[at + i];
        }
    }
    for (int64_t i = 0; i < g->count; i++) {
        g->mean[i] /= total;
        double variance = g->variance[i] / total - g->mean[i] * g->mean[i];
        g->variance[i] = variance < 0 ? 0 : variance; /* the sums were rounded */
    }
}

/* A device that had no samples is passed over, whatever its statistics hold. */
static void gather_moments(const struct norm_job *job, struct groups *g, double total)
{
    const real *means = input_of(job, CHANNELS_MEAN) + g->first;
    const real *invstds = input_of(job, CHANNELS_SPREAD) + g->first;
    int64_t channels = job->shape.channels;
    for (int64_t device = 0; device < job->shape.outer; device++) {
        double share = count_of(job, device) / total;
        for (int64_t i = 0; share != 0 && i < g->count; i++)
            g->mean[i] += share * means[device * channels + i];
    }
    for (int64_t device = 0; device < job->shape.outer; device++) {
        double share = count_of(job, device) / total;
        for (int64_t i = 0; share != 0 && i < g->count; i++) {
            double deviation = 1 / (double)invstds[device * channels + i];
            double distance = means[device * channels + i] - g->mean[i];
            g->variance[i] +=
                share * (deviation * deviation - job->attributes.epsilon + distance * distance);
        }
    }
}

void gather_statistics(const struct norm_job *job)
{
    double total = total_count(job);
    for (int64_t first = 0; first < job->shape.channels; first += PIECE) {
        struct groups g = {0};
        select_groups(&g, job, 0, first, job->shape.channels);
        (job->op == CHANNELS_GATHER_SUMS ? gather_sums : gather_moments)(job, &g, total);
        invert_variances(job, &g);
        update_running(job, &g, total);
        store_statistics(job, &g);
    }
}
