/* The quantising stage: what turns a piece of a row, in fp32 and in the first-level cache, into
 * codes and scales. A piece's array has room for quant_padded(count) values. */
#pragma once

#include <stdalign.h>

#include "kernels/quant/encode.h"

enum { QUANT_PIECE = 4096 }; /* the most values in a piece */

/* Repeats the last value to the end of the padding, where it changes no range. */
void pad_piece(float *values, int64_t count) PER_ISA(pad_piece);
/* Widens and pads. */
void load_piece(float *values, enum dtype dtype, const char *base, int64_t first, int64_t count)
    PER_ISA(load_piece);

/* ---- Dynamic scales ---- */

/* Both are NaN if any value is. */
struct extremes {
    float low, high;
};

#define NO_EXTREMES ((struct extremes){INFINITY, -INFINITY})

static inline struct extremes merge_extremes(struct extremes a, struct extremes b)
{
    if (isnan(b.low))
        return b;
    return (struct extremes){b.low < a.low ? b.low : a.low, b.high > a.high ? b.high : a.high};
}

/* A magnitude's bits, which as integers order NaN above infinity. */
INLINE vi32 magnitude_bits(vf32 value) { return (vi32)vabs(value); }

/* The extremes of a symmetric rule, from the largest magnitude_bits in each lane. */
INLINE struct extremes extremes_of_peaks(vi32 peaks)
{
    int32_t lanes[VL];
    memcpy(lanes, &peaks, sizeof lanes);
    int32_t bits = 0;
    for (int lane = 0; lane < VL; lane++)
        bits = lanes[lane] > bits ? lanes[lane] : bits;
    float peak;
    memcpy(&peak, &bits, sizeof peak);
    return (struct extremes){-peak, peak};
}

/* Of a padded piece. */
struct extremes measure_piece(const struct dynamic_rule *rule, const float *values, int64_t count)
    PER_ISA(measure_piece);

struct scaling {
    float scale, offset;
};

struct scaling choose_scaling(const struct dynamic_rule *rule, struct extremes extremes)
    PER_ISA(choose_scaling);
/* What to divide by. A scale is 0 only if the values are, or are too small to give any other. */
static inline float divisor_of(struct scaling scaling)
{
    return scaling.scale == 0 ? INFINITY : scaling.scale;
}

/* Encodes values that lie within the extremes that gave the scaling. May overwrite them. */
void quantise_piece(const struct dynamic_rule *rule, struct scaling scaling, struct codes codes,
                    float *values, int64_t count) PER_ISA(quantise_piece);

/* ---- Microscaling ---- */

enum { PIECE_BLOCKS = QUANT_PIECE / MX_BLOCK };

struct mx_piece {
    alignas(CACHE_LINE) float values[QUANT_PIECE];
    vi32 peaks[PIECE_BLOCKS]; /* of each whole block: the largest magnitude_bits in each lane */
};

/* Writes the codes, and mx_scales_in_row(count) scales. Overwrites the piece. */
void quantise_mx_piece(const struct mx_rule *rule, struct codes codes, char *scales,
                       struct mx_piece *piece, int64_t count) PER_ISA(quantise_mx_piece);
