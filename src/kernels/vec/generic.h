/* Any CPU, with nothing but vector extensions. vec.h says what each function does. */
#pragma once

#include "kernels/vec/portable.h"

#define VEC_HAS_FMA 0

INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return a * b + c; }

INLINE vf32 sqrt_f32(vf32 a)
{
    for (int lane = 0; lane < VL; lane++)
        a[lane] = sqrtf(a[lane]);
    return a;
}

INLINE vf32 with_sign_f32(vf32 magnitude, vf32 sign)
{
    return (vf32)(((vi32)magnitude & INT32_MAX) | ((vi32)sign & INT32_MIN));
}

/* Adding the number from which on all are whole rounds the fraction away. */
INLINE vf32 rint_f32(vf32 a)
{
    vf32 magnitude = with_sign_f32(a, (vf32){0});
    vf32 whole = with_sign_f32(magnitude + 0x1p23F - 0x1p23F, a);
    return (vf32)vblend((vi8)(magnitude < 0x1p23F), (vi8)whole, (vi8)a);
}

INLINE vf32 floor_f32(vf32 a)
{
    vf32 whole = rint_f32(a);
    return (vf32)vblend((vi8)(whole > a), (vi8)(whole - 1), (vi8)whole);
}

INLINE vf32 ceil_f32(vf32 a) { return -floor_f32(-a); }

INLINE vf32 trunc_f32(vf32 a) { return with_sign_f32(floor_f32(with_sign_f32(a, (vf32){0})), a); }

INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) { return a * b + c; }

INLINE vf64 sqrt_f64(vf64 a)
{
    for (int lane = 0; lane < VL / 2; lane++)
        a[lane] = sqrt(a[lane]);
    return a;
}

INLINE vf64 with_sign_f64(vf64 magnitude, vf64 sign)
{
    return (vf64)(((vi64)magnitude & INT64_MAX) | ((vi64)sign & INT64_MIN));
}

/* Adding the number from which on all are whole rounds the fraction away. */
INLINE vf64 rint_f64(vf64 a)
{
    vf64 magnitude = with_sign_f64(a, (vf64){0});
    vf64 whole = with_sign_f64(magnitude + 0x1p52 - 0x1p52, a);
    return (vf64)vblend((vi8)(magnitude < 0x1p52), (vi8)whole, (vi8)a);
}

INLINE vf64 floor_f64(vf64 a)
{
    vf64 whole = rint_f64(a);
    return (vf64)vblend((vi8)(whole > a), (vi8)(whole - 1), (vi8)whole);
}

INLINE vf64 ceil_f64(vf64 a) { return -floor_f64(-a); }

INLINE vf64 trunc_f64(vf64 a) { return with_sign_f64(floor_f64(with_sign_f64(a, (vf64){0})), a); }

INLINE bool any_set(vi8 mask) { return (((vi64)mask)[0] | ((vi64)mask)[1]) != 0; }

INLINE vu16 vsub_saturated_u16(vu16 a, vu16 b) { return (a - b) & (vu16)(a > b); }
INLINE vu16 vadd_saturated_u16(vu16 a, vu16 b) { return (a + b) | (vu16)(a + b < a); }
INLINE vi16 vmax_i16(vi16 a, vi16 b) { return (vi16)vblend((vi8)(a > b), (vi8)a, (vi8)b); }

INLINE vf32 vwiden_f16(vhalves a)
{
    vi32 bits = (vi32)vextend_halves(a);
    vi32 magnitude = bits & 0x7fff;
    vi32 normal = (magnitude << 13) + ((127 - 15) << 23);
    vf32 subnormal = __builtin_convertvector(magnitude, vf32) * 0x1p-24F;
    vi32 finite = (vi32)vblend((vi8)(magnitude < 0x400), (vi8)subnormal, (vi8)normal);
    return (vf32)((vu32)(finite | ((magnitude >= 0x7c00) & 0x7f800000)) | (vu32)(bits & 0x8000)
                                                                              << 16);
}

INLINE vhalves vnarrow_f16(vf32 a)
{
    vu32 magnitude = (vu32)a & INT32_MAX;
    vu32 normal = (magnitude - ((127 - 15) << 23) + 0xfff + (magnitude >> 13 & 1)) >> 13;
    /* At 0.5, a float's last place is that of a subnormal half. */
    vu32 subnormal = (vu32)((vf32)magnitude + 0.5F) - 0x3f000000;
    vi32 special = 0x7c00 | ((a != a) & 0x200);
    vi8 finite = vblend((vi8)((vf32)magnitude < 0x1p-14F), (vi8)subnormal, (vi8)normal);
    vu32 half = (vu32)vblend((vi8)((vf32)magnitude < 65520.0F), finite, (vi8)special);
    return vtruncate_halves(half | ((vu32)a >> 16 & 0x8000));
}

INLINE vi32 vmax_i32(vi32 a, vi32 b) { return (vi32)vblend((vi8)(a > b), (vi8)a, (vi8)b); }

INLINE vi32 vround_to_i32(vf32 a)
{
    return (vi32)(max_f32(a, splat(-0x1p22F)) + 0x1.8p23F) - 0x4b400000;
}

INLINE vi8 vsaturate_to_i8(const vi32 four[4])
{
    vi8 held[4];
    for (int i = 0; i < 4; i++) {
        vi32 above_lowest = vmax_i32(four[i], INT8_MIN + (vi32){0});
        held[i] = (vi8)-vmax_i32(-above_lowest, -INT8_MAX + (vi32){0});
    }
    return vhalve_masks(vhalve_masks(held[0], held[1]), vhalve_masks(held[2], held[3]));
}
