/* Checks and views that all operators with quantised tensors share. */
#pragma once

#include "ops/ops.h"
#include "steps/quant.h"

enum {
    FP8 = SET(F8_E4M3) | SET(F8_E5M2),
    BYTE_CODES = SET(I8) | FP8,
    CODES = BYTE_CODES | SET(I4) | SET(I32), /* an int32 holds eight int4 */
    MX_CODES = FP8 | SET(F4_E2M1),
    OFFSETS = FLOATS | SET(I8) | SET(U8) | SET(I32) | SET(I64),
};

static inline enum dtype format_of(const view *codes)
{
    return codes->dtype == I32 ? I4 : codes->dtype;
}

/* The tensor has one code for each element of `values`. */
bool expect_codes(struct plan *p, const view *codes, dtype_set dtypes, const view *values);
/* A dstType attribute, which may call an int32 by either name. */
bool expect_format_attribute(struct plan *p, enum dtype dtype, const view *codes);
/* A scale or an offset: one value, or one for each index along a dimension of x. */
bool expect_parameter(struct plan *p, const view *parameter, dtype_set dtypes, const view *x,
                      int dim);
/* The shape of x without its last dimension, which may also stay as 1. */
bool expect_scale_of_each_row(struct plan *p, const view *scales, const view *x);

/* The same memory in a standard dtype, which can be copied. Null stays null. */
const view *plan_code_storage(struct plan *p, const view *codes);

/* An output that a step writes densely, and that plan_deliver then puts in its place. */
struct staged {
    const view *dense;
    const view *storage;
};

struct staged plan_stage(struct plan *p, const view *out);
void plan_deliver(struct plan *p, struct staged out);

struct dynamic_rule symmetric_rule(enum dtype format);
