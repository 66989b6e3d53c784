/* AArch64's NEON. vec.h says what each function does. */
#pragma once

#include <arm_neon.h>

#include "kernels/vec/portable.h"

#define VEC_HAS_FMA 1

INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return vfmaq_f32(c, a, b); }
INLINE vf32 sqrt_f32(vf32 a) { return vsqrtq_f32(a); }
INLINE vf32 rint_f32(vf32 a) { return vrndnq_f32(a); }
INLINE vf32 floor_f32(vf32 a) { return vrndmq_f32(a); }
INLINE vf32 ceil_f32(vf32 a) { return vrndpq_f32(a); }
INLINE vf32 trunc_f32(vf32 a) { return vrndq_f32(a); }

INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) { return vfmaq_f64(c, a, b); }
INLINE vf64 sqrt_f64(vf64 a) { return vsqrtq_f64(a); }
INLINE vf64 rint_f64(vf64 a) { return vrndnq_f64(a); }
INLINE vf64 floor_f64(vf64 a) { return vrndmq_f64(a); }
INLINE vf64 ceil_f64(vf64 a) { return vrndpq_f64(a); }
INLINE vf64 trunc_f64(vf64 a) { return vrndq_f64(a); }

INLINE bool any_set(vi8 mask) { return vmaxvq_u32((uint32x4_t)mask) != 0; }
INLINE vf32 vwiden_f16(vhalves a) { return vcvt_f32_f16((float16x4_t)a); }
INLINE vhalves vnarrow_f16(vf32 a) { return (vhalves)vcvt_f16_f32(a); }
INLINE vu16 vsub_saturated_u16(vu16 a, vu16 b) { return vqsubq_u16(a, b); }
INLINE vu16 vadd_saturated_u16(vu16 a, vu16 b) { return vqaddq_u16(a, b); }
INLINE vi16 vmax_i16(vi16 a, vi16 b) { return vmaxq_s16(a, b); }

INLINE vi32 vmax_i32(vi32 a, vi32 b) { return vmaxq_s32(a, b); }
INLINE vi32 vround_to_i32(vf32 a) { return vcvtnq_s32_f32(a); }

INLINE vi8 vsaturate_to_i8(const vi32 four[4])
{
    int16x8_t low = vqmovn_high_s32(vqmovn_s32(four[0]), four[1]);
    int16x8_t high = vqmovn_high_s32(vqmovn_s32(four[2]), four[3]);
    return vqmovn_high_s16(vqmovn_s16(low), high);
}
