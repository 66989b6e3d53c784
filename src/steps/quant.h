/* The quantisation engine's steps. docs/quantisation.md has the formats and the rounding rules.
 *
 * Operands are dense, and parameters are F32, unless a step says otherwise. Codes are a run of
 * bytes in the step's format, whatever the dtype of their view. Rows of four-bit codes are even. */
#pragma once

#include "steps/step.h"

enum quant_op {
    /* With struct affine_attributes. In: x, scale, offset or null. Out: y. */
    QUANT_DIVIDE,     /* codes = x / scale + offset */
    QUANT_MULTIPLY,   /* codes = x * scale + offset */
    QUANT_DEQUANTISE, /* y = (codes + offset) * scale */
    QUANT_FAKE,       /* PyTorch's fake quantisation; the second output is its mask */

    /* With struct dynamic_attributes. In: x, smoothing or null, I64 ends of groups or null.
     * Out: codes, scales, offsets or null, and for blocks of several parts two floats a part. */
    QUANT_BLOCKS,  /* smoothing has a factor for each column, for each group of rows */
    QUANT_COLUMNS, /* a block is a column of a matrix; smoothing has a factor for each row */

    /* In: I64 indices, and bytes. Out: bytes, with any strides. The attribute is the int axis. */
    QUANT_SCATTER,
    /* In: scales. Out: 64-bit words. The attribute is the enum quant_rounding. */
    QUANT_PACK_SCALES,
    /* Turns (n * gamma + beta) * scale + offset into n * multiplier + addend, with fold_attributes.
     * In: those four, of any real dtype; each may be null or a single value.
     * Out: multipliers, and addends or null, both padded with zeros. */
    QUANT_FOLD,
};

enum quant_rounding { QUANT_TO_EVEN, QUANT_AWAY, QUANT_FLOOR, QUANT_CEIL, QUANT_TRUNCATE };

/* The largest finite value of a format of at most 8 bits. */
static inline float quant_highest(enum dtype format)
{
    switch (format) {
    case U8: return UINT8_MAX;
    case I8: return INT8_MAX;
    case I4: return 7;
    case F4_E2M1: return 6;
    case F8_E4M3: return 448;
    default: return 57344;
    }
}

static inline float quant_lowest(enum dtype format)
{
    if (format == U8)
        return 0;
    return -quant_highest(format) - (format == I8 || format == I4 ? 1.0F : 0.0F);
}

/* Kernels read arrays of fp32 in whole multiples of this. */
enum { QUANT_PADDING = 64 };

static inline int64_t quant_padded(int64_t count)
{
    return ceil_div(count, QUANT_PADDING) * QUANT_PADDING;
}

/* Element i takes parameter i / run % count of each parameter, whose count may be 1. */
struct affine_attributes {
    enum dtype format;
    enum quant_rounding rounding;
    bool scale_twice;
    int64_t elements;
    int64_t run;
    float lowest, highest; /* of QUANT_FAKE */
};

struct fold_attributes {
    int64_t columns;
    bool divides; /* by the scale */
};

/* How a scale follows from the data. */
struct dynamic_rule {
    enum dtype format;
    bool asymmetric;
    float lowest, highest; /* the codes to which the extremes go */
    float least_scale;
};

struct dynamic_attributes {
    struct dynamic_rule rule;
    int64_t matrices, rows, columns;
    int64_t block_rows, block_columns; /* no larger than a matrix */
    int64_t parts;                     /* into which a block is cut, to occupy several threads */
};

enum { MX_BLOCK = 32 };

struct mx_rule {
    enum dtype format;
    enum quant_rounding rounding;
    bool never_saturates; /* the scale is rounded up, not down as the OCP specification has it */
};

/* A row's scales come in pairs. */
static inline int64_t mx_scales_in_row(int64_t columns)
{
    return 2 * ceil_div(columns, 2 * MX_BLOCK);
}
