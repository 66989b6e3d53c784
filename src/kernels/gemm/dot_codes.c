/* One row against quantised lines, which never leave the registers as floats.
 *
 * A code is moved to the top of its 32-bit lane, where its sign is the lane's, and converted. That
 * multiplies it by a power of two, and takes a vector's codes in another order than memory's; the
 * row is scaled and shuffled to match, once for all lines. No value is rounded on the way, and no
 * bias is added that would have to cancel. */
#include <stdalign.h>

#include "kernels/gemm/codes.h"
#include "kernels/gemm/dot.h"
#include "kernels/vec/bytes.h"

enum { AHEAD_BYTES = 512 }; /* in each stream */

enum {
    BATCH_UNITS = 2 * DOT_SPAN /
        GEMM_SCALE_UNIT, /* scales of one run that are converted together */
    PARAMETERS = DOT_LINES * BATCH_UNITS + VL,
};

struct lines {
    const char *codes[DOT_LINES];
    const float *scales[DOT_LINES]; /* for each unit of depth; offsets lie PARAMETERS further on */
};

INLINE float gain_of(enum dtype dtype) { return dtype == I4 ? 0x1p28F : 0x1p24F; }
INLINE int codes_in_lane(enum dtype dtype) { return 32 / dtype_bits(dtype); }

/* Vector i of each group gets the partners of every lane's code i. Beyond the depth are zeros. */
INLINE void shuffle_row(enum dtype dtype, vf32 *to, const float *row, int64_t depth)
{
    int count = codes_in_lane(dtype);
    for (int64_t k = 0; k < depth; k += count * VL, to += count) {
        vf32 vectors[8];
        UNROLL
        for (int i = 0; i < count; i++)
            vectors[i] = k + i * VL < depth ? vload(F32, row, k + i * VL) : (vf32){0};
        UNROLL
        for (int round = 1; round < count; round *= 2) {
            vf32 unzipped[8];
            UNROLL
            for (int i = 0; i < count / 2; i++) {
                struct block pair = unzip_block((struct block){vectors[2 * i], vectors[2 * i + 1]});
                unzipped[i] = pair.first;
                unzipped[i + count / 2] = pair.second;
            }
            UNROLL
            for (int i = 0; i < count; i++)
                vectors[i] = unzipped[i];
        }
        UNROLL
        for (int i = 0; i < count; i++)
            to[i] = vectors[i] * (1 / gain_of(dtype));
    }
}

/* Of int4, the low or the high nibbles, as bytes. */
INLINE vi8 signed_bytes(enum dtype dtype, vi8 codes, int nibble)
{
    return dtype == I8 ? codes : (vi8)((vu32)codes << (nibble == 0 ? 4 : 0) & 0xf0f0f0f0);
}

/* A vector of codes from each line. `bytes` is less than a vector's only at the lines' end. */
INLINE void dot_step(enum dtype dtype, bool has_offset, vf32 *sums, const struct lines *lines,
                     const vf32 *row, uint64_t vector, int bytes)
{
    int nibbles = dtype == I4 ? 2 : 1;
    int quads_in_unit = 2 / nibbles;
    uint64_t unit = VL / 4 >= quads_in_unit ? vector * (VL / 4 / quads_in_unit) : vector / 2;
    bool whole = __builtin_constant_p(bytes);
    vf32 terms[DOT_LINES] = {0};
    UNROLL
    for (int nibble = 0; nibble < nibbles; nibble++) {
        vi8 codes[DOT_LINES];
        UNROLL
        for (int j = 0; j < DOT_LINES; j++) {
            const char *from = lines->codes[j] + vector * VBYTES;
            codes[j] =
                signed_bytes(dtype, whole ? vload_bytes(from) : vload_part(from, bytes), nibble);
        }
        UNROLL
        for (int byte = 0; byte < 4; byte++) {
            vf32 partners = row[(vector * 4 + byte) * nibbles + nibble];
            UNROLL
            for (int j = 0; j < DOT_LINES; j++) {
                vf32 weight = __builtin_convertvector(vbyte_on_top(codes[j], byte), vf32);
                if (has_offset)
                    weight +=
                        vspread_over_quads(lines->scales[j] + PARAMETERS + unit, quads_in_unit);
                vf32 term =
                    nibble + byte == 0 ? weight * partners : vfma(weight, partners, terms[j]);

                terms[j] = term;
            }
        }
        /* Loading the codes again costs less than the registers to keep them. */
        __asm__ volatile("" ::: "memory");
    }
    vi32 lane_end = {0};
    UNROLL
    for (int lane = 0; lane < VL; lane++)
        lane_end[lane] = 4 * lane + 4;
    UNROLL
    for (int j = 0; j < DOT_LINES; j++) {
        vf32 sum =
            vfma(terms[j], vspread_over_quads(lines->scales[j] + unit, quads_in_unit), sums[j]);
        sums[j] = whole ? sum : vselect(lane_end <= bytes, sum, sums[j]);
    }
}

