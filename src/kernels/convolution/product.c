/* Lanes: f32 f64 i64 */
#include "kernels/convolution/product.h"

#include "kernels/window/lane.h"

product_function convolution_product PER_LANE(convolution_product);

/* Twelve sums, two vectors of the panel and one broadcast fill sixteen registers. */
enum { MOST_ROWS = 6 };
enum { SHORTEST_RUN = 16 };

INLINE vlane multiply_add(vlane a, vlane b, vlane c)
{
#if defined(LANE_IS_i64)
    return a * b + c;
#else
    return vfma(a, b, c);
#endif
}

enum form { BY_TABLE, BY_TABLE_NARROW, BY_TABLE_ACROSS_GROUPS, BY_RUNS };

INLINE int vectors_of(enum form form) { return form == BY_TABLE_NARROW ? 1 : 2; }

/* One step of the depth. */
INLINE void add_products(vlane (*sums)[2], const char *const *starts, int64_t offset,
                         const vlane *panel, int rows, enum form form)
{
    UNROLL
    for (int row = 0; row < rows; row++) {
        const char *at = starts[row] + offset;
        UNROLL
        for (int i = 0; i < vectors_of(form); i++) {
            vlane value = form == BY_TABLE_ACROSS_GROUPS ? ((const vlane *)at)[i]
                                                         : *(const lane *)at - (vlane){0};
            sums[row][i] = multiply_add(value, panel[i], sums[row][i]);
        }
    }
}

INLINE void sum_by_table(const struct product *p, vlane (*sums)[2], const char *const *starts,
                         int rows, enum form form)
{
    const vlane *panel = (const vlane *)p->panel;
    const int32_t *offset = p->depth_offsets;
    const int32_t *end = offset + p->depth;
#pragma GCC unroll 4
    do {
        add_products(sums, starts, *offset, panel, rows, form);
        panel += 2;
    } while (++offset < end);
}

INLINE void sum_by_runs(const struct product *p, vlane (*sums)[2], const char *const *starts,
                        int rows)
{
    const vlane *panel = (const vlane *)p->panel;
    for (int64_t k = 0; k < p->depth; k += p->run_length) {
        int64_t offset = p->depth_offsets[k];
        int64_t end = offset + p->run_length * LANE_BYTES;
#pragma GCC unroll 4
        do {
            add_products(sums, starts, offset, panel, rows, BY_RUNS);
            panel += 2;
            offset += LANE_BYTES;
        } while (offset != end);
    }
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

INLINE void multiply_rows(const struct product *p, int64_t first, int rows, enum form form)
{
    const char *starts[MOST_ROWS];
    vlane sums[MOST_ROWS][2];
    UNROLL
    for (int row = 0; row < rows; row++) {
        starts[row] = p->patch + p->row_offsets[first + row];
        sums[row][0] = sums[row][1] = (vlane){0};
    }
    if (form == BY_RUNS)
        sum_by_runs(p, sums, starts, rows);
    else
        sum_by_table(p, sums, starts, rows, form);
    add_to_totals(p, first, sums, rows, vectors_of(form));
}

INLINE void multiply(const struct product *p, enum form form)
{
    int64_t fetched = 0;
    int64_t share = ceil_div(p->ahead_count, ceil_div(p->rows, MOST_ROWS));
    for (int64_t first = 0; first < p->rows;) {
        fetch_ahead(p, &fetched, share);
        int rows = rows_to_take(p->rows - first);
        switch (rows) {
        case 6: multiply_rows(p, first, 6, form); break;
        case 5: multiply_rows(p, first, 5, form); break;
        case 4: multiply_rows(p, first, 4, form); break;
        case 3: multiply_rows(p, first, 3, form); break;
        default:
            multiply_rows(p, first, 1, form);
            rows = 1;
            break;
        }
        first += rows;
    }
}

void convolution_product(const struct product *product)
{
    if (product->across_groups)
        multiply(product, BY_TABLE_ACROSS_GROUPS);
    else if (product->narrow)
        multiply(product, BY_TABLE_NARROW);
    else if (product->run_length >= SHORTEST_RUN)
        multiply(product, BY_RUNS);
    else
        multiply(product, BY_TABLE);
}
