/* The histogram engine. Each part of the input has bins of its own, so no thread waits for
 * another, and weights are added in an order that the plan has fixed. */
#include <stdatomic.h>

#include "acl/error_codes/rt_error_codes.h"
#include "kernels/convert.h"
#include "kernels/engines.h"
#include "runtime/pool.h"
#include "steps/histogram.h"

engine_function histogram_engine PER_ISA(histogram_engine);

enum { BATCH = 1024 };

struct histogram_job {
    const struct bound_step *bound;
    int64_t count, parts, bins;
    enum dtype dtype; /* in which a bin is found: F32 or F64 */
    double low, high;
    _Atomic int64_t first_fault;
};

static void read_input(void *to, enum dtype dtype, const struct bound_step *bound, int input,
                       int64_t start, int64_t count)
{
    enum dtype own = bound->step->in[input]->dtype;
    convert(to, dtype, bound->in[input] + start * dtype_size(own), own, count, false);
}

/* ---- Indices ---- */

static void note_fault(struct histogram_job *job, int64_t position)
{
    int64_t known = job->first_fault;
    while (position < known && !atomic_compare_exchange_weak(&job->first_fault, &known, position))
        continue;
}

static void count_indices(struct histogram_job *job, void *bins, int64_t start, int64_t count)
{
    uint64_t indices[BATCH];
    double weights[BATCH];
    bool weighted = job->bound->step->in[1];
    read_input(indices, I64, job->bound, 0, start, count);
    if (weighted)
        read_input(weights, F64, job->bound, 1, start, count);

    uint64_t limit = (uint64_t)job->bins;
    for (int64_t i = 0; i < count; i++) {
        if (indices[i] >= limit) {
            note_fault(job, start + i);
            return;
        }
        if (weighted)
            ((double *)bins)[indices[i]] += weights[i];
        else
            ((int64_t *)bins)[indices[i]]++;
    }
}

static void report_index(const struct histogram_job *job)
{
    int64_t index;
    read_input(&index, I64, job->bound, 0, job->first_fault, 1);
    fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "%s[%ld] is %ld, but must be at least 0 and below %ld, the number of bins",
              job->bound->step->in[0]->name, (int64_t)job->first_fault, index, job->bins);
}

/* ---- A range ---- */

/* Values on an edge land where PyTorch's do only if each operation rounds as there. */
INLINE double rounded(enum dtype dtype, double value)
{
    return dtype == F32 ? (float)value : value;
}

INLINE void find_bins(enum dtype dtype, const struct histogram_job *job, int32_t *found,
                      const double *values, int64_t count)
{
    double low = job->low;
    double high = job->high;
    double bins = (double)job->bins;
    /* A range too wide for the dtype is scaled down, which changes no quotient. */
    double scale = isfinite(rounded(dtype, (high - low) * bins)) ? 1 : 0x1p-34;
    double width = rounded(dtype, high * scale - low * scale);
    for (int64_t i = 0; i < count; i++) {
        double offset = rounded(dtype, values[i] * scale - low * scale);
        double place = rounded(dtype, rounded(dtype, offset * bins) / width);
        place = place < bins - 1 ? place : bins - 1;
        found[i] = (int32_t)(((values[i] >= low) & (values[i] <= high)) ? place : bins);
    }
}

static void count_in_range(const struct histogram_job *job, int64_t *bins, int64_t start,
                           int64_t count)
{
    double values[BATCH];
    int32_t found[BATCH];
    read_input(values, F64, job->bound, 0, start, count);
    if (job->dtype == F32)
        find_bins(F32, job, found, values, count);
    else
        find_bins(F64, job, found, values, count);
    for (int64_t i = 0; i < count; i++)
        bins[found[i]]++;
}

static bool read_range(struct histogram_job *job)
{
    const view *in = job->bound->step->in[0];
    read_input(&job->low, F64, job->bound, 1, 0, 1);
    read_input(&job->high, F64, job->bound, 2, 0, 1);
    if (!isfinite(job->low) || !isfinite(job->high)) {
        fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s ranges from %g to %g, but the range of the bins must be finite", in->name,
                  job->low, job->high);
        return false;
    }
    double margin = job->low == job->high ? 1 : 0;
    job->low -= margin;
    job->high += margin;

    bool fits_f32 = isfinite((float)job->low) && isfinite((float)job->high);
    job->dtype = dtype_in(in->dtype, FLOATS) && fits_f32 ? F32 : F64;
    job->low = rounded(job->dtype, job->low);
    job->high = rounded(job->dtype, job->high);
    return true;
}

/* ---- The engine ---- */

static void count_part(void *context, int64_t part)
{
    struct histogram_job *job = context;
    int64_t *bins = (int64_t *)job->bound->out[0] + part * job->bound->step->out[0]->strides[0];
    memset(bins, 0, (size_t)(job->bins + 1) * sizeof *bins);
    int64_t length = ceil_div(job->count, job->parts);
    int64_t end = min_i64((part + 1) * length, job->count);
    for (int64_t at = part * length; at < end; at += BATCH) {
        if (job->bound->step->op == HISTOGRAM_OF_INDICES)
            count_indices(job, bins, at, min_i64(BATCH, end - at));
        else
            count_in_range(job, bins, at, min_i64(BATCH, end - at));
    }
}

void histogram_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    struct histogram_job job = {.bound = bound,
                                .count = view_count(step->in[0]),
                                .parts = step->out[0]->shape[0],
                                .bins = step->out[0]->shape[1] - 1,
                                .first_fault = INT64_MAX};
    if (step->op == HISTOGRAM_OF_RANGE && !read_range(&job))
        return;
    parallel_for(job.parts, count_part, &job);
    if (job.first_fault != INT64_MAX)
        report_index(&job);
}