/* Successive tiles, whose scales are at hand. */
struct tiles {
    float *sums;
    int64_t run, count;
    const char *codes[DOT_LINES];
    const char *later_scales[DOT_LINES];
    int64_t lines[DOT_LINES]; /* in each run, which only at the end is less than the count */
    int64_t code_stride, scale_stride;
    int64_t units;
    float parameters[2 * PARAMETERS];
};

INLINE void dot_tiles(enum dtype dtype, bool has_offset, const struct tiles *t, const vf32 *row)
{
    uint64_t bytes = (uint64_t)t->units * GEMM_SCALE_UNIT * dtype_bits(dtype) / 8;
    for (int64_t tile = 0; tile < t->count; tile++) {
        struct lines lines;
        UNROLL
        for (int j = 0; j < DOT_LINES; j++) {
            int64_t own = min_i64(tile, t->lines[j] - 1);
            lines.codes[j] = t->codes[j] + own * t->code_stride;
            lines.scales[j] = t->parameters + j * BATCH_UNITS + own * t->units;
            __builtin_prefetch(t->later_scales[j] + tile * t->scale_stride);
        }
        vf32 vectors[DOT_LINES] = {0};
        for (uint64_t vector = 0; vector < bytes / VBYTES; vector++) {
            UNROLL
            for (int j = 0; j < DOT_LINES; j++)
                __builtin_prefetch(lines.codes[j] + vector * VBYTES + AHEAD_BYTES);
            dot_step(dtype, has_offset, vectors, &lines, row, vector, VBYTES);
        }
        if (bytes % VBYTES != 0)
            dot_step(dtype, has_offset, vectors, &lines, row, bytes / VBYTES, bytes % VBYTES);
        add_lane_sums(t->sums + tile, t->run, vectors);
    }
}

/* Where lines are missing at the end, the last one stands in. */
static void prepare_tiles(struct tiles *t, const struct factor *f, struct part part, int64_t first)
{
    for (int j = 0; j < DOT_LINES; j++) {
        int64_t own = min_i64(first + j * t->run, part.columns - 1);
        int64_t line = part.column + own;
        t->lines[j] = min_i64(t->count, part.columns - own);
        t->codes[j] = factor_at(f, line, part.k);
        t->later_scales[j] = tile_at(f->scale, line + t->count, 0).data;
        __builtin_prefetch(t->codes[j]);

        float *scales = t->parameters + j * BATCH_UNITS;
        read_unit_parameters(scales, f, &f->scale, line, t->lines[j], part.k, t->units);
        if (!f->offset.data)
            continue;
        float *offsets = scales + PARAMETERS;
        read_unit_parameters(offsets, f, &f->offset, line, t->lines[j], part.k, t->units);
        for (int64_t i = 0; i < t->lines[j] * t->units; i++)
            offsets[i] *= gain_of(f->values.dtype);
    }
}

INLINE void dot_codes_as(enum dtype dtype, float *sums, const float *row, const struct factor *f,
                         struct part part)
{
    vf32 shuffled[DOT_SPAN / VL];
    shuffle_row(dtype, shuffled, row, part.depth);
    struct tiles t;
    t.run = run_length(part.columns, DOT_LINES);
    t.code_stride = f->values.row_stride;
    t.scale_stride = f->scale.row_stride;
    t.units = part.depth / GEMM_SCALE_UNIT;
    for (int64_t first = 0; first < t.run; first += t.count) {
        t.sums = sums + first;
        t.count = min_i64(BATCH_UNITS / t.units, t.run - first);
        prepare_tiles(&t, f, part, first);
        if (f->offset.data)
            dot_tiles(dtype, true, &t, shuffled);
        else
            dot_tiles(dtype, false, &t, shuffled);
    }
}

void dot_codes(float *sums, const float *row, const struct factor *f, struct part part)
{
    if (f->values.dtype == I4)
        dot_codes_as(I4, sums, row, f, part);
    else
        dot_codes_as(I8, sums, row, f, part);
}
