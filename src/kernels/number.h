/* Single elements of a dtype that is known only at run time. */
#pragma once

#include "base/half.h"
#include "kernels/convert.h"
#include "steps/step.h"

/* An input of one element, of any standard dtype. */
static inline double input_real(const struct bound_step *bound, int slot)
{
    double value;
    convert(&value, F64, bound->in[slot], bound->step->in[slot]->dtype, 1, false);
    return value;
}

static inline int64_t input_integer(const struct bound_step *bound, int slot)
{
    int64_t value;
    convert(&value, I64, bound->in[slot], bound->step->in[slot]->dtype, 1, false);
    return value;
}

/* The dtype is one of ALL_FLOATS. */
INLINE double load_float(enum dtype dtype, const char *base, int64_t index)
{
    switch (dtype) {
    case F32: return ((const float *)base)[index];
    case F16: return f16_to_float(((const uint16_t *)base)[index]);
    case BF16: return bf16_to_float(((const uint16_t *)base)[index]);
    default: return ((const double *)base)[index];
    }
}

INLINE void store_float(enum dtype dtype, char *base, int64_t index, double value)
{
    switch (dtype) {
    case F32: ((float *)base)[index] = (float)value; break;
    case F16: ((uint16_t *)base)[index] = float_to_f16((float)value); break;
    case BF16: ((uint16_t *)base)[index] = float_to_bf16((float)value); break;
    default: ((double *)base)[index] = value; break;
    }
}

/* The value that storing and loading would give. */
INLINE double round_float(enum dtype dtype, double value)
{
    switch (dtype) {
    case F32: return (float)value;
    case F16: return f16_to_float(float_to_f16((float)value));
    case BF16: return bf16_to_float(float_to_bf16((float)value));
    default: return value;
    }
}
