/* AVX-512 F, BW, DQ and VL. vec.h says what each function does. */
#pragma once

#include <immintrin.h>

#define VEC_HAS_FMA 1

INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return _mm512_fmadd_ps(a, b, c); }
INLINE vf32 min_f32(vf32 a, vf32 b) { return _mm512_min_ps(a, b); }
INLINE vf32 max_f32(vf32 a, vf32 b) { return _mm512_max_ps(a, b); }
INLINE vf32 sqrt_f32(vf32 a) { return _mm512_sqrt_ps(a); }
INLINE vf32 rint_f32(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEAREST_INT); }
INLINE vf32 floor_f32(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_NEG_INF); }
INLINE vf32 ceil_f32(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_POS_INF); }
INLINE vf32 trunc_f32(vf32 a) { return _mm512_roundscale_ps(a, _MM_FROUND_TO_ZERO); }

INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) { return _mm512_fmadd_pd(a, b, c); }
INLINE vf64 min_f64(vf64 a, vf64 b) { return _mm512_min_pd(a, b); }
INLINE vf64 max_f64(vf64 a, vf64 b) { return _mm512_max_pd(a, b); }
INLINE vf64 sqrt_f64(vf64 a) { return _mm512_sqrt_pd(a); }
INLINE vf64 rint_f64(vf64 a) { return _mm512_roundscale_pd(a, _MM_FROUND_TO_NEAREST_INT); }
INLINE vf64 floor_f64(vf64 a) { return _mm512_roundscale_pd(a, _MM_FROUND_TO_NEG_INF); }
INLINE vf64 ceil_f64(vf64 a) { return _mm512_roundscale_pd(a, _MM_FROUND_TO_POS_INF); }
INLINE vf64 trunc_f64(vf64 a) { return _mm512_roundscale_pd(a, _MM_FROUND_TO_ZERO); }

INLINE vf32 vwiden_f16(vhalves a) { return _mm512_cvtph_ps((__m256i)a); }
INLINE vhalves vnarrow_f16(vf32 a)
{
    return (vhalves)_mm512_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);
}
INLINE vu32 vextend_halves(vhalves a) { return (vu32)_mm512_cvtepu16_epi32((__m256i)a); }
INLINE vu16 vsub_saturated_u16(vu16 a, vu16 b)
{
    return (vu16)_mm512_subs_epu16((__m512i)a, (__m512i)b);
}
INLINE vu16 vadd_saturated_u16(vu16 a, vu16 b)
{
    return (vu16)_mm512_adds_epu16((__m512i)a, (__m512i)b);
}
INLINE vi16 vmax_i16(vi16 a, vi16 b) { return (vi16)_mm512_max_epi16((__m512i)a, (__m512i)b); }
INLINE void vstream(void *to, vi8 a) { _mm512_stream_si512(to, (__m512i)a); }
INLINE void vstream_end(void) { _mm_sfence(); }

INLINE vi8 vblend(vi8 mask, vi8 a, vi8 b) { return (mask & a) | (~mask & b); }

INLINE bool any_set(vi8 mask) { return _mm512_movepi8_mask((__m512i)mask) != 0; }

/* A pack works within each 16 bytes. */
INLINE vi8 in_order(__m512i packed)
{
    return (vi8)_mm512_permutexvar_epi64(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7), packed);
}

INLINE vi8 vhalve_masks(vi8 a, vi8 b)
{
    return in_order(_mm512_packs_epi16((__m512i)a, (__m512i)b));
}

INLINE vi8 vpack_halves(vu32 a, vu32 b)
{
    return in_order(_mm512_packus_epi32((__m512i)a, (__m512i)b));
}

INLINE vi8 vpack_bytes(vi8 a, vi8 b)
{
    return in_order(_mm512_packus_epi16((__m512i)a, (__m512i)b));
}

INLINE vi32 vtruncate_to_i32(vf32 a) { return (vi32)_mm512_cvttps_epi32(a); }

INLINE vhalves vtruncate_halves(vu32 a) { return (vhalves)_mm512_cvtepi32_epi16((__m512i)a); }

INLINE vi8 vjoin_halves(vhalves a, vhalves b)
{
    return (vi8)_mm512_inserti64x4(_mm512_castsi256_si512((__m256i)a), (__m256i)b, 1);
}

INLINE vu16 vinterleave_u16(vu16 a, vu16 b)
{
    return (vu16)_mm512_mask_blend_epi16(0xaaaaaaaa, (__m512i)a, (__m512i)b);
}

INLINE vi8 vload_part(const char *from, int bytes)
{
    return (vi8)_mm512_maskz_loadu_epi16((__mmask32)((1ULL << bytes / 2) - 1), from);
}

INLINE vi8 vload_quads(const char *from, int64_t stride)
{
    const char *upper = from + 2 * stride;
    return vjoin_halves(
        (vhalves)_mm256_loadu2_m128i((const void *)(from + stride), (const void *)from),
        (vhalves)_mm256_loadu2_m128i((const void *)(upper + stride), (const void *)upper));
}

INLINE vi8 vzip(int size, bool high, vi8 first, vi8 second)
{
    __m512i a = (__m512i)first;
    __m512i b = (__m512i)second;
    switch (size) {
    case 1: return (vi8)(high ? _mm512_unpackhi_epi8(a, b) : _mm512_unpacklo_epi8(a, b));
    case 2: return (vi8)(high ? _mm512_unpackhi_epi16(a, b) : _mm512_unpacklo_epi16(a, b));
    case 4: return (vi8)(high ? _mm512_unpackhi_epi32(a, b) : _mm512_unpacklo_epi32(a, b));
    default: return (vi8)(high ? _mm512_unpackhi_epi64(a, b) : _mm512_unpacklo_epi64(a, b));
    }
}

INLINE vi8 vextend_bytes(const char *from, int size)
{
    if (size == 2)
        return (vi8)_mm512_cvtepu8_epi16(_mm256_loadu_si256((const void *)from));
    if (size == 4)
        return (vi8)_mm512_cvtepu8_epi32(_mm_loadu_si128((const void *)from));
    return (vi8)_mm512_cvtepu8_epi64(_mm_loadl_epi64((const void *)from));
}

INLINE vi32 vmax_i32(vi32 a, vi32 b) { return (vi32)_mm512_max_epi32((__m512i)a, (__m512i)b); }
INLINE vi32 vround_to_i32(vf32 a) { return (vi32)_mm512_cvtps_epi32(a); }

INLINE vi8 vsaturate_to_i8(const vi32 four[4])
{
    __m512i bytes = _mm512_packs_epi16(_mm512_packs_epi32((__m512i)four[0], (__m512i)four[1]),
                                       _mm512_packs_epi32((__m512i)four[2], (__m512i)four[3]));
    __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return (vi8)_mm512_permutexvar_epi32(order, bytes);
}
