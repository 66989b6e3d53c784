/* What work on numbers in sign and magnitude needs beyond vec.h:
 *
 *   vtake_sign_i16(a, sign)   -a where sign is negative, else a; where sign is 0, a must be 0 too
 */
#pragma once

#include "kernels/vec.h"

INLINE vi16 vtake_sign_i16(vi16 a, vi16 sign)
{
#if defined(ISA_IS_avx2)
    return (vi16)_mm256_sign_epi16((__m256i)a, (__m256i)sign);
#else
    vi16 negative = sign >> 15;
    return (a ^ negative) - negative;
#endif
}
