/* The negative log likelihood and its gradient, which touch one class at each position. */
#include "kernels/engines.h"
#include "kernels/first_fault.h"
#include "kernels/number.h"
#include "runtime/pool.h"
#include "steps/loss.h"

engine_function nll_loss PER_ISA(nll_loss);

enum { LEAST_CHUNK = 1024, MOST_CHUNKS = 64 * KIB };

struct totals {
    double loss, weight;
};

struct nll_job {
    const struct bound_step *bound;
    struct nll_attributes attributes;
    const view *scores; /* x, or its gradient */
    int64_t count;      /* of positions */
    int64_t chunk;      /* depends on that alone */
    double total_weight;
    struct totals *totals; /* of the chunks */
    _Atomic int64_t bad_position;
};

/* Walks the positions of [N, C, H, W] in the targets' order. */
struct cursor {
    int64_t row, column;
    int64_t offset; /* of class 0, in elements */
};

static struct cursor cursor_at(const view *v, int64_t position)
{
    int64_t column = position % v->shape[3];
    int64_t row = position / v->shape[3] % v->shape[2];
    int64_t sample = position / v->shape[3] / v->shape[2];
    return (struct cursor){row, column,
                           sample * v->strides[0] + row * v->strides[2] + column * v->strides[3]};
}

INLINE void advance(struct cursor *at, const view *v)
{
    at->offset += v->strides[3];
    if (++at->column < v->shape[3])
        return;
    at->column = 0;
    at->offset += v->strides[2] - v->shape[3] * v->strides[3];
    if (++at->row < v->shape[2])
        return;
    at->row = 0;
    at->offset += v->strides[0] - v->shape[2] * v->strides[2];
}

INLINE void run_positions(struct nll_job *job, int64_t chunk, enum dtype dtype, bool backward)
{
    const struct bound_step bound = *job->bound; /* copies that no store can alias */
    const view scores = *job->scores;
    const int64_t *targets = (const int64_t *)bound.in[LOSS_TARGET];
    int64_t weight_stride = bound.step->in[LOSS_WEIGHT]->strides[0];
    int64_t ignored = job->attributes.ignored;
    bool each = job->attributes.reduction == REDUCTION_NONE;
    double scale = -1 / job->total_weight;

    struct totals totals = {0};
    int64_t end = min_i64((chunk + 1) * job->chunk, job->count);
    struct cursor at = cursor_at(&scores, chunk * job->chunk);
    for (int64_t i = chunk * job->chunk; i < end; i++, advance(&at, &scores)) {
        int64_t class = targets[i];
        if (class == ignored) {
            if (each && !backward)
                store_float(dtype, bound.out[0], i, 0);
            continue;
        }
        if (class < 0 || class >= scores.shape[1]) {
            note_fault(&job->bad_position, i);
            break;
        }
        int64_t element = at.offset + class * scores.strides[1];
        double weight = load_float(dtype, bound.in[LOSS_WEIGHT], class * weight_stride);
        if (backward) {
            double gradient = load_float(dtype, bound.in[LOSS_GRADIENT], each ? i : 0);
            store_float(dtype, bound.out[0], element, weight * gradient * scale);
            continue;
        }
        double loss = -weight * load_float(dtype, bound.in[LOSS_X], element);
        if (each)
            store_float(dtype, bound.out[0], i, loss);
        totals.loss += loss;
        totals.weight += weight;
    }
    job->totals[chunk] = totals;
}

INLINE void run_chunk(struct nll_job *job, int64_t chunk, bool backward)
{
    if (job->scores->dtype == F32)
        run_positions(job, chunk, F32, backward);
    else
        run_positions(job, chunk, job->scores->dtype, backward);
}

static void forward_chunk(void *job, int64_t chunk) { run_chunk(job, chunk, false); }
static void backward_chunk(void *job, int64_t chunk) { run_chunk(job, chunk, true); }

static void store_totals(const struct nll_job *job, int64_t chunks)
{
    enum loss_reduction reduction = job->attributes.reduction;
    struct totals all = {0};
    for (int64_t chunk = 0; chunk < chunks && reduction != REDUCTION_NONE; chunk++) {
        all.loss += job->totals[chunk].loss;
        all.weight += job->totals[chunk].weight;
    }
    store_float(job->scores->dtype, job->bound->out[NLL_TOTAL_WEIGHT_OUT], 0, all.weight);
    if (reduction != REDUCTION_NONE)
        store_float(job->scores->dtype, job->bound->out[0], 0,
                    reduction == REDUCTION_MEAN ? all.loss / all.weight : all.loss);
}

void nll_loss(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    bool backward = step->op == LOSS_NLL_GRAD;
    struct nll_job job = {
        bound,
        *(const struct nll_attributes *)step->attributes,
        .scores = step->in[LOSS_X],
        .count = view_count(step->in[LOSS_TARGET]),
        .total_weight = step->in[NLL_TOTAL_WEIGHT] ? input_real(bound, NLL_TOTAL_WEIGHT) : 1,
        .totals = step_scratch(),
        .bad_position = NO_FAULT,
    };
    job.chunk = max_i64(LEAST_CHUNK, ceil_div(job.count, MOST_CHUNKS));
    int64_t chunks = ceil_div(job.count, job.chunk);
    parallel_for(chunks, backward ? backward_chunk : forward_chunk, &job);

    int64_t bad = job.bad_position;
    if (bad != NO_FAULT)
        fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "target[%ld] is %ld, but must be at least 0 and below %ld, the number of "
                  "classes, or else be ignoreIndex, which is %ld",
                  bad, ((const int64_t *)bound->in[LOSS_TARGET])[bad], job.scores->shape[1],
                  job.attributes.ignored);
    else if (!backward)
        store_totals(&job, chunks);
}
