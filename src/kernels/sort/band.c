/* Rows that are shorter than a vector or two are ranked side by side, one in each lane. */
#include "kernels/sort/words.h"

enum { BAND_VECTORS = BAND_ROWS / VL };

/* One number for each element, by its position and then its row. */
union band {
    int32_t numbers[LONGEST_IN_BAND][BAND_ROWS];
    vi32 vectors[LONGEST_IN_BAND][BAND_VECTORS];
};

/* One half of each key, as a signed number, since few ISAs compare unsigned ones. */
static void load_band(union band *band, const struct keys *keys, int half, int rows, int length)
{
    uint32_t dense[BAND_ROWS * LONGEST_IN_BAND];
    load_keys(dense, keys, half, 0, rows * length);
    memset(dense + rows * length, 0, (size_t)((BAND_ROWS - rows) * length) * sizeof *dense);
    for (int i = 0; i < length; i++) {
        UNROLL
        for (int row = 0; row < BAND_ROWS; row++)
            band->numbers[i][row] = (int32_t)(dense[row * length + i] ^ 0x80000000);
    }
}

/* An element's rank is its position, plus the later ones that are smaller, less the earlier ones
 * that are greater. */
INLINE void count_ranks(union band *ranks, const union band *halves, int length, bool wide)
{
    for (int v = 0; v < BAND_VECTORS; v++) {
        for (int i = 0; i < length; i++) {
            vi32 rank = i + (vi32){0};
            for (int earlier = 0; earlier < i; earlier++) {
                vi32 greater = halves[0].vectors[earlier][v] > halves[0].vectors[i][v];
                if (wide) {
                    vi32 high = halves[1].vectors[i][v];
                    vi32 earlier_high = halves[1].vectors[earlier][v];
                    greater = (earlier_high > high) | ((earlier_high == high) & greater);
                }
                rank += greater;
                ranks->vectors[earlier][v] -= greater;
            }
            ranks->vectors[i][v] = rank;
        }
    }
}

void sort_band(word orders[BAND_ROWS][LONGEST_IN_BAND], const struct keys *keys, int rows,
               int length)
{
    union band halves[2];
    union band ranks;
    load_band(&halves[0], keys, 0, rows, length);
    if (halves_of_key(keys->dtype) == 1) {
        count_ranks(&ranks, halves, length, false);
    } else {
        load_band(&halves[1], keys, 1, rows, length);
        count_ranks(&ranks, halves, length, true);
    }
    for (int i = 0; i < length; i++) {
        UNROLL
        for (int row = 0; row < BAND_ROWS; row++)
            orders[row][ranks.numbers[i][row]] = (word)i;
    }
}
