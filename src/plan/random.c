#include "plan/random.h"

#include "steps/random.h"

void plan_uniform(struct plan *p, const view *out, double low, double high, int64_t seed,
                  int64_t offset)
{
    struct random_attributes attributes = {(uint64_t)seed, (uint64_t)offset, low, high};
    struct step step = {ENGINE_RANDOM, RANDOM_UNIFORM, .out = {out}, .attributes = &attributes};
    plan_step(p, &step, sizeof attributes);
}
