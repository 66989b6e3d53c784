/* The distributions that take a logarithm. */
/* Lanes: f32 f64 */
#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/math/log.h"
#include "kernels/math/trig.h"
#include "kernels/random/job.h"

batch_function draw_normal PER_LANE(draw_normal);
batch_function draw_exponential PER_LANE(draw_exponential);

enum { VECTORS = RANDOM_BATCH / REAL_LANES };

union batch {
    real lanes[RANDOM_BATCH];
    vreal vectors[VECTORS];
};

static void draw_fractions(union batch *batch, const struct random_job *job, int64_t first)
{
    enum { WORDS_EACH = sizeof(real) / sizeof(uint32_t) };
    uint32_t words[WORDS_EACH * RANDOM_BATCH];
    draw_words(words, job->sequence, WORDS_EACH * first, WORDS_EACH * RANDOM_BATCH);
    for (int i = 0; i < RANDOM_BATCH; i++)
        batch->lanes[i] = REAL_IS_F64 ? (real)long_fraction(words, i) : short_fraction(words, i);
}

/* For a positive, finite and normal x. */
INLINE vreal plain_log(vreal x) { return log_of_parts(split_normal(x), false); }

/* The sine of 2 pi t, for t in [-1/2, 1/2]. Folding a fraction of a turn is exact. */
INLINE vreal sine_of_turns(vreal t)
{
    vreal folded = vflip_sign(vmin((real)0.5 - vabs(t), vabs(t)), t);
    return sin_reduced(folded * (real)(2 * M_PI), false);
}

void draw_normal(const struct random_job *job, int64_t first, int count)
{
    union batch batch;
    draw_fractions(&batch, job, first);
    vreal mean = vconst(job->attributes.mean);
    vreal deviation = vconst(job->attributes.deviation);
    for (int i = 0; i < VECTORS / 2; i++)
        batch.vectors[i] = vsqrt(-2 * plain_log(1 - batch.vectors[i])) * deviation;
    for (int i = 0; i < VECTORS / 2; i++) {
        vreal radius = batch.vectors[i];
        vreal turns = batch.vectors[i + VECTORS / 2] - (real)0.5;
        vreal cosine = sin_reduced(((real)0.25 - vabs(turns)) * (real)(2 * M_PI), false);
        batch.vectors[i] = vfma(radius, cosine, mean);
        batch.vectors[i + VECTORS / 2] = vfma(radius, sine_of_turns(turns), mean);
    }
    convert(output_at(job, first), job->dtype, &batch, REAL_DTYPE, count, false);
}

/* The logarithm's argument stays below 1, since samplers divide by the result. */
void draw_exponential(const struct random_job *job, int64_t first, int count)
{
    union batch batch;
    draw_fractions(&batch, job, first);
    vreal below_one = vconst(1 - 0.5 / REAL_WHOLE);
    vreal factor = vconst(-1 / job->attributes.rate);
    for (int i = 0; i < VECTORS; i++)
        batch.vectors[i] = plain_log(vmin(1 - batch.vectors[i], below_one)) * factor;
    convert(output_at(job, first), job->dtype, &batch, REAL_DTYPE, count, false);
}
