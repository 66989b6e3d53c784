#include "ops/random/distributions.h"

#include <float.h>
#include <math.h>

static void plan_fill_by(struct plan *p, struct generator generator, enum random_op op,
                         const view *out, struct random_attributes attributes)
{
    plan_draw(p, generator, (struct step){.op = (int)op, .out = {out}}, attributes);
}

bool expect_probability(struct plan *p, const char *name, double probability)
{
    if (probability >= 0 && probability <= 1)
        return plan_ok(p);
    return plan_refuse(p, "%s is %g, but must be from 0 to 1", name, probability);
}

/* ---- Reals ---- */

static double largest_float(enum dtype dtype)
{
    switch (dtype) {
    case F16: return 65504;
    case BF16: return 0x1.fep127;
    case F32: return FLT_MAX;
    default: return DBL_MAX;
    }
}

void plan_uniform_fill(struct plan *p, struct generator generator, const view *out, double from,
                       double to)
{
    expect_dtype_in(p, out, INEXACT);
    double largest = largest_float(dtype_real_part(out->dtype));
    if (!(from <= to))
        plan_refuse(p, "from is %g, but must be at most to, which is %g", from, to);
    if (from < -largest || to > largest || isinf(to - from))
        plan_refuse(p, "from is %g and to is %g, a range that %s cannot hold", from, to,
                    dtype_name(out->dtype));
    plan_fill_by(p, generator, RANDOM_UNIFORM, out,
                 (struct random_attributes){.low = from, .high = to});
}

void plan_normal(struct plan *p, struct generator generator, const view *out, const view *mean,
                 const view *deviation)
{
    expect_dtype_in(p, out, INEXACT);
    expect_dtype_in(p, mean, INEXACT);
    expect_dtype_in(p, deviation, REAL_NUMBERS);
    if (view_is_constant(deviation) && !(scalar_real(deviation) >= 0))
        plan_refuse(p, "std is %g, but must be at least 0", scalar_real(deviation));

    /* The two parts of a complex number share its variance. */
    double share = dtype_in(out->dtype, COMPLEX) ? M_SQRT1_2 : 1;
    if (view_is_constant(mean) && view_is_constant(deviation)) {
        struct random_attributes attributes = {.mean = scalar_real(mean),
                                               .deviation = scalar_real(deviation) * share};
        plan_fill_by(p, generator, RANDOM_NORMAL, out, attributes);
        return;
    }
    expect_castable(p, mean->dtype, out);
    if (!expect_broadcast(p, out, VIEWS(mean, deviation), 2))
        return;
    const view *standard = plan_temp_like(p, dtype_promote(out->dtype, F32), out);
    plan_fill_by(p, generator, RANDOM_NORMAL, standard,
                 (struct random_attributes){.mean = 0, .deviation = share});
    plan_map_step(p, MAP_ADDCMUL, standard->dtype, out,
                  VIEWS(mean, standard, deviation, plan_integer(p, 1)));
}

void plan_exponential_fill(struct plan *p, struct generator generator, const view *out,
                           int64_t count, double rate)
{
    expect_dtype_in(p, out, ALL_FLOATS);
    if (count != view_count(out))
        plan_refuse(p, "count is %ld, but %s has %ld elements", count, out->name, view_count(out));
    if (!(rate > 0))
        plan_refuse(p, "lambd is %g, but must be above 0", rate);
    plan_fill_by(p, generator, RANDOM_EXPONENTIAL, out, (struct random_attributes){.rate = rate});
}

void plan_bernoulli(struct plan *p, struct generator generator, const view *model,
                    const view *probability, const view *out)
{
    expect_dtype_in(p, out, REALS);
    expect_same_shape(p, out, model);
    expect_dtype_in(p, probability, view_is_constant(probability) ? REALS : ALL_FLOATS);
    if (!expect_broadcasts_to(p, probability, out))
        return;

    struct step step = {.op = RANDOM_BERNOULLI, .in_place = true, .out = {out}};
    struct random_attributes attributes = {0};
    if (view_is_constant(probability)) {
        attributes.probability = scalar_real(probability);
        expect_probability(p, probability->name, attributes.probability);
    } else {
        const view *each = plan_expand(p, probability, out->shape, out->rank);
        step.in[RANDOM_SOURCE] = plan_dense_as(p, each, F32);
    }
    plan_draw(p, generator, step, attributes);
}

/* ---- Integers ---- */

static int significant_bits(enum dtype dtype)
{
    switch (dtype) {
    case BOOL: return 1;
    case BF16: return 8;
    case F16: return 11;
    case F32: return 24;
    case F64: return 53;
    default: return dtype_bits(dtype) - dtype_in(dtype, SIGNED_INTS);
    }
}

