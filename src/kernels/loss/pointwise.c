/* Pointwise losses, a tile at a time. An operand of the lanes' dtype is used where it lies, and any
 * other goes through a buffer in L1. A sum never stores its terms anywhere else. */
/* Lanes: f32 f64 */
#include "kernels/block.h"
#include "kernels/engines.h"
#include "kernels/loss/formulas.h"
#include "kernels/number.h"
#include "runtime/pool.h"
#include "steps/loss.h"

engine_function pointwise_loss PER_LANE(pointwise_loss);

enum { TILE = 512, LEAST_CHUNK = 16 * TILE, MOST_CHUNKS = 64 * KIB };

struct pointwise_job {
    const struct bound_step *bound;
    struct pointwise_attributes attributes;
    int64_t chunk;                   /* in elements; it depends on their number alone */
    vreal singles[POINTWISE_INPUTS]; /* of the inputs that have one value */
    bool is_single[POINTWISE_INPUTS];
    double *sums; /* of the chunks */
};

/* Lane i lies at index i & mask, so that a single value needs no branch. */
struct source {
    const real *lanes;
    int64_t mask;
};

struct loss_tile {
    struct source in[POINTWISE_INPUTS];
    real *out;
    int64_t count; /* a multiple of REAL_LANES */
    real beta, scale;
};

/* ---- Arithmetic ---- */

INLINE vreal lanes_at(struct source source, int64_t i)
{
    return (vreal)vload_bytes(source.lanes + (i & source.mask));
}

INLINE void apply(const struct loss_tile *tile, vreal (*formula)(struct point))
{
    const struct loss_tile t = *tile; /* a copy that no store can alias */
    for (int64_t i = 0; i < t.count; i += REAL_LANES) {
        struct point point = {lanes_at(t.in[LOSS_X], i), lanes_at(t.in[LOSS_TARGET], i),
                              lanes_at(t.in[LOSS_POSITIVE_WEIGHT], i), vconst(t.beta)};
        vreal factor = lanes_at(t.in[LOSS_GRADIENT], i) * lanes_at(t.in[LOSS_WEIGHT], i) * t.scale;
        vstore_bytes(t.out + i, (vi8)(formula(point) * factor));
    }
}

static void compute_tile(enum loss_op op, const struct loss_tile *tile)
{
    switch (op) {
    case LOSS_SQUARED: apply(tile, squared); break;
    case LOSS_SQUARED_GRAD: apply(tile, squared_grad); break;
    case LOSS_ABSOLUTE: apply(tile, absolute); break;
    case LOSS_ABSOLUTE_GRAD: apply(tile, absolute_grad); break;
    case LOSS_SMOOTH: apply(tile, smooth); break;
    case LOSS_SMOOTH_GRAD: apply(tile, smooth_grad); break;
    case LOSS_SOFT_MARGIN: apply(tile, soft_margin); break;
    case LOSS_SOFT_MARGIN_GRAD: apply(tile, soft_margin_grad); break;
    case LOSS_BINARY: apply(tile, binary); break;
    case LOSS_BINARY_GRAD: apply(tile, binary_grad); break;
    case LOSS_LOGITS: apply(tile, logits); break;
    case LOSS_LOGITS_GRAD: apply(tile, logits_grad); break;
    case LOSS_DIVERGENCE: apply(tile, divergence); break;
    case LOSS_DIVERGENCE_GRAD: apply(tile, divergence_grad); break;
    case LOSS_DIVERGENCE_TARGET_GRAD: apply(tile, divergence_target_grad); break;
    case LOSS_LOG_DIVERGENCE: apply(tile, log_divergence); break;
    case LOSS_LOG_DIVERGENCE_GRAD: apply(tile, log_divergence_grad); break;
    case LOSS_LOG_DIVERGENCE_TARGET_GRAD: apply(tile, log_divergence_target_grad); break;
    default: break;
    }
}

