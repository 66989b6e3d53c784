/* Fast Fourier transforms of any length, one in each lane, so that no butterfly needs a shuffle. */
#pragma once

#include "kernels/real.h"

struct phasor {
    vreal re, im;
};

struct root {
    real re, im;
};

enum { FFT_MAX_STAGES = 16 };

struct fft {
    int64_t length;
    int stages;
    int64_t radices[FFT_MAX_STAGES];
    int64_t root_count; /* a multiple of the length */
    struct root *roots; /* exp(-2πi · index / root_count) */
    int32_t *positions; /* at which each bin is left */
};

/* Makes the tables in `room`, which needs a root and an int32 for each of root_count. */
struct fft fft_prepare(int64_t length, int64_t root_count, void *room) PER_LANE(fft_prepare);
/* In place. `spare` has room for as many phasors as `data`. */
void fft_run(const struct fft *fft, struct phasor *data, struct phasor *spare) PER_LANE(fft_run);

INLINE struct phasor phasor_add(struct phasor a, struct phasor b)
{
    return (struct phasor){a.re + b.re, a.im + b.im};
}

INLINE struct phasor phasor_sub(struct phasor a, struct phasor b)
{
    return (struct phasor){a.re - b.re, a.im - b.im};
}

INLINE struct phasor phasor_mul(struct phasor a, struct root b)
{
    vreal re = vconst(b.re);
    vreal im = vconst(b.im);
    return (struct phasor){vfma(a.re, re, -(a.im * im)), vfma(a.re, im, a.im * re)};
}

INLINE struct phasor conjugate(struct phasor a) { return (struct phasor){a.re, -a.im}; }

/* a + i·b and a - i·b */
INLINE struct phasor add_turned(struct phasor a, struct phasor b)
{
    return (struct phasor){a.re - b.im, a.im + b.re};
}

INLINE struct phasor sub_turned(struct phasor a, struct phasor b)
{
    return (struct phasor){a.re + b.im, a.im - b.re};
}
