/* The FusedInferAttentionScore, PromptFlashAttention and IncreFlashAttention families, which differ
 * only in which of these arguments they have. */
#pragma once

#include "ops/ops.h"

/* How the codes of the keys or the values are decoded. */
struct decoding {
    const view *scale, *offset;
    int64_t mode;
};

struct inference {
    const view *query;
    const view_list *keys, *values;
    const view *bias, *mask, *sink;
    int64_t heads, key_heads;
    double scale;
    const char *layout;
    int64_t before, after, sparse_mode, inner_precise, pse_type;
    bool one_query; /* of each sequence; nothing else is accepted */

    const int_list *query_lengths, *key_lengths;
    const int_list *query_start, *key_start;
    const view *query_padding, *key_padding;
    const view *block_table;
    int64_t block_size;
    const view *key_prefix, *value_prefix;
    const int_list *prefix_length;
    const view *query_rope, *key_rope, *key_rope_scale;

    struct decoding key_decoding, value_decoding;
    struct decoding joint_decoding; /* the key's and then the value's, along dimension 0 */
    const view *query_scale;
    int64_t query_quant_mode;
    const view *score_scale, *weight_scale, *sum_scale; /* of an int8 query */
    const view *out_scale, *out_offset;

    const view *out, *log_total;
    bool wants_log_total;
};

/* Initialisers from groups of parameters, by their names in the table. */
#define INFERENCE_ARGUMENTS                                                                 \
    .query = query, .bias = pseShift, .mask = attenMask, .heads = numHeads, .scale = scale, \
    .layout = inputLayout, .key_heads = numKeyValueHeads, .out = attentionOut
#define INT8_ARGUMENTS                                                             \
    .score_scale = deqScale1, .weight_scale = quantScale1, .sum_scale = deqScale2, \
    .out_scale = quantScale2, .out_offset = quantOffset2
#define CACHE_ARGUMENTS                                                               \
    .joint_decoding.scale = antiquantScale, .joint_decoding.offset = antiquantOffset, \
    .block_table = blockTable, .block_size = blockSize, .inner_precise = innerPrecise
#define PROMPT_ARGUMENTS                                                               \
    INFERENCE_ARGUMENTS, .keys = &(view_list){"key", 1, &key},                         \
        .values = &(view_list){"value", 1, &value}, .query_lengths = actualSeqLengths, \
        .before = preTokens, .after = nextTokens
#define INCREMENT_ARGUMENTS                                                             \
    INFERENCE_ARGUMENTS, .keys = key, .values = value, .key_lengths = actualSeqLengths, \
        .sparse_mode = 1, .one_query = true
#define FUSED_ARGUMENTS                                                                       \
    INFERENCE_ARGUMENTS, INT8_ARGUMENTS, CACHE_ARGUMENTS, .keys = key, .values = value,       \
        .query_lengths = actualSeqLengths, .key_lengths = actualSeqLengthsKv,                 \
        .query_padding = queryPaddingSize, .key_padding = kvPaddingSize, .before = preTokens, \
        .after = nextTokens, .sparse_mode = sparseMode, .joint_decoding.mode = antiquantMode, \
                                                        .wants_log_total = softmaxLseFlag,    \
                                                        .log_total = softmaxLseOut
#define FUSED_V2_ARGUMENTS                                                                      \
    FUSED_ARGUMENTS, .key_decoding = {keyAntiquantScale, keyAntiquantOffset, keyAntiquantMode}, \
        .value_decoding = {valueAntiquantScale, valueAntiquantOffset, valueAntiquantMode},      \
        .key_prefix = keySharedPrefix, .value_prefix = valueSharedPrefix,                       \
        .prefix_length = actualSharedPrefixLen
#define FUSED_V3_ARGUMENTS                                            \
    FUSED_V2_ARGUMENTS, .query_rope = queryRope, .key_rope = keyRope, \
        .key_rope_scale = keyRopeAntiquantScale
#define FUSED_V4_ARGUMENTS                                                       \
    FUSED_V3_ARGUMENTS, .query_scale = dequantScaleQuery, .sink = learnableSink, \
        .query_quant_mode = queryQuantMode

void plan_inference(struct plan *p, const struct inference *call);
