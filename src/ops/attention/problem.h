/* One description of an attention problem, which every version of every operator is brought to. */
#pragma once

#include "ops/attention/layout.h"
#include "steps/attention.h"

struct attention {
    const view *in[MAX_STEP_INPUTS]; /* as steps/attention.h has them, but with any strides */
    struct attention_attributes *attributes;
    bool roomy;      /* a bias or a mask may be larger than the scores */
    bool has_slopes; /* from which the bias is made */
};

/* Sequences that fill their tensors and see all keys. False if the plan has failed. */
bool plan_sequences(struct plan *p, struct attention *a, int64_t count, int64_t query_length,
                    int64_t key_length);

enum side { QUERIES, KEYS };
/* A length for each sequence, or one for all. A null list changes nothing. */
void set_lengths(struct plan *p, struct attention *a, enum side side, const int_list *lengths);
/* Where each packed sequence ends. Zeros after the last stand for empty ones. */
void set_ends(struct plan *p, struct attention *a, enum side side, const int_list *ends);
/* Numbers the scores, once all lengths are set, and returns how many they are. */
int64_t count_scores(struct attention *a);

enum sparse_mode {
    SPARSE_MASK_IN_BAND,
    SPARSE_MASK,
    SPARSE_CAUSAL_FROM_TOP,
    SPARSE_CAUSAL_FROM_BOTTOM,
    SPARSE_BAND,
    SPARSE_PREFIX_AND_MASK,
    SPARSE_PREFIX,
    SPARSE_BAND_LAST,
    SPARSE_BAND_FIRST,
};

struct sparsity {
    int64_t mode;
    const view *mask;
    int64_t before, after; /* preTokens and nextTokens */
    const int_list *prefix;
};

/* These need the lengths and the query. */
void set_sparsity(struct plan *p, struct attention *a, const struct sparsity *sparsity);
enum pse_type { PSE_AFTER_SCALE, PSE_BEFORE_SCALE, PSE_SLOPES, PSE_ROOTED_SLOPES };
void set_bias(struct plan *p, struct attention *a, const view *bias, int64_t type);
/* ALiBi: query i and key j get a bias of -slope · |i + shift - j|, or -slope times that
 * distance's square root. */
void set_slopes(struct plan *p, struct attention *a, const view *slopes, int64_t type,
                int64_t shift);
void set_sink(struct plan *p, struct attention *a, const view *sink);

/* Rows that belong to no sequence get zeros, and -inf as their maximum and its like. */
void plan_attention(struct plan *p, const struct attention *a,
                    const view *const outputs[MAX_STEP_OUTPUTS]);

/* In the layout of what they belong to. The last two may be null. */
struct gradients {
    const view *query, *key, *value, *bias, *sink;
};

void plan_attention_backward(struct plan *p, const struct attention *a, struct gradients gradients);
