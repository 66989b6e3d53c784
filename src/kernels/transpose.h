/* Transposition in registers. */
#pragma once

#include "kernels/vec.h"

enum { QUAD = 16 };

/* QUAD / size rows of one vector each: a square of elements in every 16 bytes. */
INLINE void transpose_block(vi8 *rows, const char *from, int64_t from_column, int size)
{
    int count = QUAD / size;
    UNROLL
    for (int i = 0; i < count; i++)
        rows[i] = vload_quads(from + i * from_column, count * from_column);
    UNROLL
    for (int round = 1; round < count; round *= 2) {
        vi8 zipped[QUAD];
        UNROLL
        for (int i = 0; i < count; i++)
            zipped[i] = vzip(size, i % 2, rows[i / 2], rows[i / 2 + count / 2]);
        UNROLL
        for (int i = 0; i < count; i++)
            rows[i] = zipped[i];
    }
}
