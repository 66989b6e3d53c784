/* Selection by a bool. It only moves bits, so the elements' size is all that it needs to know. */
#include "kernels/map/kernel.h"

/* A mask with an element of `size` bytes for each bool. */
INLINE vi8 widen_truths(const char *truths, int size)
{
    vi8 masks = {0};
    if (size == 1) {
        masks = vload_bytes(truths);
    } else if (size == 16) {
        vi64 halves = {0};
        UNROLL
        for (int lane = 0; lane < VBYTES / 8; lane++)
            halves[lane] = truths[lane / 2];
        return (vi8)(halves != 0);
    } else {
        masks = vextend_bytes(truths, size);
    }
    switch (size) {
    case 1: return masks != 0;
    case 2: return (vi8)((vi16)masks != 0);
    case 4: return (vi8)((vi32)masks != 0);
    default: return (vi8)((vi64)masks != 0);
    }
}

INLINE void select_rows(const struct map_rows *rows, int size)
{
    const struct map_rows r = *rows; /* a copy that no store can alias */
    for (int64_t row = 0; row < r.rows; row++) {
        char *out = r.out + row * r.out_row_stride;
        const char *truths = r.in[0].data + row * r.in[0].row_stride;
        const char *first = r.in[1].data + row * r.in[1].row_stride;
        const char *second = r.in[2].data + row * r.in[2].row_stride;
        vi8 mask = vrepeat(truths, 1) != 0;
        vi8 a = vrepeat(first, size);
        vi8 b = vrepeat(second, size);
        for (int64_t column = 0; column < r.columns; column += VBYTES / size) {
            if (!r.in[0].single)
                mask = widen_truths(truths + column, size);
            if (!r.in[1].single)
                a = vload_bytes(first + column * size);
            if (!r.in[2].single)
                b = vload_bytes(second + column * size);
            vstore_or_stream(out + column * size, vblend(mask, a, b), r.stream);
        }
    }
}

void map_where(const struct map_rows *rows)
{
    switch (dtype_size(rows->dtype)) {
    case 1: select_rows(rows, 1); break;
    case 2: select_rows(rows, 2); break;
    case 4: select_rows(rows, 4); break;
    case 8: select_rows(rows, 8); break;
    default: select_rows(rows, 16); break;
    }
}
