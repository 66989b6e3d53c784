#include "kernels/quant/stage.h"

#include "base/half.h"
#include "kernels/convert.h"

void pad_piece(float *values, int64_t count)
{
    for (int64_t i = count; i < quant_padded(count); i++)
        values[i] = values[count - 1];
}

void load_piece(float *values, enum dtype dtype, const char *base, int64_t first, int64_t count)
{
    convert(values, F32, base + first * dtype_size(dtype), dtype, count, false);
    pad_piece(values, count);
}

/* ---- Dynamic scales ---- */

INLINE vi32 peaks_of(const float *values, int vectors)
{
    vi32 peaks = magnitude_bits(vload(F32, values, 0));
    UNROLL
    for (int i = 1; i < vectors; i++)
        peaks = vmax_i32(peaks, magnitude_bits(vload(F32, values, i * VL)));
    return peaks;
}

static struct extremes signed_extremes(const float *values, int64_t count)
{
    vf32 low = vload(F32, values, 0);
    vf32 high = low;
    for (int64_t i = 0; i < count; i += 2 * VL) {
        struct pair pair = vload_pair(F32, values, i);
        low = vmin(low, vmin(pair.first, pair.second));
        high = vmax(high, vmax(pair.first, pair.second));
    }
    struct extremes all = NO_EXTREMES;
    for (int lane = 0; lane < VL; lane++)
        all = merge_extremes(all, (struct extremes){low[lane], high[lane]});
    return all;
}

struct extremes measure_piece(const struct dynamic_rule *rule, const float *values, int64_t count)
{
    vi32 peaks = {0};
    for (int64_t i = 0; i < count; i += 4 * VL)
        peaks = vmax_i32(peaks, peaks_of(values + i, 4));
    struct extremes extremes = extremes_of_peaks(peaks);
    return rule->asymmetric && !isnan(extremes.high) ? signed_extremes(values, count) : extremes;
}

struct scaling choose_scaling(const struct dynamic_rule *rule, struct extremes extremes)
{
    if (extremes.low > extremes.high)
        extremes = (struct extremes){0, 0};
    if (!rule->asymmetric) {
        float peak = -extremes.low > extremes.high ? -extremes.low : extremes.high;
        float scale = fabsf(peak) / rule->highest;
        return (struct scaling){scale < rule->least_scale ? rule->least_scale : scale, -0.0F};
    }
    float scale = (float)(((double)extremes.high - extremes.low) / (rule->highest - rule->lowest));
    if (scale == 0) /* any scale serves a constant, whose value the offset then carries */
        scale = 1;
    return (struct scaling){scale, rule->highest - extremes.high / scale};
}

void quantise_piece(const struct dynamic_rule *rule, struct scaling scaling, struct codes codes,
                    float *values, int64_t count)
{
    bool has_reciprocal = scaling.scale >= 0x1p-126F && scaling.scale <= 0x1p126F;
    if (has_reciprocal && !rule->asymmetric) {
        encode_in_range(codes, values, count, 1 / scaling.scale);
    } else if (has_reciprocal) {
        encode_scaled(codes, values, count, 1 / scaling.scale, scaling.offset);
    } else {
        /* A subnormal scale is so coarse that quotients may pass the highest code. */
        vf32 limit = splat(rule->asymmetric ? INFINITY : rule->highest);
        for (int64_t i = 0; i < count; i += VL) {
            vf32 quotient = vload(F32, values, i) / divisor_of(scaling);
            vstore(F32, values, i, vmax(-limit, vmin(limit, quotient)));
        }
        encode_scaled(codes, values, count, 1, scaling.offset);
    }
}

/* ---- Microscaling ---- */

enum { QUADS = VBYTES / 16, E8M0_NAN = 0xff };

/* Within each 16 bytes, halves the lanes that a and b take, and puts them side by side. */
INLINE vi32 fold_peaks(int size, vi32 a, vi32 b)
{
    return vmax_i32((vi32)vzip(size, false, (vi8)a, (vi8)b),
                    (vi32)vzip(size, true, (vi8)a, (vi8)b));
}

