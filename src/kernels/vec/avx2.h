/* AVX2 with FMA and F16C. vec.h says what each function does. */
#pragma once

#include <immintrin.h>

#define VEC_HAS_FMA 1

INLINE vf32 fma_f32(vf32 a, vf32 b, vf32 c) { return _mm256_fmadd_ps(a, b, c); }
INLINE vf32 min_f32(vf32 a, vf32 b) { return _mm256_min_ps(a, b); }
INLINE vf32 max_f32(vf32 a, vf32 b) { return _mm256_max_ps(a, b); }
INLINE vf32 sqrt_f32(vf32 a) { return _mm256_sqrt_ps(a); }
INLINE vf32 rint_f32(vf32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEAREST_INT); }
INLINE vf32 floor_f32(vf32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_NEG_INF); }
INLINE vf32 ceil_f32(vf32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_POS_INF); }
INLINE vf32 trunc_f32(vf32 a) { return _mm256_round_ps(a, _MM_FROUND_TO_ZERO); }

INLINE vf64 fma_f64(vf64 a, vf64 b, vf64 c) { return _mm256_fmadd_pd(a, b, c); }
INLINE vf64 min_f64(vf64 a, vf64 b) { return _mm256_min_pd(a, b); }
INLINE vf64 max_f64(vf64 a, vf64 b) { return _mm256_max_pd(a, b); }
INLINE vf64 sqrt_f64(vf64 a) { return _mm256_sqrt_pd(a); }
INLINE vf64 rint_f64(vf64 a) { return _mm256_round_pd(a, _MM_FROUND_TO_NEAREST_INT); }
INLINE vf64 floor_f64(vf64 a) { return _mm256_round_pd(a, _MM_FROUND_TO_NEG_INF); }
INLINE vf64 ceil_f64(vf64 a) { return _mm256_round_pd(a, _MM_FROUND_TO_POS_INF); }
INLINE vf64 trunc_f64(vf64 a) { return _mm256_round_pd(a, _MM_FROUND_TO_ZERO); }

INLINE vf32 vwiden_f16(vhalves a) { return _mm256_cvtph_ps((__m128i)a); }

/* Into a register. Compilers would convert straight to memory, which Zen does at half the rate. */
INLINE vhalves vnarrow_f16(vf32 a)
{
    __m128i halves = _mm256_cvtps_ph(a, _MM_FROUND_TO_NEAREST_INT);
    __asm__("" : "+x"(halves));
    return (vhalves)halves;
}

INLINE vu32 vextend_halves(vhalves a) { return (vu32)_mm256_cvtepu16_epi32((__m128i)a); }
INLINE vu16 vsub_saturated_u16(vu16 a, vu16 b)
{
    return (vu16)_mm256_subs_epu16((__m256i)a, (__m256i)b);
}
INLINE vu16 vadd_saturated_u16(vu16 a, vu16 b)
{
    return (vu16)_mm256_adds_epu16((__m256i)a, (__m256i)b);
}
INLINE vi16 vmax_i16(vi16 a, vi16 b) { return (vi16)_mm256_max_epi16((__m256i)a, (__m256i)b); }
INLINE void vstream(void *to, vi8 a) { _mm256_stream_si256(to, (__m256i)a); }
INLINE void vstream_end(void) { _mm_sfence(); }

INLINE vi8 vblend(vi8 mask, vi8 a, vi8 b)
{
    return (vi8)_mm256_blendv_epi8((__m256i)b, (__m256i)a, (__m256i)mask);
}

INLINE bool any_set(vi8 mask) { return _mm256_movemask_epi8((__m256i)mask) != 0; }

INLINE vi8 vhalve_masks(vi8 a, vi8 b)
{
    return (vi8)_mm256_permute4x64_epi64(_mm256_packs_epi16((__m256i)a, (__m256i)b), 0xd8);
}

INLINE vhalves vtruncate_halves(vu32 a)
{
    return (vhalves)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)a),
                                     _mm256_extracti128_si256((__m256i)a, 1));
}

INLINE vi8 vjoin_halves(vhalves a, vhalves b)
{
    return (vi8)_mm256_set_m128i((__m128i)b, (__m128i)a);
}

INLINE vu16 vinterleave_u16(vu16 a, vu16 b)
{
    return (vu16)_mm256_blend_epi16((__m256i)a, (__m256i)b, 0xaa);
}

INLINE vi8 vload_part(const char *from, int bytes)
{
    vi32 whole_words = (vi32){0, 1, 2, 3, 4, 5, 6, 7} < bytes / 4;
    vi16 part = (vi16)_mm256_maskload_epi32((const int *)from, (__m256i)whole_words);
    if (bytes % 4 == 0)
        return (vi8)part;
    int16_t last;
    memcpy(&last, from + bytes - 2, sizeof last);
    vi16 ends = {2, 4, 6, 8, 10, 12, 14, 16, 18, 20, 22, 24, 26, 28, 30, 32};
    return (vi8)(part | ((ends == (int16_t)bytes) & last));
}

INLINE vi8 vload_quads(const char *from, int64_t stride)
{
    return (vi8)_mm256_loadu2_m128i((const void *)(from + stride), (const void *)from);
}

INLINE vi8 vzip(int size, bool high, vi8 first, vi8 second)
{
    __m256i a = (__m256i)first;
    __m256i b = (__m256i)second;
    switch (size) {
    case 1: return (vi8)(high ? _mm256_unpackhi_epi8(a, b) : _mm256_unpacklo_epi8(a, b));
    case 2: return (vi8)(high ? _mm256_unpackhi_epi16(a, b) : _mm256_unpacklo_epi16(a, b));
    case 4: return (vi8)(high ? _mm256_unpackhi_epi32(a, b) : _mm256_unpacklo_epi32(a, b));
    default: return (vi8)(high ? _mm256_unpackhi_epi64(a, b) : _mm256_unpacklo_epi64(a, b));
    }
}

INLINE vi8 vextend_bytes(const char *from, int size)
{
    if (size == 2)
        return (vi8)_mm256_cvtepu8_epi16(_mm_loadu_si128((const void *)from));
    if (size == 4)
        return (vi8)_mm256_cvtepu8_epi32(_mm_loadl_epi64((const void *)from));
    int four;
    memcpy(&four, from, sizeof four);
    return (vi8)_mm256_cvtepu8_epi64(_mm_cvtsi32_si128(four));
}

INLINE vi8 vpack_halves(vu32 a, vu32 b)
{
    return (vi8)_mm256_permute4x64_epi64(_mm256_packus_epi32((__m256i)a, (__m256i)b), 0xd8);
}

INLINE vi8 vpack_bytes(vi8 a, vi8 b)
{
    return (vi8)_mm256_permute4x64_epi64(_mm256_packus_epi16((__m256i)a, (__m256i)b), 0xd8);
}

INLINE vi32 vtruncate_to_i32(vf32 a) { return (vi32)_mm256_cvttps_epi32(a); }

INLINE vi32 vmax_i32(vi32 a, vi32 b) { return (vi32)_mm256_max_epi32((__m256i)a, (__m256i)b); }
INLINE vi32 vround_to_i32(vf32 a) { return (vi32)_mm256_cvtps_epi32(a); }

INLINE vi8 vsaturate_to_i8(const vi32 four[4])
{
    __m256i bytes = _mm256_packs_epi16(_mm256_packs_epi32((__m256i)four[0], (__m256i)four[1]),
                                       _mm256_packs_epi32((__m256i)four[2], (__m256i)four[3]));
    return (vi8)_mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
}
