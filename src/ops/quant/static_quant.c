/* Quantisation with scales and offsets that the caller gives. */
#include "ops/quant/static_quant.h"

#include "plan/reduce.h"

/* An affine step, whose parameters run along one dimension of the values. */
struct affine {
    enum quant_op op;
    const view *values; /* the input or the output, whichever is not quantised */
    const view *scale, *offset;
    int dim;
    struct affine_attributes attributes;
};

/* With single parameters, clients leave the axis at a default that need not exist. */
static int expect_axis(struct plan *p, int64_t axis, const struct affine *a)
{
    if (view_count(a->scale) == 1 && (!a->offset || view_count(a->offset) == 1))
        return 0;
    return expect_dim(p, "axis", axis, a->values);
}

static bool expect_affine(struct plan *p, const struct affine *a)
{
    return expect_dtype_in(p, a->values, FLOATS) &&
           expect_parameter(p, a->scale, FLOATS, a->values, a->dim) &&
           expect_parameter(p, a->offset, OFFSETS, a->values, a->dim);
}

static void plan_affine(struct plan *p, struct affine *a, const view *in, const view *out,
                        const view *mask)
{
    if (!plan_ok(p))
        return;
    const view *values = a->values;
    a->attributes.elements = view_count(values);
    a->attributes.run = shape_count(values->shape + a->dim + 1, values->rank - a->dim - 1);
    struct staged result = plan_stage(p, out);
    struct staged inside = plan_stage(p, mask);
    struct step step = {.engine = ENGINE_QUANT,
                        .op = a->op,
                        .out = {result.dense, inside.dense},
                        .in = {plan_dense(p, plan_code_storage(p, in)),
                               plan_dense_as(p, a->scale, F32), plan_dense_as(p, a->offset, F32)},
                        .attributes = &a->attributes};
    plan_step(p, &step, sizeof a->attributes);
    plan_deliver(p, result);
    plan_deliver(p, inside);
}

void plan_quantize(struct plan *p, const view *x, const view *scales, const view *zero_points,
                   enum dtype dtype, int64_t axis, const view *out)
{
    struct affine a = {QUANT_DIVIDE, x, scales, zero_points, .attributes.format = dtype};
    a.dim = expect_axis(p, axis, &a);
    expect_affine(p, &a);
    expect_dtype_in(p, out, BYTE_CODES | SET(U8) | SET(I32));
    expect_dtype_attribute(p, "dtype", dtype, out);
    expect_same_shape(p, out, x);
    plan_affine(p, &a, x, out, NULL);
}

void plan_ascend_quant(struct plan *p, const view *x, const view *scale, const view *offset,
                       bool sqrt_mode, const char *round_mode, enum dtype dtype, int64_t axis,
                       const view *y)
{
    static const enum quant_rounding roundings[] = {QUANT_TO_EVEN, QUANT_TO_EVEN, QUANT_FLOOR,
                                                    QUANT_CEIL, QUANT_TRUNCATE};
    int mode = expect_choice(p, "roundMode", round_mode,
                             CHOICES("round", "rint", "floor", "ceil", "trunc"));
    struct affine a = {QUANT_MULTIPLY, x, scale, offset,
                       .attributes = {format_of(y), roundings[mode], .scale_twice = sqrt_mode}};
    a.dim = expect_axis(p, axis, &a);
    expect_affine(p, &a);
    expect_codes(p, y, CODES, x);
    expect_format_attribute(p, dtype, y);
    plan_affine(p, &a, x, y, NULL);
}

void plan_ascend_anti_quant(struct plan *p, const view *x, const view *scale, const view *offset,
                            enum dtype dtype, bool sqrt_mode, const view *y)
{
    struct affine a = {QUANT_DEQUANTISE, y, scale, offset,
                       .attributes = {format_of(x), .scale_twice = sqrt_mode}};
    a.dim = expect_axis(p, -1, &a);
    expect_codes(p, x, CODES, y);
    expect_affine(p, &a);
    expect_dtype_attribute(p, "dstType", dtype, y);
    plan_affine(p, &a, x, y, NULL);
}

/* ---- Scattering ---- */

static bool expect_updates_fit(struct plan *p, const view *updates, const view *self, int axis)
{
    bool fits = updates->rank == self->rank;
    for (int dim = 0; fits && dim < self->rank; dim++)
        fits = dim == 0 || dim == axis ? updates->shape[dim] <= self->shape[dim]
                                       : updates->shape[dim] == self->shape[dim];
    if (fits)
        return plan_ok(p);
    return plan_refuse(p, "%s is %s, but %s is %s: it may be smaller in dimensions 0 and %d alone",
                       updates->name, shape_text(updates).chars, self->name, shape_text(self).chars,
                       axis);
}

