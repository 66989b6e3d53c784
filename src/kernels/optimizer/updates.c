/* AdamW, SGD and unscaling, with PyTorch's order of operations. */
/* Lanes: f32 f64 */
#include <stdatomic.h>

#include "kernels/engines.h"
#include "kernels/number.h"
#include "kernels/sweep.h"
#include "steps/optimizer.h"

engine_function optimizer_update PER_LANE(optimizer_update);

/* ---- AdamW ---- */

struct adam {
    struct sweep sweep;
    char *parameter, *mean, *squares, *new_peak;
    const char *peak, *gradient;
    real sign;        /* of the gradient */
    real retention;   /* of the parameter, after weight decay */
    real mean_weight; /* 1 - beta1 */
    real beta2;
    real squares_weight; /* 1 - beta2 */
    real root_factor;    /* takes the bias out of the root of the squares */
    real epsilon;
    real stride; /* the rate, negated, over the mean's bias */
};

INLINE struct block block_max(struct block a, struct block b)
{
    return (struct block){vselect(a.first != a.first, a.first, vmax(a.first, b.first)),
                          vselect(a.second != a.second, a.second, vmax(a.second, b.second))};
}

INLINE struct block block_div(struct block a, struct block b)
{
    return (struct block){a.first / b.first, a.second / b.second};
}

INLINE void adam_block(void *state, enum dtype dtype, int64_t at, int count)
{
    const struct adam *a = state;
    struct block gradient = block_mul(load_ahead(dtype, a->gradient, at, count), block_of(a->sign));
    struct block parameter = load_ahead(dtype, a->parameter, at, count);
    struct block mean = load_ahead(dtype, a->mean, at, count);
    struct block squares = load_ahead(dtype, a->squares, at, count);

    mean = block_fma(block_sub(gradient, mean), block_of(a->mean_weight), mean);
    squares = block_fma(block_mul(gradient, block_of(a->squares_weight)), gradient,
                        block_mul(squares, block_of(a->beta2)));
    struct block peak = squares;
    if (a->peak) {
        peak = block_max(load_ahead(dtype, a->peak, at, count), squares);
        if (a->new_peak)
            store_some(dtype, a->new_peak, at, count, peak, false);
    }
    struct block root = {vsqrt(peak.first), vsqrt(peak.second)};
    struct block divisor = block_fma(root, block_of(a->root_factor), block_of(a->epsilon));
    parameter = block_fma(block_div(mean, divisor), block_of(a->stride),
                          block_mul(parameter, block_of(a->retention)));

    store_some(dtype, a->mean, at, count, mean, false);
    store_some(dtype, a->squares, at, count, squares, false);
    store_some(dtype, a->parameter, at, count, parameter, false);
}

static void adam_chunk(void *context, int64_t chunk)
{
    struct adam job = *(const struct adam *)context;
    sweep_chunk(&job.sweep, chunk, adam_block, &job);
}

/* 1 - beta^t, for the step at hand. */
static double bias_of(const struct bound_step *bound, double beta, int power_slot)
{
    if (bound->in[ADAM_STEPS])
        return 1 - pow(beta, input_real(bound, ADAM_STEPS) + 1);
    return 1 - input_real(bound, power_slot) * beta;
}

static void run_adam(const struct bound_step *bound)
{
    const struct adam_attributes *attributes = bound->step->attributes;
    double rate = input_real(bound, ADAM_RATE);
    double beta1 = input_real(bound, ADAM_BETA1);
    double beta2 = input_real(bound, ADAM_BETA2);
    struct adam job = {
        sweep_of(bound->step->out[0]),
        .parameter = bound->out[ADAM_PARAMETER],
        .mean = bound->out[ADAM_MEAN],
        .squares = bound->out[ADAM_SQUARES],
        .new_peak = bound->out[ADAM_PEAK],
        .peak = bound->in[ADAM_PEAK],
        .gradient = bound->in[ADAM_GRADIENT],
        .sign = attributes->maximize ? -1 : 1,
        .retention = (real)(1 - rate * input_real(bound, ADAM_DECAY)),
        .mean_weight = (real)(1 - beta1),
        .beta2 = (real)beta2,
        .squares_weight = (real)(1 - beta2),
        .root_factor = (real)(1 / sqrt(bias_of(bound, beta2, ADAM_BETA2_POWER))),
        .epsilon = (real)input_real(bound, ADAM_EPSILON),
        .stride = (real)(-rate / bias_of(bound, beta1, ADAM_BETA1_POWER)),
    };
    run_sweep(&job.sweep, 4 * KIB, adam_chunk);
}

