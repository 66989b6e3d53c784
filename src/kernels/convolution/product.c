/* Lanes: f32 f64 i64 */
#include "kernels/convolution/product.h"

#include "kernels/window/lane.h"

product_function convolution_product PER_LANE(convolution_product);

/* Twelve sums, two vectors of the panel and one broadcast fill sixteen registers. */
enum { MOST_ROWS = 6 };

INLINE vlane multiply_add(vlane a, vlane b, vlane c)
{
#if defined(LANE_IS_i64)
    return a * b + c;
#else
    return vfma(a, b, c);
#endif
}

INLINE void multiply_rows(const struct product *p, int64_t first, int rows, int vectors,
                          bool across_groups)
{
    const char *starts[MOST_ROWS];
    vlane sums[MOST_ROWS][2];
    UNROLL
    for (int row = 0; row < rows; row++) {
        starts[row] = p->patch + p->row_offsets[first + row];
        sums[row][0] = sums[row][1] = (vlane){0};
    }
    const vlane *panel = (const vlane *)p->panel;
    const int32_t *end = p->depth_offsets + p->depth;
#pragma GCC unroll 2
    for (const int32_t *offset = p->depth_offsets; offset < end; offset++, panel += 2) {
        UNROLL
        for (int row = 0; row < rows; row++) {
            const char *left = starts[row] + *offset;
            UNROLL
            for (int i = 0; i < vectors; i++) {
                vlane value =
                    across_groups ? ((const vlane *)left)[i] : *(const lane *)left - (vlane){0};
                sums[row][i] = multiply_add(value, panel[i], sums[row][i]);
            }
        }
    }
    /* Adding short sums to the total errs less than one long sum. */
    const char *initial = p->initial + first * p->initial_stride;
    int64_t initial_stride = p->initial_stride;
    vlane *to = (vlane *)p->sums + 2 * first;
    UNROLL
    for (int row = 0; row < rows; row++, initial += initial_stride) {
        UNROLL
        for (int i = 0; i < vectors; i++)
            to[2 * row + i] = ((const vlane *)initial)[i] + sums[row][i];
    }
}

INLINE void multiply(const struct product *p, int vectors, bool across_groups)
{
    /* Fewer than four rows cannot hide the latency of their sums, so the last groups share evenly.
     */
    int64_t first = 0;
    for (int64_t left = p->rows; left > 0; left = p->rows - first) {
        int64_t rows = left > 2 * MOST_ROWS ? MOST_ROWS : left > MOST_ROWS ? (left + 1) / 2 : left;
        switch (rows) {
        case 6: multiply_rows(p, first, 6, vectors, across_groups); break;
        case 5: multiply_rows(p, first, 5, vectors, across_groups); break;
        case 4: multiply_rows(p, first, 4, vectors, across_groups); break;
        case 3: multiply_rows(p, first, 3, vectors, across_groups); break;
        default: multiply_rows(p, first, (int)(rows = 1), vectors, across_groups); break;
        }
        first += rows;
    }
}

void convolution_product(const struct product *product)
{
    if (product->across_groups)
        multiply(product, 2, true);
    else if (product->narrow)
        multiply(product, 1, false);
    else
        multiply(product, 2, false);
}
