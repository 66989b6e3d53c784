/* Quantised caches, queries and outputs in inference. */
#pragma once

#include "ops/attention/inference.h"
#include "ops/attention/problem.h"

/* The dtypes of a cache's codes. An int32 holds eight of four bits. */
enum { CACHE_CODES = SET(I8) | SET(I4) | SET(I32) };

/* Codes of four bits as U8, two in each; any other view as it is. Null gives null. */
const view *plan_code_bytes(struct plan *p, const view *codes);
/* The numbers in a head of a cache that is [B, N, S, D] and has been through plan_code_bytes. */
int64_t cache_width(const view *cache);

/* Sets the scales and offsets of both caches. */
void set_decodings(struct plan *p, struct attention *a, const struct inference *call);
/* An int8 query, [B, N, S, D], as floats; any other as it is. */
const view *plan_decoded_query(struct plan *p, const struct inference *call, const view *query,
                               const char *layout);

/* Checks the output's dtype. Returns where attention is to put its result: the output itself, or a
 * temporary for plan_encoded_output. */
const view *plan_unencoded_output(struct plan *p, const struct inference *call, const view *out);
void plan_encoded_output(struct plan *p, const struct inference *call, const view *out,
                         const view *result);
