/* Draws from rows of weights.
 *
 * A row gets a binary tree of sums, whose leaves are groups of weights. Node n has the children 2n
 * and 2n + 1, and the root is node 1. A draw descends the tree; one without replacement then takes
 * its weight out and sums the path again. */
/* Lanes: f32 f64 */
#include "kernels/first_fault.h"
#include "kernels/random/job.h"
#include "kernels/real.h"
#include "runtime/pool.h"

choice_function draw_choices PER_LANE(draw_choices);

enum { CHUNK_ELEMENTS = 8 * KIB, ROOT = 1 };
#define TAKEN ((real) - 0.0) /* which adds nothing to a sum */

struct choices {
    const struct bound_step *bound;
    struct sequence sequence;
    int64_t rows, categories, samples;
    int64_t chunk_rows;
    _Atomic int64_t bad_row;
};

struct urn {
    const real *weights;
    int64_t categories;
    double *sums;
    int64_t leaves;
};

static struct urn urn_of(const struct choices *job, int64_t row)
{
    int64_t leaves = choice_leaves(job->categories);
    return (struct urn){(const real *)job->bound->in[RANDOM_SOURCE] + row * job->categories,
                        job->categories, (double *)job->bound->out[CHOICE_SUMS] + row * 2 * leaves,
                        leaves};
}

static bool has_bad_weight(const struct urn *urn)
{
    int bad = 0;
    for (int64_t i = 0; i < urn->categories; i++)
        bad |= !(urn->weights[i] >= 0);
    return bad;
}

INLINE double group_weight(const struct urn *urn, int64_t group)
{
    enum { CHAINS = 4 };
    const real *weights = urn->weights + group * CHOICE_GROUP;
    int64_t count = urn->categories - group * CHOICE_GROUP;
    double sums[CHAINS] = {0};
    if (count >= CHOICE_GROUP) {
        UNROLL
        for (int i = 0; i < CHOICE_GROUP; i++)
            sums[i % CHAINS] += weights[i];
    } else {
        for (int i = 0; i < count; i++)
            sums[0] += weights[i];
    }
    return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

/* Returns whether the weights make a distribution. */
static bool build_tree(const struct urn *urn)
{
    for (int64_t group = 0; group < urn->leaves; group++)
        urn->sums[urn->leaves + group] = group_weight(urn, group);
    for (int64_t node = urn->leaves - 1; node >= ROOT; node--)
        urn->sums[node] = urn->sums[2 * node] + urn->sums[2 * node + 1];
    return urn->sums[ROOT] > 0 && isfinite(urn->sums[ROOT]) && !has_bad_weight(urn);
}

/* Rounding never leads to a weight of 0. */
static int64_t pick(const struct urn *urn, double fraction)
{
    double rest = fraction * urn->sums[ROOT];
    int64_t node = ROOT;
    while (node < urn->leaves) {
        double left = urn->sums[2 * node];
        bool goes_right = (rest >= left) & (urn->sums[2 * node + 1] > 0);
        rest -= left * goes_right;
        node = 2 * node + goes_right;
    }

    int64_t first = (node - urn->leaves) * CHOICE_GROUP;
    int64_t last = min_i64(first + CHOICE_GROUP, urn->categories) - 1;
    int64_t picked = first;
    double passed = 0;
    for (int64_t i = first; i < last; i++) {
        passed += urn->weights[i];
        picked += passed <= rest;
    }
    while (urn->weights[picked] == 0)
        picked--;
    return picked;
}

static void take_out(const struct urn *urn, real *weights, int64_t category)
{
    weights[category] = TAKEN;
    double sum = group_weight(urn, category / CHOICE_GROUP);
    for (int64_t node = urn->leaves + category / CHOICE_GROUP; node > ROOT; node /= 2) {
        urn->sums[node] = sum;
        sum += urn->sums[node ^ 1];
    }
    urn->sums[ROOT] = sum;
}

/* The words around the fraction at hand, which neighbouring rows share. */
struct fractions {
    int64_t unit;
    uint32_t words[PHILOX_UNIT];
};

static double fraction_at(struct fractions *drawn, struct sequence sequence, int64_t index)
{
    enum { PAIRS = PHILOX_UNIT / 2 };
    if (drawn->unit != index / PAIRS) {
        drawn->unit = index / PAIRS;
        draw_words(drawn->words, sequence, drawn->unit * PHILOX_UNIT, PHILOX_UNIT);
    }
    return long_fraction(drawn->words, index % PAIRS);
}

static void draw_row(const struct choices *job, const struct urn *urn, int64_t row,
                     struct fractions *drawn)
{
    int64_t *out = (int64_t *)job->bound->out[0];
    real *spoiled = (real *)job->bound->out[CHOICE_WEIGHTS];
    int64_t leftover = 0; /* once only weights of 0 remain, they are taken in order */
    for (int64_t at = row * job->samples; at < (row + 1) * job->samples; at++) {
        if (urn->sums[ROOT] > 0) {
            out[at] = pick(urn, fraction_at(drawn, job->sequence, at));
        } else {
            while (signbit(urn->weights[leftover]))
                leftover++;
            out[at] = leftover;
        }
        if (spoiled)
            take_out(urn, spoiled + row * job->categories, out[at]);
    }
}

static void draw_rows(void *context, int64_t chunk)
{
    struct choices *job = context;
    struct fractions drawn = {.unit = -1};
    int64_t end = min_i64((chunk + 1) * job->chunk_rows, job->rows);
    for (int64_t row = chunk * job->chunk_rows; row < end; row++) {
        struct urn urn = urn_of(job, row);
        if (build_tree(&urn))
            draw_row(job, &urn, row, &drawn);
        else
            note_fault(&job->bad_row, row);
    }
}

static void report_row(const struct choices *job, int64_t row)
{
    const char *name = job->bound->step->in[RANDOM_SOURCE]->name;
    struct urn urn = urn_of(job, row);
    for (int64_t i = 0; i < urn.categories; i++) {
        if (urn.weights[i] < 0 || !isfinite(urn.weights[i])) {
            fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                      "%s is %g at position %ld of row %ld, but must be finite and at least 0",
                      name, (double)urn.weights[i], i, row);
            return;
        }
    }
    fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "row %ld of %s sums to %g, but must have a positive, finite sum", row, name,
              urn.sums[ROOT]);
}

void draw_choices(const struct bound_step *bound, struct sequence sequence)
{
    const view *source = bound->step->in[RANDOM_SOURCE];
    struct choices job = {bound, sequence, .categories = source->shape[source->rank - 1],
                          .bad_row = NO_FAULT};
    job.rows = view_count(source) / job.categories;
    job.samples = view_count(bound->step->out[0]) / job.rows;
    job.chunk_rows = ceil_div(CHUNK_ELEMENTS, job.categories + CHOICE_GROUP * job.samples);
    parallel_for(ceil_div(job.rows, job.chunk_rows), draw_rows, &job);
    if (job.bad_row != NO_FAULT)
        report_row(&job, job.bad_row);
}
