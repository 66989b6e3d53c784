/* For sources that are compiled for floating-point and integer lanes alike. */
#pragma once

#include "kernels/vec.h"

#if defined(LANE_IS_f32) || defined(LANE_IS_f64)
#define LANE_IS_FLOAT 1
#define LANE_LOWEST (-INFINITY)
#define LANE_HIGHEST INFINITY
#else
#define LANE_IS_FLOAT 0
#endif

#if defined(LANE_IS_f32)
typedef float lane;
typedef vi32 vlane_mask;
#elif defined(LANE_IS_f64)
typedef double lane;
typedef vi64 vlane_mask;
#elif defined(LANE_IS_u8)
typedef uint8_t lane;
typedef vi8 vlane_mask;
#define LANE_LOWEST 0
#define LANE_HIGHEST UINT8_MAX
#elif defined(LANE_IS_i8)
typedef int8_t lane;
typedef vi8 vlane_mask;
#define LANE_LOWEST INT8_MIN
#define LANE_HIGHEST INT8_MAX
#elif defined(LANE_IS_i16)
typedef int16_t lane;
typedef vi16 vlane_mask;
#define LANE_LOWEST INT16_MIN
#define LANE_HIGHEST INT16_MAX
#elif defined(LANE_IS_i32)
typedef int32_t lane;
typedef vi32 vlane_mask;
#define LANE_LOWEST INT32_MIN
#define LANE_HIGHEST INT32_MAX
#else
typedef int64_t lane;
typedef vi64 vlane_mask;
#define LANE_LOWEST INT64_MIN
#define LANE_HIGHEST INT64_MAX
#endif

typedef lane vlane __attribute__((vector_size(VBYTES)));

enum { LANES = VBYTES / sizeof(lane) };

INLINE vlane lane_splat(lane value) { return value - (vlane){0}; }

INLINE vlane lane_load(const void *base, int64_t index)
{
    return (vlane)vload_bytes((const char *)base + index * (int64_t)sizeof(lane));
}

INLINE void lane_store(void *base, int64_t index, vlane value)
{
    vstore_bytes((char *)base + index * (int64_t)sizeof(lane), (vi8)value);
}

INLINE vlane lane_select(vlane_mask mask, vlane a, vlane b)
{
    return (vlane)vblend((vi8)mask, (vi8)a, (vi8)b);
}

#if LANE_IS_FLOAT
INLINE vlane_mask lane_is_nan(vlane x) { return x != x; }
#else
INLINE vlane_mask lane_is_nan(vlane x) { return (vlane_mask)x & 0; }
#endif

/* 0, 1, 2 and so on. */
INLINE vlane_mask lane_numbers(void)
{
    vlane_mask numbers = {0};
#pragma GCC unroll 64
    for (int i = 0; i < LANES; i++)
        numbers[i] = (int8_t)i;
    return numbers;
}