void plan_quant_scatter(struct plan *p, const view *self, const view *indices, const view *updates,
                        const view *scales, const view *zero_points, int64_t axis,
                        int64_t quant_axis, int64_t reduction)
{
    expect_dtype_in(p, self, BYTE_CODES);
    expect_dtype_in(p, indices, INDEX_DTYPES);
    expect_rank(p, self, 3, MAX_RANK);
    int dim = expect_dim(p, "axis", axis, self);
    if (dim == 0 || dim == self->rank - 1)
        plan_refuse(p, "axis is %ld, but may be neither the first nor the last dimension of %s",
                    axis, self->name);
    if (expect_dim(p, "quantAxis", quant_axis, self) != self->rank - 1)
        plan_refuse(p, "quantAxis is %ld, but must be the last dimension of %s", quant_axis,
                    self->name);
    if (reduction != 1)
        plan_refuse(p, "reduction is %ld, but must be 1, which overwrites", reduction);
    if (!plan_ok(p) || !expect_updates_fit(p, updates, self, dim))
        return;
    expect_shape(p, indices, (int64_t[]){updates->shape[0], 2}, indices->rank == 2 ? 2 : 1);
    struct affine a = {QUANT_DIVIDE, updates,        scales,
                       zero_points,  self->rank - 1, {.format = self->dtype}};
    if (!expect_affine(p, &a) || view_count(updates) == 0)
        return;

    const view *codes = plan_temp_like(p, U8, updates);
    plan_affine(p, &a, updates, codes, NULL);
    struct step step = {.engine = ENGINE_QUANT,
                        .op = QUANT_SCATTER,
                        .out = {plan_reinterpret(p, self, U8)},
                        .in = {plan_dense_as(p, indices, I64), codes},
                        .attributes = &dim};
    plan_step(p, &step, sizeof dim);
}

/* ---- Fake quantisation ---- */

static struct affine expect_fake_quant(struct plan *p, const view *self, const view *scale,
                                       const view *zero_point, int dim, int64_t lowest,
                                       int64_t highest, const view *out, const view *mask)
{
    struct affine a = {QUANT_FAKE, self, scale,
                       zero_point, dim,  {.lowest = (float)lowest, .highest = (float)highest}};
    expect_affine(p, &a);
    expect_dtype_in(p, zero_point, INDEX_DTYPES);
    expect_range(p, "quantMax", highest, lowest, INT64_MAX);
    expect_like(p, out, self);
    expect_dtype(p, mask, BOOL);
    expect_same_shape(p, mask, self);
    return a;
}

void plan_fake_quant_per_channel(struct plan *p, const view *self, const view *scale,
                                 const view *zero_point, int64_t axis, int64_t lowest,
                                 int64_t highest, const view *out, const view *mask)
{
    int dim = expect_dim(p, "axis", axis, self);
    struct affine a =
        expect_fake_quant(p, self, scale, zero_point, dim, lowest, highest, out, mask);
    plan_affine(p, &a, self, out, mask);
}

void plan_fake_quant_per_tensor(struct plan *p, const view *self, const view *scale,
                                const view *zero_point, float enabled, int64_t lowest,
                                int64_t highest, const view *out, const view *mask)
{
    expect_one_element(p, scale);
    expect_one_element(p, zero_point);
    struct affine a = expect_fake_quant(p, self, scale, zero_point, 0, lowest, highest, out, mask);
    if (enabled >= 1) {
        plan_affine(p, &a, self, out, mask);
    } else if (plan_ok(p)) {
        plan_copy(p, out, self);
        plan_fill(p, mask, 1);
    }
}

/* ---- Parameters of quantised matrix products ---- */

void plan_trans_quant_param(struct plan *p, const view *scale, const view *offset,
                            int64_t round_mode, const view *out)
{
    expect_dtype(p, scale, F32);
    if (offset)
        plan_refuse(p, "offset is given, but no open source shows how it is packed");
    expect_range(p, "roundMode", round_mode, 0, 1);
    expect_dtype_in(p, out, SET(I64) | SET(U64));
    if (!expect_same_shape(p, out, scale))
        return;

    enum quant_rounding rounding = round_mode == 0 ? QUANT_TRUNCATE : QUANT_TO_EVEN;
    struct staged words = plan_stage(p, out);
    struct step step = {.engine = ENGINE_QUANT,
                        .op = QUANT_PACK_SCALES,
                        .out = {words.dense},
                        .in = {plan_dense(p, scale)},
                        .attributes = &rounding};
    plan_step(p, &step, sizeof rounding);
    plan_deliver(p, words);
}
