#include "ops/other/sequence.h"

#include <math.h>

#include "steps/sequence.h"

/* The output may have any shape, and is filled in row-major order. */
static void plan_sequence(struct plan *p, enum sequence_op op, const view *out,
                          struct sequence_attributes attributes)
{
    int64_t count = view_count(out);
    const view *whole = plan_try_reshape(p, out, &count, 1) ? out : plan_dense_for(p, out);
    struct step step = {ENGINE_SEQUENCE, (int)op, .out = {plan_reshape(p, whole, &count, 1)},
                        .attributes = &attributes};
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, whole);
}

static bool expect_finite(struct plan *p, const view *scalar)
{
    if (expect_dtype_in(p, scalar, REALS) && !isfinite(scalar_real(scalar)))
        plan_refuse(p, "%s is %g, but must be finite", scalar->name, scalar_real(scalar));
    return plan_ok(p);
}

static int64_t truncated(struct plan *p, const view *scalar)
{
    double value = scalar_real(scalar);
    if (dtype_in(scalar->dtype, INTS))
        return scalar->value.integer;
    if (fabs(value) < 0x1p63)
        return (int64_t)value;
    plan_refuse(p, "%s is %g, which no integer dtype can hold", scalar->name, value);
    return 1;
}

/* Clients round the length in their own ways, which may differ by one. */
static bool is_about(int64_t count, double span, double step, bool inclusive)
{
    double length = inclusive ? floor(span / step) + 1 : ceil(span / step);
    return fabs((double)count - length) <= 1;
}

void plan_range(struct plan *p, const view *start, const view *end, const view *step,
                bool inclusive, const view *out)
{
    expect_dtype_in(p, out, REAL_NUMBERS);
    if (!expect_finite(p, start) || !expect_finite(p, end) || !expect_finite(p, step))
        return;
    double span = scalar_real(end) - scalar_real(start);
    double stride = scalar_real(step);
    if (start->dtype == I64 && end->dtype == I64) /* whose difference a double could lose */
        span = (double)((__int128)end->value.integer - start->value.integer);
    if (stride == 0 || span / stride < 0) {
        plan_refuse(p, "step is %g, which does not lead from start, %g, to end, %g", stride,
                    scalar_real(start), scalar_real(end));
        return;
    }

    bool integral = dtype_in(out->dtype, INTS);
    bool fits = is_about(view_count(out), span, stride, inclusive);
    struct sequence_attributes attributes = {{.real = scalar_real(start)}, {.real = stride}};
    if (integral) {
        attributes.start.integer = truncated(p, start);
        attributes.step.integer = truncated(p, step);
        if (attributes.step.integer == 0)
            plan_refuse(p, "step is %g, which is 0 in %s", stride, dtype_name(out->dtype));
        fits |= is_about(view_count(out), trunc(scalar_real(end)) - trunc(scalar_real(start)),
                         trunc(stride), inclusive);
    }
    if (!fits)
        plan_refuse(p, "%s is %s, but there are %g steps of %g from start to end", out->name,
                    shape_text(out).chars, span / stride, stride);
    plan_sequence(p, integral ? SEQUENCE_INTEGERS : SEQUENCE_REALS, out, attributes);
}

static struct sequence_attributes between(double start, double end, int64_t steps)
{
    double gaps = (double)(steps - 1);
    double step = isfinite(end - start) ? (end - start) / gaps : end / gaps - start / gaps;
    return (struct sequence_attributes){{.real = start}, {.real = steps > 1 ? step : 0}, end};
}

static bool expect_steps(struct plan *p, int64_t steps, const view *out)
{
    if (expect_range(p, "steps", steps, 0, INT64_MAX) && view_count(out) != steps)
        plan_refuse(p, "%s is %s, but steps is %ld", out->name, shape_text(out).chars, steps);
    return plan_ok(p);
}

static double imaginary_part(const view *scalar)
{
    return scalar->dtype == C128 ? scalar->value.parts[1] : 0;
}

void plan_linspace(struct plan *p, const view *start, const view *end, int64_t steps,
                   const view *out)
{
    bool is_complex = dtype_in(out->dtype, COMPLEX);
    expect_dtype_in(p, out, NUMBERS);
    expect_dtype_in(p, start, is_complex ? STANDARD : REALS);
    expect_dtype_in(p, end, is_complex ? STANDARD : REALS);
    if (!expect_steps(p, steps, out))
        return;
    double first = scalar_real(start);
    double last = scalar_real(end);
    if (dtype_in(out->dtype, INTS)) {
        first = trunc(first);
        last = trunc(last);
    }
    plan_sequence(p, SEQUENCE_BETWEEN, is_complex ? plan_complex_part(p, out, 0) : out,
                  between(first, last, steps));
    if (is_complex)
        plan_sequence(p, SEQUENCE_BETWEEN, plan_complex_part(p, out, 1),
                      between(imaginary_part(start), imaginary_part(end), steps));
}

void plan_logspace(struct plan *p, const view *start, const view *end, int64_t steps, double base,
                   const view *out)
{
    if (dtype_in(out->dtype, COMPLEX)) {
        const view *exponents = plan_temp_like(p, C128, out);
        plan_linspace(p, start, end, steps, exponents);
        plan_map_step(p, MAP_POW, C128, out, VIEWS(plan_real(p, base), exponents));
        return;
    }
    expect_dtype_in(p, out, NUMBERS);
    expect_dtype_in(p, start, REALS);
    expect_dtype_in(p, end, REALS);
    if (!expect_steps(p, steps, out))
        return;
    bool integral = dtype_in(out->dtype, INTS);
    struct sequence_attributes attributes =
        between(integral ? trunc(scalar_real(start)) : scalar_real(start),
                integral ? trunc(scalar_real(end)) : scalar_real(end), steps);
    attributes.base = base;
    plan_sequence(p, SEQUENCE_POWERS, out, attributes);
}

void plan_sleep(struct plan *p, const int_list *cycles)
{
    /* As much work as would take that long, so that a long pause does not run inside the launch. */
    enum { FLOPS_PER_NANOSECOND = 100 };
    if (!expect_count(p, cycles, 1) ||
        !expect_range(p, "cycles[0]", cycles->items[0], 1, INT64_MAX / FLOPS_PER_NANOSECOND))
        return;
    struct sequence_attributes attributes = {{.integer = cycles->items[0]}};
    /* A step with no output would be dropped. */
    struct step step = {ENGINE_SEQUENCE,
                        SEQUENCE_PAUSE,
                        .partial = true,
                        .flops = cycles->items[0] * FLOPS_PER_NANOSECOND,
                        .out = {plan_temp(p, U8, NULL, 0)},
                        .attributes = &attributes};
    plan_step(p, &step, sizeof attributes);
}
