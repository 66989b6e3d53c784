/* Connectionist temporal classification, after Graves et al., in logarithms.
 *
 * A sequence of L labels has 2L + 1 states: the labels, with blanks around them. Threads take whole
 * sequences, and vectors run along the states of one frame. */
/* Lanes: f32 f64 */
#include "kernels/block.h"
#include "kernels/engines.h"
#include "kernels/math/exp.h"
#include "kernels/math/log.h"
#include "runtime/pool.h"
#include "steps/loss.h"

engine_function ctc_loss PER_LANE(ctc_loss);

/* Room for the states that a path would come from or go to beyond either end. */
enum { MARGIN = 2 * REAL_LANES };
#define IMPOSSIBLE ((real)(-INFINITY))

struct trellis {
    const real *x; /* the sequence's first frame */
    int64_t frame_stride, frames, classes;
    const int64_t *labels;
    int64_t blank, states;
    /* Arrays over the states. What lies outside those is IMPOSSIBLE. */
    real *skips; /* 0 where a path may arrive from two states before */
    real *scores, *arrivals;
    real *spare;
};

INLINE vreal load_lanes(const real *from) { return (vreal)vload_bytes(from); }

static struct trellis trellis_of(const struct bound_step *bound, int64_t sample)
{
    const struct ctc_attributes *attributes = bound->step->attributes;
    const struct ctc_sequence *sequence = &attributes->sequences[sample];
    const int64_t *shape = bound->step->in[LOSS_X]->shape;
    struct trellis t = {
        .x = (const real *)bound->in[LOSS_X] + sample * shape[2],
        .frame_stride = shape[1] * shape[2],
        .frames = sequence->frames,
        .classes = shape[2],
        .blank = attributes->blank,
        .states = 2 * sequence->labels + 1,
    };
    if (sequence->labels > 0)
        t.labels = (const int64_t *)bound->in[LOSS_TARGET] + sequence->first_label;

    real *scratch = chunk_scratch();
    int64_t length = ceil_div(t.states, REAL_LANES) * REAL_LANES + 2 * MARGIN;
    for (int64_t i = 0; i < 4 * length; i++)
        scratch[i] = IMPOSSIBLE;
    t.skips = scratch + MARGIN;
    t.scores = t.skips + length;
    t.arrivals = t.scores + length;
    t.spare = t.arrivals + length;
    for (int64_t label = 1; label < sequence->labels; label++)
        t.skips[2 * label + 1] = t.labels[label] != t.labels[label - 1] ? 0 : IMPOSSIBLE;
    return t;
}

/* log(e^a + e^b + e^c). The largest term is 1, so two exponentials are enough. */
INLINE vreal log_sum(vreal a, vreal b, vreal c)
{
    vreal larger = vmax(a, b);
    vreal largest = vmax(larger, c);
    vreal origin = vselect(largest == IMPOSSIBLE, vconst(0), largest);
    /* Each pair's order is reversed in the minimum, so a NaN reaches one side or the other. */
    vreal rest = vexp(vmin(b, a) - origin, false) + vexp(vmin(c, larger) - origin, false);
    return largest + vlog1p_positive(rest, false);
}

/* The arrivals at the next frame, forwards (1) or backwards (-1) in time. */
static void step_paths(const struct trellis *t, int direction)
{
    const real *skips = t->skips + (direction > 0 ? 0 : 2);
    for (int64_t s = 0; s < t->states; s += REAL_LANES) {
        const real *from = t->scores + s;
        vreal sum = log_sum(load_lanes(from), load_lanes(from - direction),
                            load_lanes(from - 2 * direction) + load_lanes(skips + s));
        vstore_bytes(t->arrivals + s, (vi8)sum);
    }
}

static void emit(const struct trellis *t, int64_t frame)
{
    const real *x = t->x + frame * t->frame_stride;
    real blank = x[t->blank];
    t->scores[0] = t->arrivals[0] + blank;
    for (int64_t s = 1; s < t->states; s += 2) {
        t->scores[s] = t->arrivals[s] + x[t->labels[s / 2]];
        t->scores[s + 1] = t->arrivals[s + 1] + blank;
    }
}

static void fill(real *to, int64_t count, real value)
{
    for (int64_t i = 0; i < count; i++)
        to[i] = value;
}

