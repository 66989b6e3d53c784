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

INLINE vlane left_at(const char *at, int vector, bool across_groups)
{
    return across_groups ? ((const vlane *)at)[vector] : *(const lane *)at - (vlane){0};
}

/* Adding short sums to the total errs less than one long sum. */
INLINE void add_to_totals(const struct product *p, int64_t first, vlane (*sums)[2], int rows,
                          int vectors)
{
    int64_t initial_stride = p->initial_stride;
    int64_t sums_stride = p->sums_stride;
    const char *initial = p->initial + first * initial_stride;
    char *to = p->sums + first * sums_stride;
    UNROLL
    for (int row = 0; row < rows; row++, initial += initial_stride, to += sums_stride) {
        UNROLL
        for (int64_t i = 0; i < vectors; i++)
            vstore_bytes(to + i * VBYTES, (vi8)(((const vlane *)initial)[i] + sums[row][i]));
    }
}

/* Takes the next share of the lines to be fetched. */
INLINE void fetch_ahead(const struct product *p, int64_t *fetched, int64_t share)
{
    for (int64_t end = min_i64(*fetched + share, p->ahead_count); *fetched < end; ++*fetched)
        __builtin_prefetch(p->ahead[*fetched], 0, 2);
}

/* Few rows cannot hide the latency of their sums, so the last two sets share evenly. */
INLINE int rows_to_take(int64_t left)
{
    if (left > 2 * (int64_t)MOST_ROWS)
        return MOST_ROWS;
    return (int)(left > MOST_ROWS ? (left + 1) / 2 : left);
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
    const int32_t *offset = p->depth_offsets;
    const int32_t *end = offset + p->depth;
#pragma GCC unroll 4
    do {
        UNROLL
        for (int row = 0; row < rows; row++) {
            UNROLL
            for (int i = 0; i < vectors; i++)
                sums[row][i] = multiply_add(left_at(starts[row] + *offset, i, across_groups),
                                            panel[i], sums[row][i]);
        }
        panel += 2;
    } while (++offset < end);
    add_to_totals(p, first, sums, rows, vectors);
}

INLINE void multiply(const struct product *p, int vectors, bool across_groups)
{
    int64_t fetched = 0;
    int64_t share = ceil_div(p->ahead_count, ceil_div(p->rows, MOST_ROWS));
    for (int64_t first = 0; first < p->rows;) {
        fetch_ahead(p, &fetched, share);
        int rows = rows_to_take(p->rows - first);
        switch (rows) {
        case 6: multiply_rows(p, first, 6, vectors, across_groups); break;
        case 5: multiply_rows(p, first, 5, vectors, across_groups); break;
        case 4: multiply_rows(p, first, 4, vectors, across_groups); break;
        case 3: multiply_rows(p, first, 3, vectors, across_groups); break;
        default:
            multiply_rows(p, first, 1, vectors, across_groups);
            rows = 1;
            break;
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
