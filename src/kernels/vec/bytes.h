/* Signed bytes, for kernels that multiply quantised values. */
#pragma once

#include "kernels/vec.h"

/* VL bytes from memory, each sign-extended to a lane. */
INLINE vi32 vload_i8(const void *from)
{
#if defined(ISA_IS_avx2)
    return (vi32)_mm256_cvtepi8_epi32(_mm_loadl_epi64(from));
#else
    return (vi32)((vu32)vextend_bytes(from, 4) << 24) >> 24;
#endif
}

/* In each 32-bit lane, one of its bytes in the top place and zeros below. The index is a constant.
 */
INLINE vi32 vbyte_on_top(vi8 bytes, int index)
{
    if (index == 0)
        return (vi32)((vu32)bytes << 24);
#if defined(ISA_IS_avx2) || defined(ISA_IS_avx512)
    vu32 picks = {0};
    UNROLL
    for (int lane = 0; lane < VL; lane++)
        picks[lane] = (uint32_t)(lane % 4 * 4 + index) << 24 | 0x808080;
#endif
#if defined(ISA_IS_avx2)
    if (index < 3)
        return (vi32)_mm256_shuffle_epi8((__m256i)bytes, (__m256i)picks);
#elif defined(ISA_IS_avx512)
    if (index < 3)
        return (vi32)_mm512_shuffle_epi8((__m512i)bytes, (__m512i)picks);
#endif
    return (vi32)((vu32)bytes << (24 - 8 * index) & 0xff000000);
}

/* In each 32-bit lane, the sum of the products of its two halves, modulo 2^32. */
INLINE vi32 vdot_pairs(vi16 a, vi16 b)
{
#if defined(ISA_IS_avx2)
    return (vi32)_mm256_madd_epi16((__m256i)a, (__m256i)b);
#elif defined(ISA_IS_avx512)
    return (vi32)_mm512_madd_epi16((__m512i)a, (__m512i)b);
#elif defined(ISA_IS_neon)
    return vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
#else
    vi32 low = ((vi32)((vu32)a << 16) >> 16) * ((vi32)((vu32)b << 16) >> 16);
    return low + ((vi32)a >> 16) * ((vi32)b >> 16);
#endif
}

/* Each quad's lanes get one value: the first quad's is from[0], and `quads` quads share each. */
INLINE vf32 vspread_over_quads(const float *from, int quads)
{
#if defined(ISA_IS_avx2)
    return quads > 1 ? splat(from[0]) : (vf32)_mm256_blend_ps(splat(from[0]), splat(from[1]), 0xf0);
#else
    vf32 spread = splat(from[0]);
    vi32 owner = {0};
    UNROLL
    for (int lane = 0; lane < VL; lane++)
        owner[lane] = lane / 4 / quads;
    UNROLL
    for (int i = 1; i < VL / 4 / quads; i++)
        spread = vselect(owner == i, splat(from[i]), spread);
    return spread;
#endif
}
