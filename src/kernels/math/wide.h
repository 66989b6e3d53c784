/* The lanes of an fp32 vector in fp64, for the few steps that need more than 24 bits. */
#pragma once

#include "kernels/vec.h"

struct wide {
    vf64 low, high;
};

union wide_lanes {
    struct wide halves;
    double all __attribute__((vector_size(2 * VBYTES)));
};

INLINE struct wide vwiden(vf32 x)
{
    union wide_lanes lanes;
    lanes.all = __builtin_convertvector(x, __typeof__(lanes.all));
    return lanes.halves;
}

INLINE vf32 vnarrow(vf64 low, vf64 high)
{
    union wide_lanes lanes = {.halves = {low, high}};
    return __builtin_convertvector(lanes.all, vf32);
}
