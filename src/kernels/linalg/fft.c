/* Lanes: f32 f64 */
/* Decimation in frequency, with a stage for each factor of the length. A phasor fills a cache line
 * or most of one, so reading the bins out of order costs less than sorting them would. */
#include "kernels/linalg/fft.h"

enum { L1_PHASORS = 16 * KIB / sizeof(struct phasor) };
enum { UNROLLED_RADIX = 7 }; /* the largest that has a loop of its own */

/* ---- Tables ---- */

static void find_radices(struct fft *fft)
{
    int64_t rest = fft->length;
    for (; rest % 4 == 0; rest /= 4)
        fft->radices[fft->stages++] = 4;
    for (int64_t radix = 2; rest > 1; radix++)
        for (; rest % radix == 0; rest /= radix)
            fft->radices[fft->stages++] = radix;
}

static void find_roots(struct root *roots, int64_t count)
{
    roots[0] = (struct root){1, 0};
    for (int64_t i = 1; 2 * i <= count; i++) {
        double angle = 2 * M_PI * (double)i / (double)count;
        roots[i] = 2 * i == count ? (struct root){-1, 0}
                                  : (struct root){(real)cos(angle), (real)-sin(angle)};
        roots[count - i] = (struct root){roots[i].re, -roots[i].im};
    }
}

/* Each stage sorts the bins by one more digit, from the lowest. */
static void find_positions(const struct fft *fft)
{
    int64_t known = 1;
    fft->positions[0] = 0;
    for (int stage = 0; stage < fft->stages; stage++) {
        int64_t radix = fft->radices[stage];
        int32_t part = (int32_t)(fft->length / known / radix);
        for (int64_t bin = known; bin < known * radix; bin++)
            fft->positions[bin] = fft->positions[bin - known] + part;
        known *= radix;
    }
}

struct fft fft_prepare(int64_t length, int64_t root_count, void *room)
{
    struct fft fft = {.length = length, .root_count = root_count, .roots = room};
    fft.positions = (int32_t *)(fft.roots + root_count);
    find_radices(&fft);
    find_roots(fft.roots, root_count);
    find_positions(&fft);
    return fft;
}

/* ---- Butterflies ---- */

struct butterfly {
    struct phasor *data;
    int64_t stride;
    const struct root *roots;
    int64_t turn;       /* result k is multiplied by root k · turn */
    int64_t radix_turn; /* the index of the radix's own first root */
};

INLINE struct phasor input(struct butterfly b, int64_t index) { return b.data[index * b.stride]; }

INLINE void output(struct butterfly b, int64_t index, struct phasor value)
{
    b.data[index * b.stride] = index && b.turn ? phasor_mul(value, b.roots[index * b.turn]) : value;
}

INLINE void butterfly_of_2(struct butterfly b)
{
    struct phasor first = input(b, 0);
    struct phasor second = input(b, 1);
    output(b, 0, phasor_add(first, second));
    output(b, 1, phasor_sub(first, second));
}

INLINE void butterfly_of_4(struct butterfly b)
{
    struct phasor even_sum = phasor_add(input(b, 0), input(b, 2));
    struct phasor even_gap = phasor_sub(input(b, 0), input(b, 2));
    struct phasor odd_sum = phasor_add(input(b, 1), input(b, 3));
    struct phasor odd_gap = phasor_sub(input(b, 1), input(b, 3));
    output(b, 0, phasor_add(even_sum, odd_sum));
    output(b, 1, sub_turned(even_gap, odd_gap));
    output(b, 2, phasor_sub(even_sum, odd_sum));
    output(b, 3, add_turned(even_gap, odd_gap));
}

INLINE struct phasor add_scaled(struct phasor sum, struct phasor a, real factor)
{
    return (struct phasor){vfma(a.re, vconst(factor), sum.re), vfma(a.im, vconst(factor), sum.im)};
}

/* Inputs j and radix - j meet conjugate roots: their sum takes a cosine, and their gap a sine. */
INLINE void odd_butterfly(struct butterfly b, int64_t radix, struct phasor *sums)
{
    int64_t half = radix / 2;
    struct phasor *gaps = sums + half;
    struct phasor first = input(b, 0);
    struct phasor total = first;
#pragma GCC unroll 3
    for (int64_t j = 0; j < half; j++) {
        sums[j] = phasor_add(input(b, j + 1), input(b, radix - 1 - j));
        gaps[j] = phasor_sub(input(b, j + 1), input(b, radix - 1 - j));
        total = phasor_add(total, sums[j]);
    }
    output(b, 0, total);
#pragma GCC unroll 3
    for (int64_t k = 1; k <= half; k++) {
        struct phasor cosines = first;
        struct phasor sines = {0};
        int64_t power = k;
#pragma GCC unroll 3
        for (int64_t j = 0; j < half; j++) {
            struct root root = b.roots[power * b.radix_turn];
            cosines = add_scaled(cosines, sums[j], root.re);
            sines = add_scaled(sines, gaps[j], root.im);
            power += power + k < radix ? k : k - radix;
        }
        output(b, k, add_turned(cosines, sines));
        output(b, radix - k, sub_turned(cosines, sines));
    }
}

/* ---- Stages ---- */

/* Cuts each transform of `span` phasors, among `count`, into `radix` shorter ones. */
struct stage {
    struct phasor *data, *spare;
    int64_t count, span;
};

INLINE void split_by(const struct fft *fft, struct stage stage, int64_t radix)
{
    int64_t turn = fft->root_count / stage.span;
    struct butterfly b = {
        .stride = stage.span / radix, .roots = fft->roots, .radix_turn = fft->root_count / radix};
    for (int64_t start = 0; start < stage.count; start += stage.span) {
        for (int64_t i = 0; i < b.stride; i++) {
            struct phasor in_registers[UNROLLED_RADIX];
            b.data = stage.data + start + i;
            b.turn = i * turn;
            if (radix == 2)
                butterfly_of_2(b);
            else if (radix == 4)
                butterfly_of_4(b);
            else
                odd_butterfly(b, radix, radix <= UNROLLED_RADIX ? in_registers : stage.spare);
        }
    }
}

static void split(const struct fft *fft, struct stage stage, int64_t radix)
{
    switch (radix) {
    case 2: split_by(fft, stage, 2); break;
    case 3: split_by(fft, stage, 3); break;
    case 4: split_by(fft, stage, 4); break;
    case 5: split_by(fft, stage, 5); break;
    case 7: split_by(fft, stage, 7); break;
    default: split_by(fft, stage, radix); break;
    }
}

/* Depth first, until a transform fits L1. */
static void run_stages(const struct fft *fft, struct stage stage, int index)
{
    for (; index < fft->stages && stage.count <= L1_PHASORS; index++) {
        split(fft, stage, fft->radices[index]);
        stage.span /= fft->radices[index];
    }
    if (index == fft->stages)
        return;
    split(fft, stage, fft->radices[index]);
    int64_t part = stage.span / fft->radices[index];
    for (int64_t start = 0; start < stage.span; start += part)
        run_stages(fft, (struct stage){stage.data + start, stage.spare, part, part}, index + 1);
}

void fft_run(const struct fft *fft, struct phasor *data, struct phasor *spare)
{
    run_stages(fft, (struct stage){data, spare, fft->length, fft->length}, 0);
}
