/* Steps that draw random numbers. steps/random.h defines the sequence. */
#pragma once

#include "plan/plan.h"
#include "steps/random.h"

/* A generator's state. Under capture it lies in tensors, which are read when the step runs. */
struct generator {
    uint64_t seed, offset;
    const view *seed_tensor, *offset_tensor; /* added to those above */
};

static inline struct generator seeded(uint64_t seed, uint64_t offset)
{
    return (struct generator){seed, offset};
}

static inline struct generator seeded_on_device(const view *seed, const view *offset,
                                                uint64_t further_offset)
{
    return (struct generator){0, further_offset, seed, offset};
}

/* Completes the step and its attributes with the generator. The first output may have any strides.
 */
void plan_draw(struct plan *p, struct generator generator, struct step step,
               struct random_attributes attributes);
/* Fills an output of a floating or complex dtype from [low, high). */
void plan_uniform(struct plan *p, const view *out, double low, double high, int64_t seed,
                  int64_t offset);
