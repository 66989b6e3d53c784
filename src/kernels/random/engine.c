/* The random engine: draws a batch of words at a time, and turns them into values. The draws here
 * are exact, and so the same on every ISA. */
#include "kernels/engines.h"
#include "kernels/number.h"
#include "kernels/random/job.h"
#include "kernels/vec/bits.h"
#include "runtime/pool.h"

engine_function random_engine PER_ISA(random_engine);
batch_function draw_normal_f32 PER_ISA(draw_normal_f32);
batch_function draw_normal_f64 PER_ISA(draw_normal_f64);
batch_function draw_exponential_f32 PER_ISA(draw_exponential_f32);
batch_function draw_exponential_f64 PER_ISA(draw_exponential_f64);
choice_function draw_choices_f32 PER_ISA(draw_choices_f32);
choice_function draw_choices_f64 PER_ISA(draw_choices_f64);
engine_function apply_mask_f32 PER_ISA(apply_mask_f32);
engine_function apply_mask_f64 PER_ISA(apply_mask_f64);

enum { BATCH = RANDOM_BATCH, CHUNK = 16 * BATCH }; /* in elements */

/* ---- Reals ---- */

/* The largest number of the dtype below one that it holds. */
static double predecessor(enum dtype dtype, double value)
{
    if (dtype == F64)
        return nextafter(value, -INFINITY);
    if (dtype == F32)
        return nextafterf((float)value, -INFINITY);
    float start = value == 0 ? -0.0F : (float)value;
    int step = value > 0 ? -1 : 1;
    if (dtype == F16)
        return f16_to_float((uint16_t)(float_to_f16(start) + step));
    return bf16_to_float((uint16_t)(float_to_bf16(start) + step));
}

static double largest_uniform(const struct random_job *job)
{
    double below = predecessor(job->dtype, round_float(job->dtype, job->attributes.high));
    return fmax(below, round_float(job->dtype, job->attributes.low));
}

/* In fp64 and without FMA. */
static void draw_uniform(const struct random_job *job, int64_t first, int count)
{
    uint32_t words[2 * BATCH];
    double values[BATCH];
    double low = job->attributes.low;
    double span = job->attributes.high - low;
    if (job->dtype == F64) {
        draw_words(words, job->sequence, 2 * first, 2 * BATCH);
        for (int i = 0; i < BATCH; i++)
            values[i] = low + span * long_fraction(words, i);
    } else {
        draw_words(words, job->sequence, first, BATCH);
        for (int i = 0; i < BATCH; i++)
            values[i] = low + span * short_fraction(words, i);
    }
    double largest = largest_uniform(job);
    for (int i = 0; i < BATCH; i++)
        values[i] = values[i] > largest ? largest : values[i];
    convert(output_at(job, first), job->dtype, values, F64, count, false);
}

static void draw_bernoulli(const struct random_job *job, int64_t first, int count)
{
    uint32_t words[BATCH];
    float values[BATCH];
    draw_words(words, job->sequence, first, BATCH);
    if (job->source) {
        const float *probabilities = (const float *)job->source + first;
        for (int i = 0; i < count; i++)
            values[i] = short_fraction(words, i) < probabilities[i] ? 1 : 0;
    } else {
        float probability = (float)job->attributes.probability;
        for (int i = 0; i < BATCH; i++)
            values[i] = short_fraction(words, i) < probability ? 1 : 0;
    }
    convert(output_at(job, first), job->dtype, values, F32, count, false);
}

/* ---- Integers ---- */

INLINE uint64_t draw_below(uint64_t range, const uint32_t *words, int pair)
{
    return (uint64_t)((__uint128_t)word_pair(words, pair) * range >> 64);
}

static void draw_integers(const struct random_job *job, int64_t first, int count)
{
    uint32_t words[2 * BATCH];
    uint64_t values[BATCH];
    draw_words(words, job->sequence, 2 * first, 2 * BATCH);
    for (int i = 0; i < BATCH; i++)
        values[i] = (uint64_t)job->attributes.least + draw_below(job->attributes.range, words, i);
    convert(output_at(job, first), job->dtype, values, I64, count, false);
}

