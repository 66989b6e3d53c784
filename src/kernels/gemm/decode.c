/* Small blocks of codes, as floats for the ordinary kernels. */
#include <stdalign.h>

#include "kernels/gemm/codes.h"
#include "kernels/gemm/dot.h"
#include "kernels/vec/bytes.h"

enum { MOST_UNITS = DOT_SPAN / GEMM_SCALE_UNIT, ROWS_AHEAD = 16 };

INLINE vi8 nibbles_to_bytes(const char *from)
{
    vu16 pairs = (vu16)vextend_bytes(from, 2);
    return (vi8)((pairs << 4 & 0x00f0) | (pairs << 8 & 0xf000));
}

void unpack_int4(int8_t *to, const char *from, int64_t count)
{
    int64_t done = 0;
    for (; done + VBYTES <= count; done += VBYTES)
        vstore_bytes(to + done, nibbles_to_bytes(from + done / 2));
    if (done == count)
        return;
    char last[VBYTES / 2] = {0};
    memcpy(last, from + done / 2, (size_t)(count - done + 1) / 2);
    vstore_bytes(to + done, nibbles_to_bytes(last));
}

void read_unit_parameters(float *to, const struct factor *f, const struct tile *parameter,
                          int64_t line, int64_t lines, int64_t k, int64_t units)
{
    if (f->scale_depth == GEMM_SCALE_UNIT) {
        struct tile from = tile_at(*parameter, line, k / GEMM_SCALE_UNIT);
        if (from.row_stride == units * from.column_stride)
            pack_rows(to, 0, &from, 1, lines * units);
        else
            pack_rows(to, units, &from, lines, units);
        return;
    }
    /* The values are read into the start of each row, and spread out from its end. */
    int64_t sharing = f->scale_depth / GEMM_SCALE_UNIT;
    int64_t first = k / f->scale_depth;
    int64_t skipped = k / GEMM_SCALE_UNIT - first * sharing;
    int64_t values = ceil_div(skipped + units, sharing);
    struct tile from = tile_at(*parameter, line, first);
    pack_rows(to, units, &from, lines, values);
    for (float *row = to; row < to + lines * units; row += units) {
        for (int64_t i = values - 1, unit = units - 1; i >= 0; i--) {
            float value = row[i];
            for (; unit >= 0 && unit + skipped >= i * sharing; unit--)
                row[unit] = value;
        }
    }
}

/* A run of codes as bytes that can be read up to a multiple of `unit`. */
INLINE const int8_t *readable_codes(int8_t *buffer, const char *from, enum dtype dtype,
                                    int64_t count, int64_t unit)
{
    if (dtype == I4)
        unpack_int4(buffer, from, count);
    else if (count % unit == 0)
        return (const int8_t *)from;
    else
        memcpy(buffer, from, (size_t)count);
    if (count % unit != 0)
        memset(buffer + count, 0, (size_t)(unit - count % unit));
    return buffer;
}

INLINE vf32 decode(const int8_t *codes, vf32 step, vf32 offset, vf32 scale)
{
    return vfma(__builtin_convertvector(vload_i8(codes), vf32), step, offset) * scale;
}

static vf32 step_of(const struct factor *f) { return splat(f->values.dtype == I4 ? 1.0F / 16 : 1); }

void decode_along(float *to, int64_t stride, const struct factor *f, int64_t line, int64_t lines,
                  int64_t k, int64_t depth)
{
    alignas(CACHE_LINE) int8_t buffer[DOT_SPAN + VBYTES];
    float scales[DECODED_ROWS * MOST_UNITS];
    float offsets[DECODED_ROWS * MOST_UNITS];
    int64_t units = ceil_div(depth, GEMM_SCALE_UNIT);
    read_unit_parameters(scales, f, &f->scale, line, lines, k, units);
    if (f->offset.data)
        read_unit_parameters(offsets, f, &f->offset, line, lines, k, units);

    vf32 step = step_of(f);
    for (int64_t i = 0; i < lines; i++, to += stride) {
        const char *from = factor_at(f, line + i, k);
        const char *next = factor_at(f, line + lines + i, k);
        __builtin_prefetch(tile_at(f->scale, line + lines + i, k / f->scale_depth).data);
        const int8_t *codes = readable_codes(buffer, from, f->values.dtype, depth, VL);
        for (int64_t unit = 0, at = 0; unit < units; unit++) {
            __builtin_prefetch(next + (f->values.dtype == I4 ? at / 2 : at));
            vf32 scale = splat(scales[i * units + unit]);
            vf32 offset = splat(f->offset.data ? offsets[i * units + unit] : 0);
            UNROLL
            for (int j = 0; j < GEMM_SCALE_UNIT / VL; j++, at += VL)
                if (at < depth)
                    vstore(F32, to, at, decode(codes + at, step, offset, scale));
        }
    }
}

void read_line_parameters(float *to, const struct factor *f, const struct tile *parameter,
                          int64_t line, int64_t lines, int64_t k)
{
    int64_t given = parameter->data ? lines : 0;
    memset(to + given, 0, (size_t)(multiple_above(lines, MICRO_COLUMNS) - given) * sizeof *to);
    if (given == 0)
        return;
    struct tile from = tile_transposed(tile_at(*parameter, line, k / f->scale_depth));
    pack_rows(to, 0, &from, 1, lines);
}

void decode_across(float *to, int64_t panel_stride, const struct factor *f, int64_t line,
                   int64_t lines, int64_t k, int64_t depth)
{
    alignas(CACHE_LINE) int8_t buffer[DECODED_LINES + VBYTES];
    alignas(CACHE_LINE) float scales[DECODED_LINES];
    alignas(CACHE_LINE) float offsets[DECODED_LINES];
    vf32 step = step_of(f);
    int64_t bytes = lines * dtype_bits(f->values.dtype) / 8;
    for (int64_t row = 0, next_scale = k; row < depth; row++) {
        if (k + row == next_scale) {
            read_line_parameters(scales, f, &f->scale, line, lines, k + row);
            read_line_parameters(offsets, f, &f->offset, line, lines, k + row);
            next_scale = multiple_above(k + row + 1, f->scale_depth);
        }
        const char *from = factor_at(f, line, k + row);
        for (int64_t at = 0; at < bytes; at += CACHE_LINE)
            __builtin_prefetch(from + ROWS_AHEAD * f->values.column_stride + at);
        const int8_t *codes = readable_codes(buffer, from, f->values.dtype, lines, MICRO_COLUMNS);
        float *panel_row = to + row * MICRO_COLUMNS;
        for (int64_t at = 0; at < lines; at += MICRO_COLUMNS, panel_row += panel_stride) {
            UNROLL
            for (int j = 0; j < MICRO_COLUMNS; j += VL)
                vstore(F32, panel_row, j,
                       decode(codes + at + j, step, vload(F32, offsets, at + j),
                              vload(F32, scales, at + j)));
        }
    }
}
