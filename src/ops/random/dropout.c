#include "ops/random/dropout.h"

#include "ops/random/distributions.h"
#include "steps/dropout_mask.h"

static bool expect_mask(struct plan *p, const view *mask, int64_t elements)
{
    if (expect_dtype(p, mask, U8) && view_count(mask) < dropout_mask_bytes(elements))
        plan_refuse(p, "%s is %s, but %ld elements need %ld bytes", mask->name,
                    shape_text(mask).chars, elements, dropout_mask_bytes(elements));
    return plan_ok(p);
}

static void plan_mask_bits(struct plan *p, struct generator generator, int64_t elements,
                           double probability, const view *mask)
{
    expect_mask(p, mask, elements);
    plan_draw(p, generator, (struct step){.op = RANDOM_MASK, .out = {mask}},
              (struct random_attributes){.probability = probability});
}

void plan_dropout_mask(struct plan *p, struct generator generator, const int_list *shape,
                       double probability, enum dtype precision, const view *out)
{
    int64_t elements = 1;
    for (int i = 0; i < shape->count && plan_ok(p); i++)
        if (shape->items[i] < 0 || __builtin_mul_overflow(elements, shape->items[i], &elements) ||
            elements > INT64_MAX / 2)
            plan_refuse(p, "shape is %s, which no tensor can have",
                        text_of_ints(shape->items, shape->count).chars);
    if (!dtype_in(precision, ALL_FLOATS))
        plan_refuse(p, "probDataType is %s, but must be one of %s", dtype_name(precision),
                    dtype_set_text(ALL_FLOATS).chars);
    if (expect_probability(p, "prob", probability))
        plan_mask_bits(p, generator, elements, probability, out);
}

void plan_apply_dropout(struct plan *p, const view *self, const view *mask, double probability,
                        const view *out)
{
    expect_dtype_in(p, self, ALL_FLOATS);
    expect_like(p, out, self);
    expect_probability(p, "prob", probability);
    double scale = probability < 1 ? 1 / (1 - probability) : 0;

    if (mask->dtype == BOOL) {
        expect_broadcasts_to(p, mask, self);
        plan_map_step(p, MAP_WHERE, out->dtype, out, VIEWS(mask, self, plan_real(p, 0)));
        plan_map_step(p, MAP_MUL, out->dtype, out, VIEWS(out, plan_real(p, scale)));
        return;
    }
    expect_mask(p, mask, view_count(self));
    struct random_attributes attributes = {.scale = scale};
    struct step step = {ENGINE_RANDOM, RANDOM_APPLY_MASK, .in_place = true,
                        .out = {plan_dense_for(p, out)}, .attributes = &attributes};
    step.in[RANDOM_SOURCE] = plan_dense(p, self);
    step.in[RANDOM_KEPT] = plan_dense(p, mask);
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, step.out[0]);
}

void plan_dropout(struct plan *p, struct generator generator, const view *input,
                  const view *noise_shape, double probability, const view *out, const view *mask)
{
    if (noise_shape && view_count(noise_shape) > 0)
        plan_refuse(p, "noiseShape is given, but a mask that broadcasts is not implemented");
    expect_probability(p, "p", probability);
    plan_mask_bits(p, generator, view_count(input), probability, mask);
    plan_apply_dropout(p, input, mask, probability, out);
}
