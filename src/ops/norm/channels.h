/* What batch and group norm share: their steps on the channels engine. */
#pragma once

#include "ops/ops.h"
#include "steps/channels.h"

/* A step in terms of the operator's arguments, which may have any strides and dtypes. */
struct channels_call {
    enum channels_op op;
    struct channels_attributes attributes; /* the shape is that of NCHW: inner is H·W */
    const view *in[MAX_STEP_INPUTS];
    const view *out[MAX_STEP_OUTPUTS];
};

/* Works in channels-last order if X lies so. Statistics and sums over no elements are 0. */
void plan_channels(struct plan *p, const struct channels_call *call);

/* Each of `count` views that is present has `values` elements, in a float dtype that the engine
 * holds exactly beside `model`. */
bool expect_parameters(struct plan *p, const view *model, int64_t values, const view *const *views,
                       size_t count);
#define EXPECT_PARAMETERS(p, model, values, ...)                       \
    expect_parameters(p, model, values, (const view *[]){__VA_ARGS__}, \
                      COUNT_OF(((const view *[]){__VA_ARGS__})))

/* Checks a batch norm's [N, C, ...] input, and gives its shape. */
struct channels_attributes expect_batch(struct plan *p, const view *input);
