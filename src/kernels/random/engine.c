/* The random engine: draws a batch of words at a time, and turns them into values. */
#include "kernels/convert.h"
#include "kernels/engines.h"
#include "kernels/random/philox.h"
#include "runtime/pool.h"
#include "steps/random.h"

engine_function random_engine PER_ISA(random_engine);

enum { BATCH = 256, CHUNK = 32 * BATCH }; /* in elements */

struct random_job {
    struct random_attributes attributes;
    char *out;
    enum dtype dtype;
    int64_t count;
};

static void draw_words(uint32_t *words, struct random_attributes from, int64_t first, int count)
{
    uint64_t first_block = (uint64_t)first / PHILOX_WORDS;
    for (int64_t block = 0; block < count / PHILOX_WORDS; block++)
        philox_block(words + block * PHILOX_WORDS, from.seed, first_block + (uint64_t)block,
                     from.offset);
}

/* Values are computed in fp64 and without FMA, so that every ISA gives the same. */
static void draw_uniform(double *values, const struct random_job *job, int64_t first)
{
    uint32_t words[2 * BATCH];
    double low = job->attributes.low;
    double span = job->attributes.high - low;
    if (job->dtype != F64) {
        draw_words(words, job->attributes, first, BATCH);
        for (int i = 0; i < BATCH; i++)
            values[i] = low + span * ((int32_t)(words[i] >> 8) * 0x1p-24);
        return;
    }
    draw_words(words, job->attributes, 2 * first, 2 * BATCH);
    for (int64_t i = 0; i < BATCH; i++) {
        uint64_t bits = (uint64_t)words[2 * i] << 32 | words[2 * i + 1];
        values[i] = low + span * ((double)(int64_t)(bits >> 11) * 0x1p-53);
    }
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct random_job *job = context;
    int64_t end = min_i64((chunk + 1) * CHUNK, job->count);
    for (int64_t first = chunk * CHUNK; first < end; first += BATCH) {
        double values[BATCH];
        draw_uniform(values, job, first);
        convert(job->out + first * dtype_size(job->dtype), job->dtype, values, F64,
                min_i64(BATCH, end - first), false);
    }
}

void random_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    struct random_job job = {*(const struct random_attributes *)step->attributes, bound->out[0],
                             step->out[0]->dtype, view_count(step->out[0])};
    parallel_for(ceil_div(job.count, CHUNK), run_chunk, &job);
}
