/* The map engine's steps: out = op(inputs..., parameters...), element by element.
 *
 * Inputs broadcast to the output's shape. Each operand may have any strides and any standard
 * dtype: inputs are converted to the step's dtype, and the result to the output's. */
#pragma once

#include "steps/step.h"

enum { MAP_MAX_INPUTS = 3, MAP_MAX_PARAMETERS = 3 };

enum map_flag {
    MAP_TO_FLOAT = 1 << 0,    /* integers and bool are computed as floats */
    MAP_PREDICATE = 1 << 1,   /* the result is bool */
    MAP_REAL_RESULT = 1 << 2, /* a complex input gives a real result */
    MAP_SELECTS = 1 << 3,     /* the first input is a bool, and the others are only moved */
    /* A single value or a parameter beside halves keeps fp32 precision. Otherwise it is rounded
     * to the half first, as PyTorch does where it is compared. */
    MAP_WIDE_SCALARS = 1 << 4,
    MAP_COSTLY = 1 << 5,         /* worth threads at a smaller size */
    MAP_COMPLEX_RESULT = 1 << 6, /* of F32 or F64 inputs */
};

enum map_op {
#define OP(name, inputs, dtypes, flags) name,
#include "steps/map_ops.def"
#undef OP
    MAP_OP_COUNT
};

struct map_traits {
    int inputs; /* the step's further inputs are scalar parameters */
    dtype_set dtypes;
    unsigned flags;
};

extern const struct map_traits map_traits[MAP_OP_COUNT];

struct map_attributes {
    enum dtype dtype;
};

static inline enum dtype map_result_dtype(enum map_op op, enum dtype dtype)
{
    if (map_traits[op].flags & MAP_PREDICATE)
        return BOOL;
    if (map_traits[op].flags & MAP_COMPLEX_RESULT)
        return dtype == F64 ? C128 : C64;
    return map_traits[op].flags & MAP_REAL_RESULT ? dtype_real_part(dtype) : dtype;
}
