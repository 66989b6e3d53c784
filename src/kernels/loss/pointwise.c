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
    int64_t chunk; /* in elements; it depends on their number alone */
    bool is_single[POINTWISE_INPUTS];
    real singles[POINTWISE_INPUTS];
    real scale;   /* the product of all factors that are one number */
    double *sums; /* of the chunks */
};

struct loss_tile {
    const real *x, *target, *positive_weight;
    real *out;
    int64_t count; /* a multiple of REAL_LANES */
    real beta, scale;
};

/* ---- Arithmetic ---- */

INLINE void apply(const struct loss_tile *tile, vreal (*formula)(struct point))
{
    const struct loss_tile t = *tile; /* a copy that no store can alias */
    struct point point = {.beta = vconst(t.beta), .inverse_beta = 1 / vconst(t.beta)};
    for (int64_t i = 0; i < t.count; i += REAL_LANES) {
        point.x = (vreal)vload_bytes(t.x + i);
        point.target = (vreal)vload_bytes(t.target + i);
        point.positive_weight = (vreal)vload_bytes(t.positive_weight + i);
        vstore_bytes(t.out + i, (vi8)(formula(point) * t.scale));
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

/* A buffer for each input, and one for the terms. */
typedef real tile_buffers[POINTWISE_INPUTS + 1][TILE];

static const real *input_tile(const struct pointwise_job *job, int slot, int64_t first,
                              int64_t count, tile_buffers buffers)
{
    if (job->is_single[slot])
        return buffers[slot];
    enum dtype dtype = job->bound->step->in[slot]->dtype;
    const char *from = job->bound->in[slot] + first * dtype_size(dtype);
    if (dtype == REAL_DTYPE && count % REAL_LANES == 0)
        return (const real *)from;
    vstore_bytes(buffers[slot] + (count - 1) / REAL_LANES * REAL_LANES, (vi8){0});
    convert(buffers[slot], REAL_DTYPE, from, dtype, count, false);
    return buffers[slot];
}

static void multiply(real *to, const real *terms, const real *factors, int64_t count)
{
    for (int64_t i = 0; i < count; i += REAL_LANES)
        vstore_bytes(to + i,
                     (vi8)((vreal)vload_bytes(terms + i) * (vreal)vload_bytes(factors + i)));
}

/* Only the last pass writes to `out`, which may be where an input lies. */
static void compute_terms(real *out, const struct pointwise_job *job, int64_t first, int64_t count,
                          tile_buffers buffers)
{
    bool has_weights = !job->is_single[LOSS_WEIGHT];
    bool has_gradients = !job->is_single[LOSS_GRADIENT];
    real *terms = buffers[POINTWISE_INPUTS];
    struct loss_tile tile = {
        input_tile(job, LOSS_X, first, count, buffers),
        input_tile(job, LOSS_TARGET, first, count, buffers),
        input_tile(job, LOSS_POSITIVE_WEIGHT, first, count, buffers),
        .out = has_weights || has_gradients ? terms : out,
        .count = ceil_div(count, REAL_LANES) * REAL_LANES,
        .beta = (real)job->attributes.beta,
        .scale = job->scale,
    };
    compute_tile(job->bound->step->op, &tile);
    if (has_weights)
        multiply(has_gradients ? terms : out, terms,
                 input_tile(job, LOSS_WEIGHT, first, count, buffers), count);
    if (has_gradients)
        multiply(out, terms, input_tile(job, LOSS_GRADIENT, first, count, buffers), count);
}

/* Returns the sum of the tile, if the step is one. */
static double run_tile(const struct pointwise_job *job, int64_t first, int64_t count,
                       tile_buffers buffers)
{
    real *terms = buffers[POINTWISE_INPUTS];
    if (job->attributes.sums) {
        compute_terms(terms, job, first, count, buffers);
        return sum_of_terms(terms, count);
    }
    enum dtype dtype = job->bound->step->out[0]->dtype;
    char *to = job->bound->out[0] + first * dtype_size(dtype);
    bool direct = dtype == REAL_DTYPE && count % REAL_LANES == 0;
    compute_terms(direct ? (real *)to : terms, job, first, count, buffers);
    if (!direct)
        convert(to, dtype, terms, REAL_DTYPE, count, false);
    return 0;
}

static void run_chunk(void *context, int64_t chunk)
{
    const struct pointwise_job *job = context;
    real(*buffers)[TILE] = chunk_scratch();
    for (int slot = 0; slot < POINTWISE_INPUTS; slot++) {
        bool is_read = job->is_single[slot] && slot != LOSS_GRADIENT && slot != LOSS_WEIGHT;
        for (int i = 0; is_read && i < TILE; i += REAL_LANES)
            vstore_bytes(buffers[slot] + i, (vi8)vconst(job->singles[slot]));
    }

    int64_t end = min_i64((chunk + 1) * job->chunk, job->attributes.count);
    double sum = 0;
    for (int64_t first = chunk * job->chunk; first < end; first += TILE)
        sum += run_tile(job, first, min_i64(TILE, end - first), buffers);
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
            step->in[slot] && job.is_single[slot] ? (real)input_real(bound, slot) : 1;
    }
    double factor = (double)job.singles[LOSS_GRADIENT] * job.singles[LOSS_WEIGHT];
    job.scale = (real)(job.attributes.sums ? factor : factor / job.attributes.divisor);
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
