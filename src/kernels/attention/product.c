/* The engine's matrix products, on the GEMM micro-kernel. */
#include "kernels/attention/job.h"
#include "kernels/gemm/micro.h"

/* Hides from the compiler how a pointer relates to others. It would otherwise spend instructions in
 * every step on deriving one row's address from another's. */
INLINE const float *opaque(const float *pointer)
{
    __asm__("" : "+r"(pointer));
    return pointer;
}

/* A strip's elements are neighbours, so one pointer serves. */
INLINE void add_columns_of_a(struct micro_tile *tile, struct micro_shape shape,
                             const struct product *p, int64_t first)
{
    const float *a = p->a + first;
    const float *b = p->b;
#pragma GCC unroll 4
    for (int64_t left = p->depth; left > 0; left--) {
        micro_add_product(tile, shape, micro_rows(a, 1), b, 0, 1);
        a = opaque(a + p->a_stride);
        b += p->b_stride;
    }
}

INLINE void add_rows_of_a(struct micro_tile *tile, struct micro_shape shape,
                          const struct product *p, int64_t first)
{
    struct micro_a a = micro_rows(p->a + first * p->a_stride, p->a_stride);
    UNROLL
    for (int i = 0; i < shape.rows; i++)
        a.row[i] = opaque(a.row[i]);
    micro_add_product(tile, shape, a, p->b, p->b_stride, p->depth);
}

INLINE void multiply_rows(const struct product *p, int64_t first, int rows, bool a_transposed)
{
    const struct micro_shape shape = {rows, PANEL / VL};
    struct micro_tile tile = micro_zero();
    if (a_transposed)
        add_columns_of_a(&tile, shape, p, first);
    else
        add_rows_of_a(&tile, shape, p, first);

    int64_t stride = p->c_stride;
    float *c = p->c + first * stride;
    if (p->factors) {
        UNROLL
        for (int i = 0; i < rows; i++) {
            struct block old = load_panel(c + i * stride);
            tile.sums[i][0] = vfma(old.first, p->factors->first, tile.sums[i][0]);
            tile.sums[i][1] = vfma(old.second, p->factors->second, tile.sums[i][1]);
        }
    }
    micro_store(c, stride, &tile, shape);
}

INLINE void multiply_all_rows(const struct product *p, bool a_transposed)
{
    /* A strip of one or two rows has too few sums to hide their latency, so the last two share. */
    int64_t first = 0;
    for (; p->rows - first >= MICRO_ROWS + 3 || p->rows - first == MICRO_ROWS; first += MICRO_ROWS)
        multiply_rows(p, first, MICRO_ROWS, a_transposed);
    for (; p->rows - first >= 4; first += 4)
        multiply_rows(p, first, 4, a_transposed);
    switch (p->rows - first) {
    case 3: multiply_rows(p, first, 3, a_transposed); break;
    case 2: multiply_rows(p, first, 2, a_transposed); break;
    case 1: multiply_rows(p, first, 1, a_transposed); break;
    default: break;
    }
}

void multiply_panel(const struct product *product)
{
    if (product->a_transposed)
        multiply_all_rows(product, true);
    else
        multiply_all_rows(product, false);
}
