/* What generators need beyond vec.h:
 *
 *   vmul_low_words(a, factor)   the 64-bit products of each lane's lower 32 bits and the factor
 *   vstore_mask_bits(to, mask)  a bit for each byte of the mask, the first in the lowest */
#pragma once

#include "kernels/vec.h"

typedef uint64_t vu64 __attribute__((vector_size(VBYTES)));

INLINE vu64 vmul_low_words(vu64 a, uint32_t factor)
{
#if defined(ISA_IS_avx512)
    return (vu64)_mm512_mul_epu32((__m512i)a, _mm512_set1_epi64(factor));
#elif defined(ISA_IS_avx2)
    return (vu64)_mm256_mul_epu32((__m256i)a, _mm256_set1_epi64x(factor));
#elif defined(ISA_IS_neon)
    return (vu64)vmull_n_u32(vmovn_u64((uint64x2_t)a), factor);
#else
    return (vu64){(uint64_t)(uint32_t)a[0] * factor, (uint64_t)(uint32_t)a[1] * factor};
#endif
}

INLINE void vstore_mask_bits(uint8_t *to, vi8 mask)
{
#if defined(ISA_IS_avx512)
    uint64_t bits = _mm512_movepi8_mask((__m512i)mask);
    memcpy(to, &bits, sizeof bits);
#elif defined(ISA_IS_avx2)
    int bits = _mm256_movemask_epi8((__m256i)mask);
    memcpy(to, &bits, sizeof bits);
#else
    /* Each byte keeps its own bit, and the product sums all eight in the top byte. */
    vu64 own_bits = (vu64)mask & 0x8040201008040201;
    for (int lane = 0; lane < VBYTES / 8; lane++)
        to[lane] = (uint8_t)(own_bits[lane] * 0x0101010101010101 >> 56);
#endif
}
