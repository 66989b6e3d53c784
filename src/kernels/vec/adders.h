/* a + b and a - b, for loops that do little else than convert F16. Zen converts on its adders and
 * leaves its multipliers idle, so those add instead. The results are the same. */
#pragma once

#include "kernels/real.h"

#if defined(ISA_IS_avx2)
/* A factor that the compiler cannot fold away. */
INLINE vreal hidden(vreal factor)
{
    __asm__("" : "+x"(factor));
    return factor;
}

INLINE vreal vadd_on_multipliers(vreal a, vreal b) { return vfma(b, hidden(vconst(1)), a); }
INLINE vreal vsub_on_multipliers(vreal a, vreal b) { return vfma(b, hidden(vconst(-1)), a); }
#else
INLINE vreal vadd_on_multipliers(vreal a, vreal b) { return a + b; }
INLINE vreal vsub_on_multipliers(vreal a, vreal b) { return a - b; }
#endif
