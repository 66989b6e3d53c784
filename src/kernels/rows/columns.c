#include "kernels/rows/columns.h"

#include "kernels/block.h"
#include "kernels/convert.h"
#include "kernels/tile.h"

/* ---- Inputs ---- */

static void fill(char *to, enum dtype lanes, double value, int64_t count)
{
    vi8 bytes = lanes == F64 ? (vi8)splat_f64(value) : (vi8)splat((float)value);
    for (int64_t at = 0; at < count * dtype_size(lanes); at += VBYTES)
        vstore_bytes(to + at, bytes);
}

static void widen_bf16(char *to, const char *from, int64_t count)
{
    int64_t column = 0;
    for (; column + BLOCK_LANES <= count; column += BLOCK_LANES)
        store_block(F32, to, column, load_block(BF16, from, column), false);
    if (column < count)
        store_block(F32, to, column, load_some(BF16, from, column, (int)(count - column)), false);
}

static void stage_columns(char *to, enum dtype rows_dtype, const struct tile *from, int64_t count)
{
    if (rows_dtype == BF16 && from->dtype == BF16 && from->column_stride == dtype_size(BF16)) {
        widen_bf16(to, from->data, count);
        return;
    }
    struct tile dense = dense_tile(to, rows_lane_dtype(rows_dtype), count);
    /* Room for a source of fp64 within the limit on tiles. */
    for (int64_t done = 0; done < count; done += TILE_BYTES / 8) {
        struct tile source = *from;
        source.data += done * source.column_stride;
        dense.data = to + done * dense.column_stride;
        move_tile(&dense, &source, 1, min_i64(TILE_BYTES / 8, count - done), false);
    }
    memset(to + dense.row_stride, 0, (size_t)(-dense.row_stride & (2 * VBYTES - 1)));
    for (int64_t column = 0; rows_dtype == BF16 && column < count; column += BLOCK_LANES)
        store_block(F32, to, column, unzip_block(load_block(F32, to, column)), false);
}

const char *rows_columns(const struct rows_tile *tile, int slot, double absent)
{
    struct rows_stage *stage = tile->stage;
    const view *input = stage->bound->step->in[slot];
    enum dtype dtype = tile->step->dtype;
    char *buffer = stage->buffers[slot];
    if (!input || tile->columns == 0) {
        if (stage->held_column[slot] < 0)
            fill(buffer, rows_lane_dtype(dtype), absent,
                 (int64_t)round_up((size_t)min_i64(tile->step->columns, rows_segment(dtype)),
                                   ROWS_PADDING));
        stage->held_column[slot] = 0;
        return buffer;
    }

    int64_t stride = input->strides[0] * dtype_size(input->dtype);
    struct tile from = {(char *)stage->bound->in[slot] + tile->column * stride, input->dtype, 0,
                        stride};
    if (dtype != BF16 && input->dtype == rows_lane_dtype(dtype) && input->strides[0] == 1 &&
        tile->columns % BLOCK_LANES == 0)
        return from.data;
    if (stage->held_column[slot] != tile->column)
        stage_columns(buffer, dtype, &from, tile->columns);
    stage->held_column[slot] = tile->column;
    return buffer;
}

const char *rows_optional_columns(const struct rows_tile *tile, int slot)
{
    return tile->stage->bound->step->in[slot] ? rows_columns(tile, slot, 0) : NULL;
}

/* ---- Outputs ---- */

enum { PIECE = 512 }; /* columns */

void rows_add_sums(char *totals, const char *sums, enum dtype rows_dtype, int64_t bytes)
{
    for (int64_t at = 0; at < bytes; at += VBYTES) {
        vi8 total = vload_bytes(totals + at);
        vi8 sum = vload_bytes(sums + at);
        vstore_bytes(totals + at, rows_dtype == F64 ? (vi8)((vf64)total + (vf64)sum)
                                                    : (vi8)((vf32)total + (vf32)sum));
    }
}

static void add_bands(double *restrict totals, enum dtype lanes, struct partial_sums sums,
                      int64_t count)
{
    memset(totals, 0, (size_t)count * sizeof *totals);
    for (int64_t band = 0; band < sums.bands; band++) {
        const void *from = sums.data + band * sums.stride;
        if (lanes == F64)
            for (int64_t i = 0; i < count; i++)
                totals[i] += ((const double *)from)[i];
        else
            for (int64_t i = 0; i < count; i++)
                totals[i] += ((const float *)from)[i];
    }
}

void rows_write_sums(const struct bound_step *bound, int slot, struct partial_sums sums,
                     int64_t first, int64_t count)
{
    enum dtype dtype = ((const struct rows_attributes *)bound->step->attributes)->dtype;
    enum dtype lanes = rows_lane_dtype(dtype);
    enum dtype out_dtype = bound->step->out[slot]->dtype;
    for (int64_t done = 0; done < count; done += PIECE) {
        int64_t columns = min_i64(PIECE, count - done);
        int64_t padded = (int64_t)round_up((size_t)columns, ROWS_PADDING);
        struct partial_sums piece = sums;
        if (sums.bands > 0)
            piece.data += done * dtype_size(lanes);

        alignas(CACHE_LINE) double totals[PIECE];
        alignas(CACHE_LINE) char rounded[PIECE * sizeof(double)];
        const char *result = piece.data;
        if (sums.bands != 1) {
            add_bands(totals, lanes, piece, padded);
            convert(rounded, lanes, totals, F64, padded, false);
            result = rounded;
        }
        if (dtype == BF16) {
            for (int64_t column = 0; column < columns; column += BLOCK_LANES)
                store_block(F32, rounded, column, zip_block(load_block(F32, result, column)),
                            false);
            result = rounded;
        }
        convert(bound->out[slot] + (first + done) * dtype_size(out_dtype), out_dtype, result, lanes,
                columns, false);
    }
}