/* ---- SGD ---- */

struct sgd {
    struct sweep sweep;
    char *parameter, *velocity, *unscaled;
    const char *gradient;
    bool is_first, nesterov, decays;
    real scale, sign, decay, momentum;
    real undamped; /* 1 - dampening */
    real stride;   /* the rate, negated */
};

INLINE void sgd_block(void *state, enum dtype dtype, int64_t at, int count)
{
    const struct sgd *s = state;
    struct block parameter = load_ahead(dtype, s->parameter, at, count);
    struct block gradient = load_ahead(dtype, s->gradient, at, count);
    if (s->unscaled) {
        gradient = block_div(gradient, block_of(s->scale));
        store_some(dtype, s->unscaled, at, count, gradient, false);
    }
    gradient = block_mul(gradient, block_of(s->sign));
    if (s->decays)
        gradient = block_fma(parameter, block_of(s->decay), gradient);

    if (s->velocity) {
        struct block velocity = gradient;
        if (!s->is_first)
            velocity = block_fma(load_ahead(dtype, s->velocity, at, count), block_of(s->momentum),
                                 block_mul(gradient, block_of(s->undamped)));
        store_some(dtype, s->velocity, at, count, velocity, false);
        gradient = s->nesterov ? block_fma(velocity, block_of(s->momentum), gradient) : velocity;
    }
    store_some(dtype, s->parameter, at, count, block_fma(gradient, block_of(s->stride), parameter),
               false);
}

static void sgd_chunk(void *context, int64_t chunk)
{
    struct sgd job = *(const struct sgd *)context;
    sweep_chunk(&job.sweep, chunk, sgd_block, &job);
}

static void run_sgd(const struct bound_step *bound)
{
    const struct sgd_attributes *attributes = bound->step->attributes;
    struct sgd job = {
        sweep_of(bound->step->out[0]),
        .parameter = bound->out[SGD_PARAMETER],
        .velocity = bound->out[SGD_VELOCITY],
        .unscaled = bound->out[SGD_GRADIENT],
        .gradient = bound->in[SGD_GRADIENT],
        .is_first = !bound->in[SGD_VELOCITY],
        .nesterov = attributes->nesterov,
        .decays = attributes->decay != 0,
        .scale = bound->in[SGD_SCALE] ? (real)input_real(bound, SGD_SCALE) : 1,
        .sign = attributes->maximize ? -1 : 1,
        .decay = (real)attributes->decay,
        .momentum = (real)attributes->momentum,
        .undamped = (real)(1 - attributes->dampening),
        .stride = (real)-attributes->rate,
    };
    run_sweep(&job.sweep, 8 * KIB, sgd_chunk);
}

/* ---- Unscaling ---- */

struct unscale {
    struct sweep sweep;
    char *gradient;
    real factor;
    atomic_bool *found;
    vmask not_finite; /* in the chunk at hand */
};

INLINE void unscale_block(void *state, enum dtype dtype, int64_t at, int count)
{
    struct unscale *u = state;
    struct block gradient = load_ahead(dtype, u->gradient, at, count);
    /* A finite number less itself has no bit set. */
    struct block nothing = block_sub(gradient, gradient);
    u->not_finite |= (vmask)nothing.first | (vmask)nothing.second;
    store_some(dtype, u->gradient, at, count, block_mul(gradient, block_of(u->factor)), false);
}

static void unscale_chunk(void *context, int64_t chunk)
{
    struct unscale job = *(const struct unscale *)context;
    sweep_chunk(&job.sweep, chunk, unscale_block, &job);
    if (vany(job.not_finite != 0))
        *job.found = true;
}

static void run_unscale(const struct bound_step *bound)
{
    atomic_bool found = false;
    struct unscale job = {sweep_of(bound->step->out[0]), bound->out[UNSCALE_GRADIENT],
                          (real)input_real(bound, UNSCALE_FACTOR), &found};
    run_sweep(&job.sweep, 16 * KIB, unscale_chunk);
    if (found)
        store_float(bound->step->out[UNSCALE_FOUND]->dtype, bound->out[UNSCALE_FOUND], 0, 1);
}

void optimizer_update(const struct bound_step *bound)
{
    if (bound->step->op == OPTIMIZER_ADAMW)
        run_adam(bound);
    else if (bound->step->op == OPTIMIZER_SGD)
        run_sgd(bound);
    else
        run_unscale(bound);
}
