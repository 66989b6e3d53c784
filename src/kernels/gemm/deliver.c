/* Lanes: f32 f64 */
#include <stdalign.h>

#include "kernels/gemm/paths.h"

enum { ADDEND_ELEMENTS = 2048, ADDEND_COLUMNS = 256 };

static void scale_sums(real *sums, int64_t stride, struct part part, vreal alpha)
{
    for (int64_t i = 0; i < part.rows; i++, sums += stride)
        for (int64_t j = 0; j < part.columns; j += REAL_LANES)
            store_reals(sums + j, alpha * load_reals(sums + j));
}

/* For at most ADDEND_COLUMNS columns. */
static void add_addend(const struct product *p, struct part part, real *sums, int64_t stride)
{
    alignas(CACHE_LINE) real addend[ADDEND_ELEMENTS];
    vreal alpha = vconst(p->alpha);
    vreal beta = vconst(p->beta);
    int64_t width = multiple_above(part.columns, REAL_LANES);
    bool one_row = p->addend.row_stride == 0;
    int64_t height = one_row ? part.rows : ADDEND_ELEMENTS / width;
    for (int64_t row = 0; row < part.rows; row += height) {
        int64_t rows = min_i64(height, part.rows - row);
        int64_t distinct = one_row ? 1 : rows;
        for (int64_t i = 1; i <= distinct; i++)
            store_reals(addend + i * width - REAL_LANES, (vreal){0});
        struct tile from = tile_at(p->addend, part.row + row, part.column);
        pack_rows(addend, width, &from, distinct, part.columns);

        for (int64_t i = 0; i < rows; i++, sums += stride) {
            const real *terms = one_row ? addend : addend + i * width;
            for (int64_t j = 0; j < width; j += REAL_LANES)
                store_reals(sums + j,
                            vfma(beta, load_reals(terms + j), alpha * load_reals(sums + j)));
        }
    }
}

INLINE void store_rows(enum dtype dtype, struct tile out, struct part part, const real *sums,
                       int64_t stride)
{
    int64_t last = part.columns - VL;
    for (int64_t i = 0; i < part.rows; i++, sums += stride, out.data += out.row_stride) {
        for (int64_t j = 0; j < last; j += VL)
            vstore(dtype, out.data, j, vload(F32, sums, j));
        vstore(dtype, out.data, last, vload(F32, sums, last));
    }
}

void deliver(const struct product *p, struct part part, real *sums, int64_t stride)
{
    for (int64_t done = 0; p->addend.data && done < part.columns; done += ADDEND_COLUMNS) {
        struct part piece = part;
        piece.column += done;
        piece.columns = min_i64(ADDEND_COLUMNS, part.columns - done);
        add_addend(p, piece, sums + done, stride);
    }
    if (!p->addend.data && p->alpha != 1)
        scale_sums(sums, stride, part, vconst(p->alpha));

    struct tile out = tile_at(p->out, part.row, part.column);
    struct tile from = tile_of_sums(sums, stride);
    if (REAL_IS_F64 || !is_loadable(&out) || !has_dense_rows(&out) || part.columns < VL)
        move_matrix(&out, &from, part.rows, part.columns);
    else if (out.dtype == F32)
        store_rows(F32, out, part, sums, stride);
    else if (out.dtype == F16)
        store_rows(F16, out, part, sums, stride);
    else
        store_rows(BF16, out, part, sums, stride);
}
