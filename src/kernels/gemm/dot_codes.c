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

enum {
    BATCH_LINES = 4 * DOT_LINES, /* whose scales are converted together */
    MOST_UNITS = DOT_SPAN / GEMM_SCALE_UNIT,
    PARAMETERS = BATCH_LINES * MOST_UNITS + VL,
};

struct lines {
    const char *codes[DOT_LINES];
    const char *scales[DOT_LINES]; /* floats, one for each unit of depth */
    int64_t to_offsets;            /* in floats, from a scale */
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

/* The sum, in each lane, of its codes times their partners. */
INLINE vf32 dot_vector(enum dtype dtype, bool has_offset, vi8 codes, const vf32 *row, vf32 offset)
{
    vi8 halves[2] = {codes, codes};
    if (dtype == I4) {
        halves[0] = (vi8)((vu32)codes << 4 & 0xf0f0f0f0);
        halves[1] = (vi8)((vu32)codes & 0xf0f0f0f0);
    }
    vf32 sum = {0};
    UNROLL
    for (int i = 0; i < codes_in_lane(dtype); i++) {
        vi32 code = dtype == I4 ? vbyte_on_top(halves[i % 2], i / 2) : vbyte_on_top(codes, i);
        vf32 weight = __builtin_convertvector(code, vf32);
        weight = has_offset ? weight + offset : weight;
        sum = i == 0 ? weight * row[i] : vfma(weight, row[i], sum);
    }
    return sum;
}

/* `bytes` is less than a vector's only at the end of the lines. */
INLINE void dot_step(enum dtype dtype, bool has_offset, vf32 *sums, const struct lines *lines,
                     const vf32 *row, int64_t vector, int bytes)
{
    int quads_in_unit = GEMM_SCALE_UNIT / (4 * codes_in_lane(dtype));
    int64_t unit = (int64_t)((uint64_t)vector * (VL / 4) / quads_in_unit);
    bool whole = __builtin_constant_p(bytes);
    vi32 lane_end = {0};
    UNROLL
    for (int lane = 0; lane < VL; lane++)
        lane_end[lane] = 4 * lane + 4;
    UNROLL
    for (int j = 0; j < DOT_LINES; j++) {
        const char *from = lines->codes[j] + vector * VBYTES;
        const float *scale = (const float *)lines->scales[j] + unit;
        vf32 offset = {0};
        if (has_offset)
            offset = vspread_over_quads(scale + lines->to_offsets, quads_in_unit) * gain_of(dtype);
        vf32 sum =
            dot_vector(dtype, has_offset, whole ? vload_bytes(from) : vload_part(from, bytes),
                       row + vector * codes_in_lane(dtype), offset);
        sum = vfma(sum, vspread_over_quads(scale, quads_in_unit), sums[j]);
        sums[j] = whole ? sum : vselect(lane_end <= bytes, sum, sums[j]);
    }
}

INLINE void dot_batch(enum dtype dtype, bool has_offset, float *sums, const vf32 *row,
                      const struct factor *f, struct part part, const float *parameters)
{
    int64_t units = part.depth / GEMM_SCALE_UNIT;
    int64_t bytes = part.depth * dtype_bits(dtype) / 8;
    int64_t ahead = BATCH_LINES * f->values.row_stride;
    const char *codes = factor_at(f, part.column, part.k);
    for (int64_t line = 0; line < part.columns; line += DOT_LINES) {
        struct lines lines = {.to_offsets = PARAMETERS};
        point_at_lines(lines.codes, codes, f->values.row_stride, line, part.columns);
        point_at_lines(lines.scales, (const char *)parameters, units * 4, line, part.columns);
        vf32 vectors[DOT_LINES] = {0};
        for (int64_t vector = 0; vector < bytes / VBYTES; vector++) {
            UNROLL
            for (int j = 0; j < DOT_LINES; j++)
                __builtin_prefetch(lines.codes[j] + vector * VBYTES + ahead);
            dot_step(dtype, has_offset, vectors, &lines, row, vector, VBYTES);
        }
        if (bytes % VBYTES != 0)
            dot_step(dtype, has_offset, vectors, &lines, row, bytes / VBYTES, bytes % VBYTES);
        add_lane_sums(sums + line, vectors);
    }
}

static void prefetch_scales(const struct factor *f, struct part part)
{
    const char *first = tile_at(f->scale, part.column, 0).data;
    int64_t bytes = min_i64(BATCH_LINES * f->scale.row_stride, 4 * KIB);
    for (int64_t at = 0; at < bytes; at += CACHE_LINE)
        __builtin_prefetch(first + at);
}

INLINE void dot_codes_as(enum dtype dtype, float *sums, const float *row, const struct factor *f,
                         struct part part)
{
    vf32 shuffled[DOT_SPAN / VL];
    float parameters[2 * PARAMETERS];
    prefetch_scales(f, part);
    shuffle_row(dtype, shuffled, row, part.depth);
    int64_t units = part.depth / GEMM_SCALE_UNIT;
    for (int64_t left = part.columns; left > 0; left -= BATCH_LINES, sums += BATCH_LINES) {
        struct part batch = part;
        batch.columns = min_i64(BATCH_LINES, left);
        part.column += BATCH_LINES;
        prefetch_scales(f, part);
        read_unit_parameters(parameters, f, &f->scale, batch.column, batch.columns, part.k, units);
        if (!f->offset.data) {
            dot_batch(dtype, false, sums, shuffled, f, batch, parameters);
            continue;
        }
        read_unit_parameters(parameters + PARAMETERS, f, &f->offset, batch.column, batch.columns,
                             part.k, units);
        dot_batch(dtype, true, sums, shuffled, f, batch, parameters);
    }
}

void dot_codes(float *sums, const float *row, const struct factor *f, struct part part)
{
    if (f->values.dtype == I4)
        dot_codes_as(I4, sums, row, f, part);
    else
        dot_codes_as(I8, sums, row, f, part);
}
