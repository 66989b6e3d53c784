/* Stands in for <immintrin.h>, so that the AVX-512 kernels run unchanged on a CPU with AVX2.
 *
 * SIMDe has most of the intrinsics. Those that version 0.7.4 lacks are here, as the AVX2 form of
 * the same instruction on each half. */
#pragma once

#include_next <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define EMULATED static inline __attribute__((always_inline))

union emulated_halves {
    __m512i whole;
    __m256i half[2];
    __m128i quarter[4];
    uint16_t words[32];
};

EMULATED __m512i emulated_join(__m256i low, __m256i high)
{
    return (union emulated_halves){.half = {low, high}}.whole;
}

EMULATED __m256 emulated_floats(__m512 a, int half)
{
    return (__m256)(union emulated_halves){(__m512i)a}.half[half];
}

EMULATED __m128i emulated_quarter(__m256i a, int half)
{
    return (union emulated_halves){.half = {a}}.quarter[half];
}

EMULATED __m512i emulated_masked_words(__mmask32 mask, const void *from)
{
    union emulated_halves result = {.words = {0}};
    for (int lane = 0; lane < 32; lane++)
        if (mask >> lane & 1)
            __builtin_memcpy(&result.words[lane], (const char *)from + 2 * lane, 2);
    return result.whole;
}

/* The instruction faults on a misaligned address, and so must its stand-in. */
EMULATED void emulated_stream(void *to, __m512i a)
{
    if ((uintptr_t)to % sizeof a != 0)
        __builtin_trap();
    __builtin_memcpy(to, &a, sizeof a);
}

#define FROM_QUARTERS(convert, a)                           \
    emulated_join((__m256i)convert(emulated_quarter(a, 0)), \
                  (__m256i)convert(emulated_quarter(a, 1)))
#define FROM_BYTES(convert, a, bytes) emulated_join(convert(a), convert(_mm_srli_si128(a, bytes)))
#define FROM_FLOATS(convert, a) \
    emulated_join(convert(emulated_floats(a, 0)), convert(emulated_floats(a, 1)))

typedef int32_t emulated_i32x16 __attribute__((vector_size(64)));
typedef int16_t emulated_i16x16 __attribute__((vector_size(32)));

#undef _mm512_cvtps_ph
#define _mm512_cvtps_ph(a, rounding)                                    \
    _mm256_setr_m128i(_mm256_cvtps_ph(emulated_floats(a, 0), rounding), \
                      _mm256_cvtps_ph(emulated_floats(a, 1), rounding))
#define _mm512_cvtph_ps(a) ((__m512)FROM_QUARTERS(_mm256_cvtph_ps, a))
#define _mm512_cvtepu16_epi32(a) FROM_QUARTERS(_mm256_cvtepu16_epi32, a)
#define _mm512_cvtepu8_epi16(a) FROM_QUARTERS(_mm256_cvtepu8_epi16, a)
#define _mm512_cvtepu8_epi32(a) FROM_BYTES(_mm256_cvtepu8_epi32, a, 8)
#define _mm512_cvtepu8_epi64(a) FROM_BYTES(_mm256_cvtepu8_epi64, a, 4)
#define _mm512_cvtps_epi32(a) FROM_FLOATS(_mm256_cvtps_epi32, a)
#define _mm512_cvttps_epi32(a) FROM_FLOATS(_mm256_cvttps_epi32, a)
#define _mm512_cvtepi32_epi16(a) \
    ((__m256i) __builtin_convertvector((emulated_i32x16)(a), emulated_i16x16))
#define _mm512_maskz_loadu_epi16 emulated_masked_words
#define _mm512_stream_si512 emulated_stream
/* SIMDe's own alias has the wrong parameters. */
#undef _mm512_madd_epi16
#define _mm512_madd_epi16 simde_mm512_madd_epi16