/* The dtype holds every integer from 0 to this. */
static int64_t last_consecutive(enum dtype dtype)
{
    int bits = significant_bits(dtype);
    return bits >= 63 ? INT64_MAX : ((int64_t)1 << bits) - !dtype_in(dtype, ALL_FLOATS);
}

/* The nearest number at or below the value that the dtype holds, if it is within its range. */
static int64_t round_down(int64_t value, enum dtype dtype)
{
    uint64_t magnitude = value < 0 ? -(uint64_t)value : (uint64_t)value;
    int excess = 64 - __builtin_clzll(magnitude | 1) - significant_bits(dtype);
    return excess > 0 && dtype_in(dtype, ALL_FLOATS) ? value & -((int64_t)1 << excess) : value;
}

static void plan_integers_between(struct plan *p, struct generator generator, const view *out,
                                  int64_t least, int64_t most)
{
    uint64_t range = (uint64_t)most - (uint64_t)least + 1;
    plan_fill_by(p, generator, RANDOM_INTEGERS, out,
                 (struct random_attributes){.least = least, .range = range});
}

void plan_integers(struct plan *p, struct generator generator, const view *out, int64_t from,
                   int64_t to)
{
    enum dtype dtype = out->dtype;
    if (from >= to)
        plan_refuse(p, "from is %ld, but must be below to, which is %ld", from, to);
    if (!expect_dtype_in(p, out, REALS))
        return;

    int64_t highest = last_consecutive(dtype);
    if (dtype_in(dtype, ALL_FLOATS))
        highest = dtype == F16 ? (int64_t)largest_float(F16) : INT64_MAX;
    int64_t lowest = dtype_in(dtype, UNSIGNED_INTS | SET(BOOL)) ? 0 : -highest - (dtype != F16);
    /* Bounds that a float does not hold move inwards, so that rounding cannot pass them. */
    int64_t most = round_down(to - 1, dtype);
    int64_t least = from;
    if (from > INT64_MIN && from <= most)
        least = -round_down(-from, dtype);
    if (from < lowest || to - 1 > highest || least > most)
        plan_refuse(p, "from is %ld and to is %ld, a range that %s cannot hold", from, to,
                    dtype_name(dtype));
    plan_integers_between(p, generator, out, least, most);
}

void plan_any_integers(struct plan *p, struct generator generator, const view *out)
{
    if (expect_dtype_in(p, out, REALS))
        plan_integers_between(p, generator, out, 0, last_consecutive(out->dtype));
}

void plan_permutation(struct plan *p, struct generator generator, int64_t n, const view *out)
{
    expect_range(p, "n", n, 0, INT64_MAX);
    expect_shape(p, out, &n, 1);
    if (expect_dtype_in(p, out, REAL_NUMBERS) && n - 1 > last_consecutive(out->dtype))
        plan_refuse(p, "n is %ld, but %s holds all integers only up to %ld", n,
                    dtype_name(out->dtype), last_consecutive(out->dtype));
    const view *items = out->dtype == I64 ? out : plan_temp_like(p, I64, out);
    plan_fill_by(p, generator, RANDOM_PERMUTATION, items, (struct random_attributes){0});
    plan_copy(p, out, items);
}

void plan_multinomial(struct plan *p, struct generator generator, const view *self, int64_t samples,
                      bool replacement, const view *out)
{
    expect_dtype_in(p, self, ALL_FLOATS);
    if (!expect_rank(p, self, 1, 2))
        return;
    int64_t rows = self->rank == 2 ? self->shape[0] : 1;
    int64_t categories = self->shape[self->rank - 1];
    if (categories == 0)
        plan_refuse(p, "self is %s, but must have a category", shape_text(self).chars);
    expect_range(p, "numSamples", samples, 1, replacement ? INT64_MAX : categories);
    expect_dtype(p, out, I64);
    expect_shape(p, out, (int64_t[]){rows, samples} + 2 - self->rank, self->rank);

    enum dtype dtype = dtype_promote(self->dtype, F32);
    struct step step = {.op = RANDOM_CHOICE, .out = {out}};
    step.out[CHOICE_SUMS] = plan_temp(p, F64, (int64_t[]){rows, 2 * choice_leaves(categories)}, 2);
    if (replacement || samples == 1) {
        step.in[RANDOM_SOURCE] = plan_dense_as(p, self, dtype);
    } else {
        step.in[RANDOM_SOURCE] = step.out[CHOICE_WEIGHTS] = plan_temp_like(p, dtype, self);
        plan_map_step(p, MAP_ADD, dtype, step.in[RANDOM_SOURCE], VIEWS(self, plan_real(p, 0)));
    }
    plan_draw(p, generator, step, (struct random_attributes){0});
}
