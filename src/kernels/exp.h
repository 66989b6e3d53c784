/* Powers of two, on which exp and its kin are built. */
#pragma once

#include "kernels/vec.h"

/* 2^f for |f| <= 1/2, from tools/minimax.py 'np.exp2(x)' -0.5 0.5 --base 1. The relative error is
 * 2.8e-6 with four terms, for results that are rounded to a half, and 9.3e-8 with five. */
INLINE vf32 exp2_fraction(vf32 f, bool half)
{
    if (half) {
        vf32 sum = vfma(f, splat(0.00958303735F), splat(0.0559065118F));
        sum = vfma(f, sum, splat(0.240240946F));
        sum = vfma(f, sum, splat(0.693124175F));
        return vfma(f, sum, splat(1));
    }
    vf32 sum = vfma(f, splat(0.00132694072F), splat(0.00967129413F));
    sum = vfma(f, sum, splat(0.0555071123F));
    sum = vfma(f, sum, splat(0.240222469F));
    sum = vfma(f, sum, splat(0.693147004F));
    return vfma(f, sum, splat(1));
}

/* Added to a small number, rounds it to an integer that sits, biased as an exponent, in the low
 * bits. */
#define EXPONENT_ROUNDER (0x1.8p23F + 127)