static void forward_sequence(void *context, int64_t sample)
{
    const struct bound_step *bound = context;
    const int64_t *shape = bound->step->out[CTC_ALPHAS_OUT]->shape;
    real *alphas = (real *)bound->out[CTC_ALPHAS_OUT] + sample * shape[1] * shape[2];
    struct trellis t = trellis_of(bound, sample);
    fill(alphas, shape[1] * shape[2], IMPOSSIBLE);

    t.scores[0] = 0; /* before the first frame */
    for (int64_t frame = 0; frame < t.frames; frame++) {
        step_paths(&t, 1);
        emit(&t, frame);
        memcpy(alphas + frame * shape[2], t.scores, (size_t)t.states * sizeof(real));
    }
    /* A path ends in the last label or the blank after it. */
    step_paths(&t, 1);
    ((real *)bound->out[0])[sample] = -t.arrivals[t.states - 1];
}

/* gradient * (e^x - the probability of passing through each class), for one frame. */
static void frame_gradient(real *to, const struct trellis *t, int64_t frame, const real *alphas,
                           real loss, real gradient)
{
    const char *x = (const char *)(t->x + frame * t->frame_stride);
    for (int64_t at = 0; at < t->classes; at += BLOCK_LANES) {
        int count = (int)min_i64(BLOCK_LANES, t->classes - at);
        struct block logs = count == BLOCK_LANES ? load_block(REAL_DTYPE, x, at)
                                                 : load_some(REAL_DTYPE, x, at, count);
        struct block powers = {vexp(logs.first, false), vexp(logs.second, false)};
        store_some(REAL_DTYPE, (char *)to, at, count, block_mul(powers, block_of(gradient)), false);
    }

    for (int64_t s = 0; s < t->states; s++)
        t->spare[s] = alphas[s] + t->arrivals[s] + loss;
    for (int64_t s = 0; s < t->states; s += REAL_LANES)
        vstore_bytes(t->spare + s, (vi8)vexp(load_lanes(t->spare + s), false));
    real blanks = t->spare[0];
    for (int64_t s = 1; s < t->states; s += 2) {
        to[t->labels[s / 2]] -= t->spare[s] * gradient;
        blanks += t->spare[s + 1];
    }
    to[t->blank] -= blanks * gradient;
}

static void backward_sequence(void *context, int64_t sample)
{
    const struct bound_step *bound = context;
    const struct ctc_attributes *attributes = bound->step->attributes;
    const int64_t *shape = bound->step->in[CTC_ALPHAS]->shape;
    const real *alphas = (const real *)bound->in[CTC_ALPHAS] + sample * shape[1] * shape[2];
    real loss = ((const real *)bound->in[CTC_LOSSES])[sample];
    real gradient = ((const real *)bound->in[LOSS_GRADIENT])[sample];
    struct trellis t = trellis_of(bound, sample);
    real *result = (real *)bound->out[0] + sample * t.classes;

    t.scores[t.states - 1] = 0; /* after the last frame */
    for (int64_t frame = shape[1] - 1; frame >= 0; frame--) {
        real *to = result + frame * t.frame_stride;
        if (frame >= t.frames || loss == INFINITY) {
            fill(to, t.classes, frame >= t.frames || attributes->zero_infinity ? 0 : NAN);
            continue;
        }
        step_paths(&t, -1);
        frame_gradient(to, &t, frame, alphas + frame * shape[2], loss, gradient);
        emit(&t, frame);
    }
}

static bool labels_are_classes(const struct bound_step *bound)
{
    const struct ctc_attributes *attributes = bound->step->attributes;
    const int64_t *shape = bound->step->in[LOSS_X]->shape;
    const int64_t *labels = (const int64_t *)bound->in[LOSS_TARGET];
    for (int64_t sample = 0; sample < shape[1]; sample++) {
        const struct ctc_sequence *sequence = &attributes->sequences[sample];
        for (int64_t i = sequence->first_label; i < sequence->first_label + sequence->labels; i++) {
            if (labels[i] >= 0 && labels[i] < shape[2])
                continue;
            fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "targets[%ld] is %ld, but must be at least 0 and below %ld, the number of "
                      "classes",
                      i, labels[i], shape[2]);
            return false;
        }
    }
    return true;
}

void ctc_loss(const struct bound_step *bound)
{
    if (labels_are_classes(bound))
        parallel_for(bound->step->in[LOSS_X]->shape[1],
                     bound->step->op == LOSS_CTC ? forward_sequence : backward_sequence,
                     (void *)bound);
}
