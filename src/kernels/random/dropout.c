/* Applying a dropout mask. */
/* Lanes: f32 f64 */
#include "kernels/engines.h"
#include "kernels/math/common.h"
#include "kernels/sweep.h"
#include "steps/dropout_mask.h"
#include "steps/random.h"

engine_function apply_mask PER_LANE(apply_mask);

struct dropout {
    struct sweep sweep;
    char *out;
    const char *in;
    const uint8_t *mask;
    real scale;
};

/* A block begins within a byte only if it is shorter than one. */
INLINE real_bits block_bits(const uint8_t *mask, int64_t at, int count)
{
    real_bits bits = 0;
    UNROLL
    for (int byte = 0; byte < dropout_mask_bytes(count); byte++)
        bits |= (real_bits)mask[(uint64_t)at / 8 + byte] << 8 * byte;
    return BLOCK_LANES < 8 ? bits >> at % 8 : bits;
}

/* For each lane of a block's first (0) or second (1) vector, the bit of its element. */
INLINE vbits lane_bits(enum dtype dtype, int part)
{
    vbits bits = {0};
    UNROLL
    for (int lane = 0; lane < REAL_LANES; lane++)
        bits[lane] = (real_bits)1 << (dtype == BF16 ? 2 * lane + part : lane + part * REAL_LANES);
    return bits;
}

INLINE vreal kept_lanes(vreal values, real_bits bits, vbits own)
{
    return (vreal)((vmask)values & ((bits & own) == own));
}

INLINE void dropout_block(void *state, enum dtype dtype, int64_t at, int count)
{
    const struct dropout *d = state;
    real_bits bits = block_bits(d->mask, at, count);
    struct block x = block_mul(load_ahead(dtype, d->in, at, count), block_of(d->scale));
    x.first = kept_lanes(x.first, bits, lane_bits(dtype, 0));
    x.second = kept_lanes(x.second, bits, lane_bits(dtype, 1));
    store_some(dtype, d->out, at, count, x, false);
}

static void dropout_chunk(void *context, int64_t chunk)
{
    struct dropout job = *(const struct dropout *)context;
    sweep_chunk(&job.sweep, chunk, dropout_block, &job);
}

void apply_mask(const struct bound_step *bound)
{
    const struct random_attributes *attributes = bound->step->attributes;
    struct dropout job = {sweep_of(bound->step->out[0]), bound->out[0], bound->in[RANDOM_SOURCE],
                          (const uint8_t *)bound->in[RANDOM_KEPT], (real)attributes->scale};
    run_sweep(&job.sweep, 16 * KIB, dropout_chunk);
}
