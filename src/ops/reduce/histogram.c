#include "ops/reduce/histogram.h"

#include <math.h>

#include "plan/reduce.h"
#include "steps/histogram.h"

/* A part of the input is worth bins of its own if it is long, also against their number. */
enum { LEAST_PART = 32 * KIB, LEAST_PART_PER_BIN = 4, MOST_PARTS = 64 };
/* Between the bins of two parts, so that their threads share no cache line. */
enum { GAP = 2 * CACHE_LINE / sizeof(int64_t) };

/* Gives the step its output, and adds up the parts. */
static void plan_histogram(struct plan *p, struct step *step, enum dtype dtype, const view *out)
{
    if (!plan_ok(p))
        return;
    int64_t bins = out->shape[0];
    int64_t count = view_count(step->in[0]);
    int64_t parts = min_i64(count / LEAST_PART, count / LEAST_PART_PER_BIN / (bins + 1));
    parts = min_i64(max_i64(parts, 1), MOST_PARTS);
    const view *rows = plan_temp(p, dtype, (int64_t[]){parts, bins + 1 + GAP}, 2);
    step->out[0] = plan_slice(p, rows, 1, 0, bins + 1, 1);
    plan_step(p, step, 0);
    plan_reduce(p, REDUCE_SUM, out, plan_slice(p, rows, 1, 0, bins, 1), one_dim(0));
}

void plan_bincount(struct plan *p, const view *self, const view *weights, int64_t min_length,
                   const view *out)
{
    expect_dtype_in(p, self, SIGNED_INTS | SET(U8));
    expect_rank(p, self, 1, 1);
    expect_dtype_in(p, weights, REALS);
    expect_same_shape(p, weights, self);
    expect_range(p, "minLength", min_length, 0, INT64_MAX);
    expect_dtype_in(p, out, weights ? ALL_FLOATS : REAL_NUMBERS);
    if (expect_rank(p, out, 1, 1) && out->shape[0] < min_length)
        plan_refuse(p, "out is %s, but minLength is %ld", shape_text(out).chars, min_length);

    struct step step = {ENGINE_HISTOGRAM, HISTOGRAM_OF_INDICES,
                        .in = {plan_dense(p, self), plan_dense(p, weights)}};
    plan_histogram(p, &step, weights ? F64 : I64, out);
}

void plan_histc(struct plan *p, const view *self, int64_t bins, const view *min, const view *max,
                const view *out)
{
    expect_dtype_in(p, self, ORDERED & ~SET(BOOL));
    expect_range(p, "bins", bins, 1, INT32_MAX);
    expect_dtype_in(p, min, REALS);
    expect_dtype_in(p, max, REALS);
    expect_dtype_in(p, out, REAL_NUMBERS);
    expect_shape(p, out, &bins, 1);
    double low = scalar_real(min);
    double high = scalar_real(max);
    if (!(isfinite(low) && isfinite(high) && low <= high))
        plan_refuse(p, "min is %g and max is %g, but they must be finite and in order", low, high);

    self = plan_dense(p, self);
    if (low == high && view_count(self) > 0) {
        min = plan_temp(p, F64, NULL, 0);
        max = plan_temp(p, F64, NULL, 0);
        plan_reduction(p, &(struct reduction){REDUCE_MIN_MAX, self, all_dims(self), self->dtype,
                                              .out = min, .second_out = max});
    }
    struct step step = {ENGINE_HISTOGRAM, HISTOGRAM_OF_RANGE, .in = {self, min, max}};
    plan_histogram(p, &step, I64, out);
}
