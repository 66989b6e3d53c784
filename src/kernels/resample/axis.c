/* Lanes: f32 f64 */
/* Weighted sums of neighbours along the middle dimension of [outer, length, inner]. */
#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/resample/kernels.h"
#include "runtime/pool.h"

engine_function resample_axis PER_LANE(resample_axis);

enum { CHUNK_ELEMENTS = 32 * KIB, STRIP = 1024, ROWS_AT_ONCE = 4 };

struct axis_job {
    const real *in;
    char *out;
    enum dtype out_dtype;
    int64_t outer, in_length, out_length, inner;
    const struct window *windows;
    const real *weights;
    int64_t strips, tasks, tasks_per_chunk;
};

/* Where results go first: their own place if they need no conversion, else the buffer. */
static real *landing(const struct axis_job *job, int64_t index, real *buffer)
{
    return job->out_dtype == REAL_DTYPE ? (real *)job->out + index : buffer;
}

static void deliver(const struct axis_job *job, int64_t index, const real *results, int64_t count)
{
    if (job->out_dtype != REAL_DTYPE)
        convert(job->out + index * dtype_size(job->out_dtype), job->out_dtype, results, REAL_DTYPE,
                count, false);
}

/* ---- With inner elements: a task is a strip of those, for one window ---- */

INLINE void sum_block(real *to, const real *from, int64_t stride, const real *weights, int64_t taps,
                      int count)
{
    /* -0 is the sum of nothing that keeps the sign of a zero. */
    struct block sum = block_of(taps > 0 ? -(real)0 : 0);
    for (int64_t tap = 0; tap < taps; tap++) {
        struct block x = load_some(REAL_DTYPE, (const char *)from, tap * stride, count);
        sum = block_fma(x, block_of(weights[tap]), sum);
    }
    __builtin_prefetch((char *)to + PREFETCH_BYTES, 1);
    store_some(REAL_DTYPE, (char *)to, 0, count, sum, false);
}

INLINE void sum_strip(real *restrict to, const real *from, int64_t stride,
                      const real *restrict weights, int64_t taps, int64_t count)
{
    int64_t whole = count & -BLOCK_LANES;
    for (int64_t i = 0; i < whole; i += BLOCK_LANES)
        sum_block(to + i, from + i, stride, weights, taps, BLOCK_LANES);
    if (whole < count)
        sum_block(to + whole, from + whole, stride, weights, taps, (int)(count - whole));
}

static void sum_across(void *context, int64_t chunk)
{
    const struct axis_job own = *(const struct axis_job *)context; /* which no store can alias */
    const struct axis_job *job = &own;
    real *buffer = chunk_scratch();
    int64_t task = chunk * job->tasks_per_chunk;
    int64_t strip = task % job->strips;
    int64_t position = task / job->strips % job->out_length;
    int64_t slab = task / job->strips / job->out_length;
    for (int64_t end = min_i64(task + job->tasks_per_chunk, job->tasks); task < end; task++) {
        struct window window = job->windows[position];
        const real *weights = job->weights + window.weights;
        const real *from =
            job->in + (slab * job->in_length + window.first) * job->inner + strip * STRIP;
        int64_t index = (slab * job->out_length + position) * job->inner + strip * STRIP;
        int64_t count = min_i64(STRIP, job->inner - strip * STRIP);
        real *to = landing(job, index, buffer);
        if (window.count == 1)
            sum_strip(to, from, job->inner, weights, 1, count);
        else if (window.count == 2)
            sum_strip(to, from, job->inner, weights, 2, count);
        else
            sum_strip(to, from, job->inner, weights, window.count, count);
        deliver(job, index, to, count);

        strip = strip + 1 < job->strips ? strip + 1 : 0;
        position += strip == 0;
        slab += position == job->out_length;
        position = position == job->out_length ? 0 : position;
    }
}

/* ---- Without: a task is a strip of windows, for a few rows that share their reading ---- */

static void sum_rows(const struct axis_job *job, int64_t first_row, int64_t begin, int64_t count)
{
    const real *from[ROWS_AT_ONCE];
    real *to[ROWS_AT_ONCE];
    int64_t rows = min_i64(ROWS_AT_ONCE, job->outer - first_row);
    for (int i = 0; i < ROWS_AT_ONCE; i++) {
        int64_t row = first_row + min_i64(i, rows - 1); /* a missing row repeats the last */
        from[i] = job->in + row * job->in_length;
        to[i] = landing(job, row * job->out_length + begin, (real *)chunk_scratch() + i * STRIP);
    }

    for (int64_t at = 0; at < count; at++) {
        struct window window = job->windows[begin + at];
        const real *weights = job->weights + window.weights;
        real sums[ROWS_AT_ONCE] = {0};
        if (window.count > 0) {
            UNROLL
            for (int i = 0; i < ROWS_AT_ONCE; i++)
                sums[i] = weights[0] * from[i][window.first];
        }
        for (int64_t tap = 1; tap < window.count; tap++) {
            UNROLL
            for (int i = 0; i < ROWS_AT_ONCE; i++)
                sums[i] += weights[tap] * from[i][window.first + tap];
        }
        UNROLL
        for (int i = 0; i < ROWS_AT_ONCE; i++)
            to[i][at] = sums[i];
    }
    for (int i = 0; i < rows; i++)
        deliver(job, (first_row + i) * job->out_length + begin, to[i], count);
}

static void sum_along(void *context, int64_t chunk)
{
    const struct axis_job *job = context;
    int64_t end = min_i64((chunk + 1) * job->tasks_per_chunk, job->tasks);
    for (int64_t task = chunk * job->tasks_per_chunk; task < end; task++) {
        int64_t begin = task % job->strips * STRIP;
        sum_rows(job, task / job->strips * ROWS_AT_ONCE, begin,
                 min_i64(STRIP, job->out_length - begin));
    }
}

void resample_axis(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const int64_t *shape = step->out[0]->shape;
    struct window *windows = (struct window *)bound->out[1];
    real *weights = (real *)(windows + shape[1]);
    fill_windows(step->attributes, windows, weights, REAL_DTYPE);

    struct axis_job job = {.in = (const real *)bound->in[0],
                           .out = bound->out[0],
                           .out_dtype = step->out[0]->dtype,
                           .outer = shape[0],
                           .in_length = step->in[0]->shape[1],
                           .out_length = shape[1],
                           .inner = shape[2],
                           .windows = windows,
                           .weights = weights};
    bool along = job.inner == 1;
    job.strips = ceil_div(along ? job.out_length : job.inner, STRIP);
    job.tasks =
        job.strips * (along ? ceil_div(job.outer, ROWS_AT_ONCE) : job.outer * job.out_length);
    int64_t elements = max_i64(view_count(step->in[0]), view_count(step->out[0]));
    job.tasks_per_chunk = ceil_div(CHUNK_ELEMENTS, ceil_div(elements, job.tasks));
    parallel_for(ceil_div(job.tasks, job.tasks_per_chunk), along ? sum_along : sum_across, &job);
}
