/* For sources that are compiled for each type that windows are computed in. */
#pragma once

#include "kernels/engines.h"
#include "kernels/vec.h"

#if defined(LANE_IS_i64)
typedef int64_t lane;
typedef vi64 vlane;
typedef int64_t position;
typedef vi64 vposition;
#define LANE_DTYPE I64
#elif defined(LANE_IS_f64)
typedef double lane;
typedef vf64 vlane;
typedef int64_t position;
typedef vi64 vposition;
#define LANE_DTYPE F64
#else
typedef float lane;
typedef vf32 vlane;
typedef int32_t position;
typedef vi32 vposition;
#define LANE_DTYPE F32
#endif

#define POSITION_DTYPE (sizeof(position) == 8 ? I64 : I32)
enum { LANE_BYTES = sizeof(lane), LANES = VBYTES / LANE_BYTES };
