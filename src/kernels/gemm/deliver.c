/* Lanes: f32 f64 */
#include <stdalign.h>

#include "kernels/gemm/paths.h"

enum { ADDEND_ELEMENTS = 2048, ADDEND_COLUMNS = 256, ROWS_AHEAD = 4 };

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

INLINE vf32 finished(enum dtype dtype, const float *sums, const char *addend, int64_t j, vf32 alpha,
                     vf32 beta)
{
    vf32 scaled = alpha * vload(F32, sums, j);
    return addend ? vfma(beta, vload(dtype, addend, j), scaled) : scaled;
}

/* Everything in one pass. A row's last vector overlaps the one before, and so is read first. */
INLINE void finish_rows(enum dtype dtype, const struct product *p, struct part part,
                        const float *sums, int64_t stride, bool adds, float alpha)
{
    struct tile out = tile_at(p->out, part.row, part.column);
    struct tile addend = adds ? tile_at(p->addend, part.row, part.column) : (struct tile){0};
    vf32 alphas = splat(alpha);
    vf32 betas = splat((float)p->beta);
    int64_t last = part.columns - VL;
    for (int64_t i = 0; i < part.rows; i++, sums += stride, out.data += out.row_stride) {
        const char *terms = adds ? addend.data + i * addend.row_stride : NULL;
        vf32 end = finished(dtype, sums, terms, last, alphas, betas);
        for (int64_t j = 0; j < last; j += VL) {
            __builtin_prefetch(out.data + ROWS_AHEAD * out.row_stride + j * dtype_size(dtype), 1);
            vstore(dtype, out.data, j, finished(dtype, sums, terms, j, alphas, betas));
        }
        vstore(dtype, out.data, last, end);
    }
}

void deliver(const struct product *p, struct part part, real *sums, int64_t stride)
{
    bool by_rows =
        !REAL_IS_F64 && is_loadable(&p->out) && has_dense_rows(&p->out) && part.columns >= VL;
    bool adds = p->addend.data != NULL;
    double alpha = p->alpha;
    if (adds && !(by_rows && p->addend.dtype == p->out.dtype && has_dense_rows(&p->addend))) {
        for (int64_t done = 0; done < part.columns; done += ADDEND_COLUMNS) {
            struct part piece = part;
            piece.column += done;
            piece.columns = min_i64(ADDEND_COLUMNS, part.columns - done);
            add_addend(p, piece, sums + done, stride);
        }
        adds = false;
        alpha = 1;
    }

    if (!by_rows) {
        if (alpha != 1)
            scale_sums(sums, stride, part, vconst(alpha));
        struct tile out = tile_at(p->out, part.row, part.column);
        struct tile from = tile_of_sums(sums, stride);
        move_matrix(&out, &from, part.rows, part.columns);
    } else if (p->out.dtype == F32) {
        finish_rows(F32, p, part, (float *)sums, stride, adds, (float)alpha);
    } else if (p->out.dtype == F16) {
        finish_rows(F16, p, part, (float *)sums, stride, adds, (float)alpha);
    } else {
        finish_rows(BF16, p, part, (float *)sums, stride, adds, (float)alpha);
    }
}
