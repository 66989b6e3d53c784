#include "plan/random.h"

#include "plan/checks.h"
#include "plan/elementwise.h"
#include "plan/reduce.h"

/* A word takes about as long as this much arithmetic. */
enum { FLOPS_PER_DRAW = 32 };

static const view *state_tensor(struct plan *p, const view *v)
{
    expect_dtype_in(p, v, SET(I64) | SET(U64));
    expect_one_element(p, v);
    return v;
}

void plan_draw(struct plan *p, struct generator generator, struct step step,
               struct random_attributes attributes)
{
    const view *out = step.out[0];
    attributes.seed = generator.seed;
    attributes.offset = generator.offset;
    step.engine = ENGINE_RANDOM;
    step.attributes = &attributes;
    step.in[RANDOM_SEED] = state_tensor(p, generator.seed_tensor);
    step.in[RANDOM_OFFSET] = state_tensor(p, generator.offset_tensor);
    step.out[0] = plan_dense_for(p, out);
    step.flops = min_i64(view_count(out), INT32_MAX) * FLOPS_PER_DRAW;
    plan_step(p, &step, sizeof attributes);
    plan_copy(p, out, step.out[0]);
}

void plan_uniform(struct plan *p, const view *out, double low, double high, int64_t seed,
                  int64_t offset)
{
    plan_draw(p, seeded(seed, offset), (struct step){.op = RANDOM_UNIFORM, .out = {out}},
              (struct random_attributes){.low = low, .high = high});
}
