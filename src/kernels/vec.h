/* Vectors. This header and those under vec/ are all that knows the ISA.
 *
 * Each kernel source is compiled once for every ISA, with ISA_NAME set. Arithmetic, comparisons and
 * shifts are the compiler's vector operators; a comparison gives a mask, with all bits of a lane
 * set or clear. Contraction is off, so only vfma fuses, and the same source gives the same bits in
 * every place where it is inlined. Loads and stores take any alignment. */
#pragma once

#include <math.h>
#include <string.h>

#include "base/dtype.h"

/* After a declaration, gives the function or table a symbol of its own in each ISA's objects. */
#define STRING_OF(text) #text
#define EXPANDED_STRING_OF(text) STRING_OF(text)
#define PER_ISA(name) __asm__(#name "_" EXPANDED_STRING_OF(ISA_NAME))
/* The same in a source that a "Lanes:" line has compiled for several lane types. */
#define PER_LANE(name) \
    __asm__(#name "_" EXPANDED_STRING_OF(LANE_NAME) "_" EXPANDED_STRING_OF(ISA_NAME))

#define UNROLL _Pragma("GCC unroll 16")
/* Before a loop in which no iteration reads what another writes, though pointers may be equal. */
#if defined(__clang__)
#define INDEPENDENT_ITERATIONS _Pragma("clang loop vectorize(assume_safety)")
#else
#define INDEPENDENT_ITERATIONS _Pragma("GCC ivdep")
#endif

#if defined(ISA_IS_avx512)
#define VBYTES 64
#elif defined(ISA_IS_avx2)
#define VBYTES 32
#else
#define VBYTES 16
#endif

/* How far ahead to prefetch in a run that is not in L2: hardware alone does not look far enough. */
enum { PREFETCH_BYTES = 1024 };
enum { VL = VBYTES / 4 }; /* lanes of fp32 */

typedef float vf32 __attribute__((vector_size(VBYTES)));
typedef double vf64 __attribute__((vector_size(VBYTES)));
typedef int8_t vi8 __attribute__((vector_size(VBYTES)));
typedef int16_t vi16 __attribute__((vector_size(VBYTES)));
typedef uint16_t vu16 __attribute__((vector_size(VBYTES)));
typedef int32_t vi32 __attribute__((vector_size(VBYTES)));
typedef uint32_t vu32 __attribute__((vector_size(VBYTES)));
typedef int64_t vi64 __attribute__((vector_size(VBYTES)));
typedef uint16_t vhalves __attribute__((vector_size(VBYTES / 2))); /* the bits of VL halves */

/* Subtracting 0, unlike adding it, keeps the sign of a zero. */
INLINE vf32 splat(float value) { return value - (vf32){0}; }
INLINE vf64 splat_f64(double value) { return value - (vf64){0}; }

/* ---- What each ISA provides ----
 *
 *   VEC_HAS_FMA            whether vfma rounds once
 *   vfma, vsqrt            for f32 and f64, as are the next two lines
 *   vmin, vmax             a < b ? a : b and a > b ? a : b: b if either is NaN
 *   vrint, vfloor, vceil, vtrunc
 *   vblend(mask, a, b)     a where the mask is set, else b; for lanes of any width
 *   vany(mask)
 *   vhalve_masks(a, b)     the lanes of both masks in order, at half their width
 *   vwiden_f16, vnarrow_f16, vextend_halves, vtruncate_halves, vjoin_halves
 *   vextend_bytes(p, size) bytes from memory, each zero-extended to a lane of 2, 4 or 8
 *   vpack_halves, vpack_bytes   two vectors' lanes in order, at half the width, which they fit
 *   vtruncate_to_i32       INT32_MIN for what is out of range or NaN
 *   vadd_saturated_u16, vsub_saturated_u16, vmax_i16
 *   vmax_i32
 *   vround_to_i32(a)       to nearest even, up to 2^22; below -2^22, some number no larger
 *   vsaturate_to_i8(four)  the lanes of four vi32 in order, each held to the range of int8
 *   vinterleave_u16(a, b)  a's even 16-bit lanes and b's odd ones
 *   vstream, vstream_end   an aligned store past the caches; the fence after a run of them
 *   vload_part(p, bytes)   an even number of bytes up to VBYTES, then zeros; reads no others
 *   vload_quads(p, stride) each 16 bytes of the vector from its own row
 *   vzip(size, high, a, b) within each 16 bytes, interleaves the low or the high elements */
#if defined(ISA_IS_avx512)
#include "kernels/vec/avx512.h"
#elif defined(ISA_IS_avx2)
#include "kernels/vec/avx2.h"
#elif defined(ISA_IS_neon)
#include "kernels/vec/neon.h"
#else
#include "kernels/vec/generic.h"
#endif

INLINE vf32 select_f32(vi32 mask, vf32 a, vf32 b)
{
    return (vf32)vblend((vi8)mask, (vi8)a, (vi8)b);
}
INLINE vf64 select_f64(vi64 mask, vf64 a, vf64 b)
{
    return (vf64)vblend((vi8)mask, (vi8)a, (vi8)b);
}
INLINE vf32 abs_f32(vf32 a) { return (vf32)((vi32)a & INT32_MAX); }
INLINE vf64 abs_f64(vf64 a) { return (vf64)((vi64)a & INT64_MAX); }

INLINE vf32 copysign_f32(vf32 magnitude, vf32 sign)
{
    return (vf32)(((vi32)magnitude & INT32_MAX) | ((vi32)sign & INT32_MIN));
}

INLINE vf64 copysign_f64(vf64 magnitude, vf64 sign)
{
    return (vf64)(((vi64)magnitude & INT64_MAX) | ((vi64)sign & INT64_MIN));
}

#define BY_LANE(vector, f32, f64) _Generic((vector), vf32: (f32), vf64: (f64))
#define vfma(a, b, c) BY_LANE(c, fma_f32, fma_f64)(a, b, c)
#define vmin(a, b) BY_LANE(b, min_f32, min_f64)(a, b)
#define vmax(a, b) BY_LANE(b, max_f32, max_f64)(a, b)
#define vsqrt(a) BY_LANE(a, sqrt_f32, sqrt_f64)(a)
#define vrint(a) BY_LANE(a, rint_f32, rint_f64)(a)
#define vfloor(a) BY_LANE(a, floor_f32, floor_f64)(a)
#define vceil(a) BY_LANE(a, ceil_f32, ceil_f64)(a)
#define vtrunc(a) BY_LANE(a, trunc_f32, trunc_f64)(a)
#define vabs(a) BY_LANE(a, abs_f32, abs_f64)(a)
#define vcopysign(magnitude, sign) BY_LANE(sign, copysign_f32, copysign_f64)(magnitude, sign)
#define vselect(mask, a, b) BY_LANE(a, select_f32, select_f64)(mask, a, b)
#define vany(mask) any_set((vi8)(mask))

/* ---- Bytes ---- */

INLINE vi8 vload_bytes(const void *from)
{
    vi8 bytes;
    memcpy(&bytes, from, sizeof bytes);
    return bytes;
}

INLINE void vstore_bytes(void *to, vi8 bytes) { memcpy(to, &bytes, sizeof bytes); }

/* One element of `size` bytes, in every lane. */
INLINE vi8 vrepeat(const char *element, int size)
{
    int64_t bits = 0;
    memcpy(&bits, element, (size_t)min_i64(size, sizeof bits));
    switch (size) {
    case 1: return (int8_t)bits + (vi8){0};
    case 2: return (vi8)((int16_t)bits + (vi16){0});
    case 4: return (vi8)((int32_t)bits + (vi32){0});
    case 8: return (vi8)(bits + (vi64){0});
    default: return vload_quads(element, 0);
    }
}

INLINE void vstore_or_stream(void *to, vi8 bytes, bool stream)
{
    if (stream)
        vstream(to, bytes);
    else
        vstore_bytes(to, bytes);
}

/* Stores the lanes of two masks as bools. */
INLINE void vstore_truths(void *to, vi8 first, vi8 second, int lane_bytes)
{
    if (lane_bytes == 1) {
        vstore_bytes(to, first & 1);
        vstore_bytes((char *)to + VBYTES, second & 1);
        return;
    }
    vi8 masks = vhalve_masks(first, second);
    UNROLL
    for (int width = lane_bytes / 2; width > 1; width /= 2)
        masks = vhalve_masks(masks, masks);
    masks &= 1;
    memcpy(to, &masks, (size_t)(2 * VBYTES / lane_bytes));
}

/* ---- F32, F16 and BF16 in memory, fp32 in registers. The dtype must be a constant. ---- */

/* The bits of the nearest bfloat16, in the low half of each lane. */
INLINE vu32 vround_bf16(vf32 value)
{
    vu32 bits = (vu32)value;
    vu32 rounded = bits + 0x7fff + (bits >> 16 & 1);
    return (rounded | (vu32)(value != value)) >> 16;
}

INLINE vhalves vnarrow_bf16(vf32 value) { return vtruncate_halves(vround_bf16(value)); }

INLINE vf32 vload(enum dtype dtype, const void *base, int64_t index)
{
    if (dtype == F32)
        return (vf32)vload_bytes((const char *)base + index * 4);
    vhalves halves;
    memcpy(&halves, (const char *)base + index * 2, sizeof halves);
    return dtype == F16 ? vwiden_f16(halves) : (vf32)(vextend_halves(halves) << 16);
}

INLINE void vstore(enum dtype dtype, void *base, int64_t index, vf32 value)
{
    if (dtype == F32) {
        vstore_bytes((char *)base + index * 4, (vi8)value);
        return;
    }
    vhalves halves = dtype == F16 ? vnarrow_f16(value) : vnarrow_bf16(value);
    memcpy((char *)base + index * 2, &halves, sizeof halves);
}

/* 2 * VL elements. For BF16 the first vector has the even ones and the second the odd ones, which
 * spares all shuffles; so a pair may meet only pairs of its own dtype, lane by lane. */
struct pair {
    vf32 first;
    vf32 second;
};

INLINE struct pair vload_pair(enum dtype dtype, const void *base, int64_t index)
{
    if (dtype != BF16)
        return (struct pair){vload(dtype, base, index), vload(dtype, base, index + VL)};
    vu32 both = (vu32)vload_bytes((const char *)base + index * 2);
    return (struct pair){(vf32)(both << 16), (vf32)(both & 0xffff0000)};
}

/* Rounds in 16-bit lanes: the upper half goes up if the lower, less 1 beside an even upper, is at
 * least one half. A NaN from a wider operand may carry out of its mantissa: saturation holds a
 * negative one back, and the maximum a positive one. */
INLINE vi8 vnarrow_pair_bf16(struct pair value)
{
    vu16 upper = vinterleave_u16((vu16)((vu32)value.first >> 16), (vu16)value.second);
    vu16 lower = vinterleave_u16((vu16)value.first, (vu16)((vu32)value.second << 16));
    vu16 carry = vsub_saturated_u16(lower, ~upper & 1) >> 15;
    return (vi8)vmax_i16((vi16)vadd_saturated_u16(upper, carry), (vi16)upper);
}

/* To stream, the address must be aligned to VBYTES. NaNs must be quiet, as results are. */
INLINE void vstore_pair(enum dtype dtype, void *base, int64_t index, struct pair value, bool stream)
{
    char *to = (char *)base + index * dtype_size(dtype);
    if (dtype == BF16) {
        vstore_or_stream(to, vnarrow_pair_bf16(value), stream);
    } else if (!stream) {
        vstore(dtype, to, 0, value.first);
        vstore(dtype, to, VL, value.second);
    } else if (dtype == F16) {
        vstream(to, vjoin_halves(vnarrow_f16(value.first), vnarrow_f16(value.second)));
    } else {
        vstream(to, (vi8)value.first);
        vstream(to + VBYTES, (vi8)value.second);
    }
}
