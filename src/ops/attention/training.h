/* The FlashAttentionScore family. Its versions differ only in which of these arguments they have.
 */
#pragma once

#include "ops/ops.h"

struct training {
    const view *query, *key, *value, *query_rope, *key_rope;
    const view *pse, *drop_mask, *padding_mask, *mask, *sink;
    const int_list *prefix, *query_ends, *key_ends;
    const int_list *query_start, *key_start;
    double scale, keep_probability;
    int64_t before, after, heads, inner_precise, sparse_mode;
    int64_t pse_type;
    bool seeded; /* dropout can then do without a mask */
    int64_t seed, offset;
    const char *layout, *softmax_layout;
    /* Of float8 inputs, which are refused. */
    const view *query_scale, *key_scale, *value_scale, *gradient_scale, *out_scale;
    int64_t out_dtype;

    /* Outputs of the forward call, and inputs of the backward one. */
    const view *maximum, *total, *out;
    const view *softmax; /* neither written nor read */

    const view *out_gradient;
    const view *query_gradient, *key_gradient, *value_gradient;
    const view *query_rope_gradient, *key_rope_gradient, *pse_gradient, *sink_gradient;
};

/* Initialisers from the parameters that every version has, by their names in the table. */
#define TRAINING_INPUTS                                                                       \
    .query = query, .key = key, .value = value, .pse = pse, .drop_mask = dropMask,            \
    .padding_mask = paddingMask, .mask = attenMask, .prefix = prefix, .scale = scale,         \
    .keep_probability = keepProb, .before = preTokens, .after = nextTokens, .heads = headNum, \
    .layout = inputLayout, .inner_precise = innerPrecise, .sparse_mode = sparseMode
#define FORWARD_ARGUMENTS                                                                     \
    TRAINING_INPUTS, .maximum = softmaxMaxOut, .total = softmaxSumOut, .softmax = softmaxOut, \
        .out = attentionOut
#define BACKWARD_ARGUMENTS                                                                      \
    TRAINING_INPUTS, .maximum = softmaxMax, .total = softmaxSum, .softmax = softmaxIn,          \
        .out = attentionIn, .out_gradient = dy, .query_gradient = dqOut, .key_gradient = dkOut, \
        .value_gradient = dvOut, .pse_gradient = dpseOut

void plan_training(struct plan *p, const struct training *t);
void plan_training_backward(struct plan *p, const struct training *t);