/* The buffer has room for a whole tile. */
static real sum_of_terms(real *terms, int64_t count)
{
    enum { STRIDE = 2 * BLOCK_LANES };
    for (int64_t i = count; i % STRIDE != 0; i++)
        terms[i] = 0;
    struct block even = {0};
    struct block odd = {0};
    for (int64_t i = 0; i < count; i += STRIDE) {
        even = block_add(even, load_block(REAL_DTYPE, (const char *)terms, i));
        odd = block_add(odd, load_block(REAL_DTYPE, (const char *)terms, i + BLOCK_LANES));
    }
    struct block both = block_add(even, odd);
    return sum_of_lanes(both.first + both.second);
}

/* ---- Tiles ---- */

static struct source source_of(const struct pointwise_job *job, int slot, int64_t first,
                               int64_t count, real *buffer)
{
    if (job->is_single[slot])
        return (struct source){(const real *)&job->singles[slot], 0};
    enum dtype dtype = job->bound->step->in[slot]->dtype;
    const char *from = job->bound->in[slot] + first * dtype_size(dtype);
    if (dtype == REAL_DTYPE && count % REAL_LANES == 0)
        return (struct source){(const real *)from, -1};
    vstore_bytes(buffer + (count - 1) / REAL_LANES * REAL_LANES, (vi8){0});
    convert(buffer, REAL_DTYPE, from, dtype, count, false);
    return (struct source){buffer, -1};
}

/* Returns the sum of the tile, if the step is one. */
static double run_tile(const struct pointwise_job *job, int64_t first, int64_t count)
{
    const struct step *step = job->bound->step;
    const struct pointwise_attributes *attributes = &job->attributes;
    real(*buffers)[TILE] = chunk_scratch();
    struct loss_tile tile = {.out = buffers[POINTWISE_INPUTS],
                             .count = ceil_div(count, REAL_LANES) * REAL_LANES,
                             .beta = (real)attributes->beta,
                             .scale = attributes->sums ? 1 : (real)(1 / attributes->divisor)};
    for (int slot = 0; slot < POINTWISE_INPUTS; slot++)
        tile.in[slot] = source_of(job, slot, first, count, buffers[slot]);
    if (attributes->sums) {
        compute_tile(step->op, &tile);
        return sum_of_terms(tile.out, count);
    }

    enum dtype dtype = step->out[0]->dtype;
    char *to = job->bound->out[0] + first * dtype_size(dtype);
    bool direct = dtype == REAL_DTYPE && count == tile.count;
    tile.out = direct ? (real *)to : tile.out;
    compute_tile(step->op, &tile);
    if (!direct)
        convert(to, dtype, tile.out, REAL_DTYPE, count, false);
    return 0;
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct pointwise_job *job = context;
    int64_t end = min_i64((chunk + 1) * job->chunk, job->attributes.count);
    double sum = 0;
    for (int64_t first = chunk * job->chunk; first < end; first += TILE)
        sum += run_tile(job, first, min_i64(TILE, end - first));
    if (job->attributes.sums)
        job->sums[chunk] = sum;
}

void pointwise_loss(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    struct pointwise_job job = {bound, *(const struct pointwise_attributes *)step->attributes,
                                .sums = step_scratch()};
    for (int slot = 0; slot < POINTWISE_INPUTS; slot++) {
        job.is_single[slot] = !step->in[slot] || view_count(step->in[slot]) == 1;
        job.singles[slot] =
            vconst(step->in[slot] && job.is_single[slot] ? input_real(bound, slot) : 1);
    }
    int64_t count = job.attributes.count;
    job.chunk = max_i64(LEAST_CHUNK, ceil_div(count, (int64_t)MOST_CHUNKS * TILE) * TILE);
    int64_t chunks = ceil_div(count, job.chunk);
    parallel_for(chunks, run_chunk, &job);
    if (!job.attributes.sums)
        return;

    double sum = 0;
    for (int64_t chunk = 0; chunk < chunks; chunk++)
        sum += job.sums[chunk];
    store_float(step->out[0]->dtype, bound->out[0], 0, sum / job.attributes.divisor);
}