/* Fisher and Yates's shuffle, from the inside out. A batch's partners are fetched together. */
static void draw_permutation(const struct random_job *job)
{
    int64_t *items = (int64_t *)job->out;
    for (int64_t first = 0; first < job->count; first += BATCH) {
        uint32_t words[2 * BATCH];
        int64_t *partners[BATCH];
        int count = (int)min_i64(BATCH, job->count - first);
        draw_words(words, job->sequence, 2 * first, 2 * BATCH);
        for (int i = 0; i < count; i++) {
            partners[i] = items + draw_below((uint64_t)(first + i + 1), words, i);
            __builtin_prefetch(partners[i], 1);
        }
        for (int i = 0; i < count; i++) {
            items[first + i] = first + i;
            items[first + i] = *partners[i];
            *partners[i] = first + i;
        }
    }
}

/* ---- Dropout masks, whose elements here are bytes ---- */

static void draw_mask(const struct random_job *job, int64_t first, int count)
{
    enum { WORDS_PER_BYTE = 4 };
    uint32_t words[WORDS_PER_BYTE * BATCH];
    uint8_t bytes[BATCH];
    int drawn = (int)round_up((size_t)count * WORDS_PER_BYTE, PHILOX_UNIT);
    draw_words(words, job->sequence, WORDS_PER_BYTE * first, drawn);

    /* Only a probability of 1 drops everything. */
    uint16_t least = (uint16_t)fmin(rint(job->attributes.probability * 0x1p16), UINT16_MAX);
    int8_t keeps_any = job->attributes.probability < 1 ? -1 : 0;
    for (int i = 0; i < drawn; i += 2 * VL) {
        vi8 kept = vhalve_masks((vi8)((vu16)vload_bytes(words + i) >= least),
                                (vi8)((vu16)vload_bytes(words + i + VL) >= least));
        vstore_mask_bits(bytes + i / WORDS_PER_BYTE, kept & keeps_any);
    }
    memcpy(output_at(job, first), bytes, (size_t)count);
}

/* ---- Steps ---- */

static void run_chunk(void *context, int64_t chunk)
{
    const struct random_job *job = context;
    int64_t end = min_i64((chunk + 1) * CHUNK, job->count);
    for (int64_t first = chunk * CHUNK; first < end; first += BATCH)
        job->draw(job, first, (int)min_i64(BATCH, end - first));
}

static batch_function *batch_function_of(enum random_op op, bool wide)
{
    switch (op) {
    case RANDOM_UNIFORM: return draw_uniform;
    case RANDOM_NORMAL: return wide ? draw_normal_f64 : draw_normal_f32;
    case RANDOM_EXPONENTIAL: return wide ? draw_exponential_f64 : draw_exponential_f32;
    case RANDOM_BERNOULLI: return draw_bernoulli;
    case RANDOM_INTEGERS: return draw_integers;
    default: return draw_mask;
    }
}

static uint64_t state_in(const struct bound_step *bound, int slot)
{
    return bound->in[slot] ? (uint64_t)input_integer(bound, slot) : 0;
}

void random_engine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct random_attributes *attributes = step->attributes;
    const view *out = step->out[0];
    struct random_job job = {
        *attributes,
        {attributes->seed + state_in(bound, RANDOM_SEED),
         attributes->offset + state_in(bound, RANDOM_OFFSET)},
        bound->in[RANDOM_SOURCE],
        bound->out[0],
        dtype_real_part(out->dtype),
        view_count(out) * (dtype_in(out->dtype, COMPLEX) ? 2 : 1),
    };

    if (step->op == RANDOM_APPLY_MASK) {
        (job.dtype == F64 ? apply_mask_f64 : apply_mask_f32)(bound);
    } else if (step->op == RANDOM_CHOICE) {
        bool wide = step->in[RANDOM_SOURCE]->dtype == F64;
        (wide ? draw_choices_f64 : draw_choices_f32)(bound, job.sequence);
    } else if (step->op == RANDOM_PERMUTATION) {
        draw_permutation(&job);
    } else {
        job.draw = batch_function_of(step->op, job.dtype == F64);
        parallel_for(ceil_div(job.count, CHUNK), run_chunk, &job);
    }
}
