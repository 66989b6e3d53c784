/* For sources that are compiled for both fp32 and fp64 lanes: `real` is the one at hand. */
#pragma once

#include "kernels/vec.h"

#if defined(LANE_IS_f64)
typedef double real;
typedef vf64 vreal;
typedef vi64 vmask;
#else
typedef float real;
typedef vf32 vreal;
typedef vi32 vmask;
#endif

enum { REAL_LANES = VBYTES / sizeof(real), REAL_IS_F64 = sizeof(real) == sizeof(double) };

INLINE vreal vconst(double value) { return (real)value - (vreal){0}; }
