/* Moving a box of several dimensions between any two layouts and dtypes. */
#pragma once

#include "kernels/vec.h"

enum { BOX_RANK = 6 };

struct box {
    char *data;
    enum dtype dtype;
    int64_t strides[BOX_RANK]; /* in bytes */
};

/* A dimension that is not needed has an extent of 1. */
void move_box(const struct box *to, const struct box *from, const int64_t shape[BOX_RANK])
    PER_ISA(move_box);

/* For prefetching: lists an address in each cache line of a box, as far as there is room, and
 * returns their number. */
int64_t list_lines(const char **lines, int64_t room, const struct box *box,
                   const int64_t shape[BOX_RANK]) PER_ISA(list_lines);

/* A run of indices along one dimension. */
struct range {
    int64_t first, count;
};

/* The size of the fewest even pieces, none above `most`, that make up a total. */
static inline int64_t even_piece(int64_t total, int64_t most)
{
    return total <= most ? total : ceil_div(total, ceil_div(total, max_i64(most, 1)));
}

/* Takes the lowest digit off a number that counts pieces along several dimensions. */
static inline struct range take_piece(int64_t *number, int64_t total, int64_t piece)
{
    if (piece >= total)
        return (struct range){0, total};
    int64_t pieces = ceil_div(total, piece);
    int64_t first = *number % pieces * piece;
    *number /= pieces;
    return (struct range){first, min_i64(piece, total - first)};
}