/* The largest lane of each of VL vectors. */
INLINE vi32 peak_of_each(const vi32 *vectors)
{
    vi32 folded[QUADS];
    UNROLL
    for (int quad = 0; quad < QUADS; quad++) {
        const vi32 *four = vectors + 4 * quad;
        folded[quad] =
            fold_peaks(8, fold_peaks(4, four[0], four[1]), fold_peaks(4, four[2], four[3]));
    }
    vi32 peaks = (vi32)vload_quads((const char *)folded, VBYTES);
    UNROLL
    for (int quad = 1; quad < QUADS; quad++)
        peaks = vmax_i32(peaks, (vi32)vload_quads((const char *)folded + 16 * quad, VBYTES));
    return peaks;
}

/* The biased exponents of the blocks' scales, from the bits of the format's highest value. */
INLINE vi32 shared_exponents(int32_t highest, bool never_saturates, vi32 peaks)
{
    int32_t carry = never_saturates ? ~highest & 0x7fffff : 0;
    vi32 exponents = vmax_i32(((peaks + carry) >> 23) - (highest >> 23) + 127, (vi32){0});
    return (exponents | (peaks >= 0x7f800000)) & E8M0_NAN;
}

static void round_blocks(const struct mx_rule *rule, float *values, int64_t count,
                         const float *multipliers)
{
    for (int64_t i = 0; i < count; i += VL) {
        vf32 value = vload(F32, values, i);
        vf32 product = value * multipliers[i / MX_BLOCK];
        /* A product that underflowed must still round down if it is negative. */
        vstore(F32, values, i,
               vselect((product == 0) & (value != 0), vcopysign(splat(0x1p-126F), value), product));
    }
    round_to_format(rule->format, rule->rounding, values, count);
}

/* Fills the last blocks with zeros, and the peaks to a whole number of VL. */
static void complete_blocks(struct mx_piece *piece, int64_t count, int64_t blocks)
{
    for (int64_t i = count; i < blocks * MX_BLOCK; i++)
        piece->values[i] = 0;
    for (int64_t i = count / MX_BLOCK; i < blocks; i++)
        piece->peaks[i] = peaks_of(piece->values + i * MX_BLOCK, MX_BLOCK / VL);
    for (int64_t i = blocks; i % VL != 0; i++)
        piece->peaks[i] = (vi32){0};
}

void quantise_mx_piece(const struct mx_rule *rule, struct codes codes, char *scales,
                       struct mx_piece *piece, int64_t count)
{
    int64_t blocks = mx_scales_in_row(count);
    complete_blocks(piece, count, blocks);

    int32_t highest = (int32_t)float_to_bits(quant_highest(rule->format));
    int32_t exponents[PIECE_BLOCKS];
    float multipliers[PIECE_BLOCKS];
    vi32 any_nan = {0};
    for (int64_t first = 0; first < blocks; first += VL) {
        vi32 shared =
            shared_exponents(highest, rule->never_saturates, peak_of_each(piece->peaks + first));
        vi32 is_nan = shared == E8M0_NAN;
        vstore_bytes(exponents + first, (vi8)shared);
        vstore_bytes(multipliers + first, (vi8)(((254 - shared) & ~is_nan) << 23));
        any_nan |= is_nan;
    }
    for (int64_t i = 0; i < blocks; i++)
        scales[i] = (char)exponents[i];

    float *values = piece->values;
    for (int64_t i = 0; vany(any_nan) && i < blocks; i++)
        if (exponents[i] == E8M0_NAN)
            memset(values + i * MX_BLOCK, 0, MX_BLOCK * sizeof *values);

    if (rule->rounding == QUANT_TO_EVEN) {
        encode_blocks(codes, values, count, multipliers);
    } else {
        round_blocks(rule, values, count, multipliers);
        encode_scaled(codes, values, count, 1, -0.0F);
    }
}
