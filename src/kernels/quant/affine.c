/* Steps with given scales and offsets. The elements are walked as one row, whatever the shape, with
 * the parameters spread out beside them. */
#include <stdalign.h>

#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/quant/kernels.h"
#include "runtime/pool.h"

enum { PIECE = 2048 }; /* three arrays of these fit the first-level cache */

struct job {
    const struct bound_step *bound;
    const struct affine_attributes *attributes;
    int64_t period; /* after which the parameters repeat */
    int64_t piece;
    int64_t chunk;
};

struct piece {
    alignas(CACHE_LINE) float values[PIECE];
    float scales[PIECE];
    float offsets[PIECE];
    int64_t first, count;
};

static void fill(float *to, float value, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = value;
}

static void spread(float *to, const struct job *job, int input, int64_t first, int64_t count)
{
    const char *from = job->bound->in[input];
    int64_t channels = from ? view_count(job->bound->step->in[input]) : 1;
    int64_t run = channels == 1 ? INT64_MAX : job->attributes->run;
    int64_t channel = first / run % channels;
    int64_t left_in_run = run - first % run;
    for (int64_t done = 0, length; done < count; done += length) {
        if (run == 1) {
            length = min_i64(channels - channel, count - done);
            memcpy(to + done, from + channel * 4, (size_t)length * sizeof *to);
            channel = 0;
            continue;
        }
        float value = -0.0F;
        if (from)
            memcpy(&value, from + channel * 4, sizeof value);
        length = min_i64(left_in_run, count - done);
        fill(to + done, value, length);
        channel = channel + 1 < channels ? channel + 1 : 0;
        left_in_run = run;
    }
    pad_piece(to, count);
}

static void spread_parameters(const struct job *job, struct piece *p)
{
    spread(p->scales, job, 1, p->first, p->count);
    spread(p->offsets, job, 2, p->first, p->count);
    for (int64_t i = 0; job->attributes->scale_twice && i < quant_padded(p->count); i++)
        p->scales[i] *= p->scales[i];
}

static void store_int32(char *to, const float *values, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        float held = values[i] > -0x1p31F ? values[i] : isnan(values[i]) ? 0 : -0x1p31F;
        int32_t whole = held < 0x1p31F ? (int32_t)held : INT32_MAX;
        memcpy(to + i * 4, &whole, sizeof whole);
    }
}

/* The input itself, if it needs neither widening nor padding. */
static const float *values_to_read(const struct job *job, struct piece *p)
{
    enum dtype dtype = job->bound->step->in[0]->dtype;
    if (dtype == F32 && p->count % QUANT_PADDING == 0)
        return (const float *)job->bound->in[0] + p->first;
    load_piece(p->values, dtype, job->bound->in[0], p->first, p->count);
    return p->values;
}

static void quantise(const struct job *job, struct piece *p)
{
    const struct affine_attributes *a = job->attributes;
    bool divides = job->bound->step->op == QUANT_DIVIDE;
    const float *values = values_to_read(job, p);
    struct codes codes = codes_at(a->format, job->bound->out[0], p->first);
    if (a->rounding == QUANT_TO_EVEN && a->format != I32) {
        if (divides)
            encode_quotients(codes, values, p->count, p->scales, p->offsets);
        else
            encode_products(codes, values, p->count, p->scales, p->offsets);
        return;
    }

    for (int64_t i = 0; i < p->count; i += VL) {
        vf32 value = vload(F32, values, i);
        vf32 scale = vload(F32, p->scales, i);
        value = (divides ? value / scale : value * scale) + vload(F32, p->offsets, i);
        vstore(F32, p->values, i, a->format == I32 ? vrint(value) : value);
    }
    if (a->format == I32) {
        store_int32(codes.to, p->values, p->count);
    } else {
        round_to_format(a->format, a->rounding, p->values, p->count);
        encode_scaled(codes, p->values, p->count, 1, -0.0F);
    }
}

/* The piece's values from `begin` on. */
static void store_floats(const struct job *job, const struct piece *p, int64_t begin)
{
    enum dtype dtype = job->bound->step->out[0]->dtype;
    convert(job->bound->out[0] + (p->first + begin) * dtype_size(dtype), dtype, p->values + begin,
            F32, p->count - begin, false);
}

