#pragma once

#include "ops/ops.h"
#include "plan/random.h"

void plan_uniform_fill(struct plan *p, struct generator generator, const view *out, double from,
                       double to);
/* The mean and the deviation are constants or tensors. */
void plan_normal(struct plan *p, struct generator generator, const view *out, const view *mean,
                 const view *deviation);
void plan_exponential_fill(struct plan *p, struct generator generator, const view *out,
                           int64_t count, double rate);
/* The probability is a constant or a tensor. */
void plan_bernoulli(struct plan *p, struct generator generator, const view *model,
                    const view *probability, const view *out);
void plan_integers(struct plan *p, struct generator generator, const view *out, int64_t from,
                   int64_t to);
void plan_any_integers(struct plan *p, struct generator generator, const view *out);
void plan_permutation(struct plan *p, struct generator generator, int64_t n, const view *out);
void plan_multinomial(struct plan *p, struct generator generator, const view *self, int64_t samples,
                      bool replacement, const view *out);

bool expect_probability(struct plan *p, const char *name, double probability);