/* A code plus 128, as the last bits of 2^23, is a float already. */
INLINE vf32 dequantised_int8(const char *codes, const struct piece *p, int64_t i)
{
    vf32 code = (vf32)((vi32)vextend_bytes(codes + i, 4) ^ 0x4b000080) - (0x1p23F + 128);
    return (code + vload(F32, p->offsets, i)) * vload(F32, p->scales, i);
}

INLINE void dequantise_int8_as(enum dtype dtype, const struct job *job, const struct piece *p,
                               int64_t count)
{
    const char *codes = job->bound->in[0] + p->first;
    char *to = job->bound->out[0] + p->first * dtype_size(dtype);
    for (int64_t i = 0; i < count; i += BLOCK_LANES) {
        struct block y = {dequantised_int8(codes, p, i), dequantised_int8(codes, p, i + VL)};
        store_block(dtype, to, i, dtype == BF16 ? unzip_block(y) : y, false);
    }
}

/* Takes the whole blocks straight to the output, and returns how many elements those are. */
static int64_t dequantise_int8(const struct job *job, const struct piece *p)
{
    int64_t whole = p->count & -BLOCK_LANES;
    switch (job->bound->step->out[0]->dtype) {
    case F32: dequantise_int8_as(F32, job, p, whole); return whole;
    case F16: dequantise_int8_as(F16, job, p, whole); return whole;
    case BF16: dequantise_int8_as(BF16, job, p, whole); return whole;
    default: return 0;
    }
}

static void dequantise(const struct job *job, struct piece *p)
{
    enum dtype format = job->attributes->format;
    int64_t done = format == I8 ? dequantise_int8(job, p) : 0;
    if (done == p->count)
        return;
    const char *codes = job->bound->in[0] + (p->first + done) * dtype_bits(format) / 8;
    decode(p->values + done, format, codes, p->count - done);
    for (int64_t i = done; i < p->count; i++)
        p->values[i] = (p->values[i] + p->offsets[i]) * p->scales[i];
    store_floats(job, p, done);
}

/* PyTorch multiplies by the reciprocal, which decides ties, and takes NaN to the lowest code. */
static void fake_quantise(const struct job *job, struct piece *p)
{
    vf32 lowest = splat(job->attributes->lowest);
    vf32 highest = splat(job->attributes->highest);
    const float *values = values_to_read(job, p);
    bool mask[PIECE];
    for (int64_t i = 0; i < p->count; i += 2 * VL) {
        vi32 inside[2];
        UNROLL
        for (int half = 0; half < 2; half++) {
            int64_t at = i + half * VL;
            vf32 scale = vload(F32, p->scales, at);
            vf32 zero = vload(F32, p->offsets, at);
            vf32 code = vrint(vload(F32, values, at) * (1 / scale)) + zero;
            vf32 held = vmin(vmax(code, lowest), highest);
            inside[half] = held == code;
            vstore(F32, p->values, at, (held - zero) * scale);
        }
        vstore_truths(mask + i, (vi8)inside[0], (vi8)inside[1], sizeof(float));
    }
    store_floats(job, p, 0);
    memcpy(job->bound->out[1] + p->first, mask, (size_t)p->count);
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct job *job = context;
    const struct step *step = job->bound->step;
    int64_t begin = chunk * job->chunk;
    int64_t end = min_i64(begin + job->chunk, job->attributes->elements);
    struct piece p;
    for (p.first = begin; p.first < end; p.first += job->piece) {
        p.count = min_i64(job->piece, end - p.first);
        if (p.first == begin || job->piece % job->period != 0)
            spread_parameters(job, &p);
        if (step->op == QUANT_DEQUANTISE)
            dequantise(job, &p);
        else if (step->op == QUANT_FAKE)
            fake_quantise(job, &p);
        else
            quantise(job, &p);
    }
}

void quant_affine(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    struct job job = {.bound = bound, .attributes = step->attributes};
    int64_t channels = max_i64(view_count(step->in[1]), step->in[2] ? view_count(step->in[2]) : 1);
    job.period = channels == 1 ? 1 : channels * job.attributes->run;
    /* Pieces of whole periods share their parameters. A period that is not 1 holds whole rows, so
     * no piece starts in the middle of a byte. */
    job.piece = job.period <= PIECE ? PIECE - PIECE % job.period : PIECE;
    job.chunk = QUANT_CHUNK / PIECE * job.piece;
    parallel_for(ceil_div(job.attributes->elements, job.chunk), run_chunk, &job);
}
