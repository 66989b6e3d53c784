/* The inner loops of gathers and scatters. */
#include "kernels/index/kernels.h"
#include "kernels/tile.h"

/* Hardware cannot foresee where the next rows begin, but follows a row once it has begun. */
enum { ROWS_AHEAD = 4, PREFETCHED_ROW_BYTES = 256 };

INLINE void prefetch_row(const struct moves *m, int64_t i, int64_t bytes)
{
    const char *row = m->table + m->offsets[min_i64(i + ROWS_AHEAD, m->count - 1)];
    for (int64_t at = 0; at < min_i64(bytes, PREFETCHED_ROW_BYTES); at += CACHE_LINE)
        __builtin_prefetch(row + at);
}

static bool has_dense_runs(const struct moves *m)
{
    int64_t size = dtype_size(m->dtype);
    return m->run == 1 || (m->table_run_stride == size && m->direct_run_stride == size);
}

/* ---- Copying ---- */

INLINE void move_bytes(char *table, char *direct, int bytes, bool gathers)
{
    memcpy(gathers ? direct : table, gathers ? table : direct, (size_t)bytes);
}

INLINE void copy_elements(struct moves m, int size, bool gathers)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < m.count; i++)
        move_bytes(m.table + m.offsets[i], m.direct + i * m.direct_stride, size, gathers);
}

/* Two moves of a fixed size, which overlap, cover any length up to twice that size. */
INLINE void copy_short_rows(struct moves m, int64_t bytes, int move, bool gathers)
{
    for (int64_t i = 0; i < m.count; i++) {
        char *table = m.table + m.offsets[i];
        char *direct = m.direct + i * m.direct_stride;
        move_bytes(table, direct, move, gathers);
        move_bytes(table + bytes - move, direct + bytes - move, move, gathers);
    }
}

/* Any strides, and dense rows of any length. */
static void copy_rows(const struct moves *m, bool gathers)
{
    int64_t bytes = m->table_run_stride == dtype_size(m->dtype) ? m->run * m->table_run_stride : 1;
    for (int64_t i = 0; i < m->count; i++) {
        struct tile table = {m->table + m->offsets[i], m->dtype, 0, m->table_run_stride};
        struct tile direct = {m->direct + i * m->direct_stride, m->dtype, 0, m->direct_run_stride};
        prefetch_row(m, i, bytes);
        move_tile(gathers ? &direct : &table, gathers ? &table : &direct, 1, m->run, m->stream);
    }
}

/* Left to itself, GCC moves 16 bytes at a time. */
INLINE void move_vectors(char *table, char *direct, int bytes, bool gathers)
{
    if (bytes < VBYTES) {
        move_bytes(table, direct, bytes, gathers);
        return;
    }
    UNROLL
    for (int at = 0; at < bytes; at += VBYTES)
        vstore_bytes((gathers ? direct : table) + at, vload_bytes((gathers ? table : direct) + at));
}

/* For rows so short that move_tile would spend longer on choosing than on copying. */
INLINE void copy_middling_rows(struct moves m, int64_t bytes, bool gathers)
{
    enum { MOVE = 32 };
    for (int64_t i = 0; i < m.count; i++) {
        char *table = m.table + m.offsets[i];
        char *direct = m.direct + i * m.direct_stride;
        prefetch_row(&m, i, bytes);
        int64_t at = 0;
        for (; at + CACHE_LINE <= bytes; at += CACHE_LINE) {
            __builtin_prefetch(direct + at + PREFETCH_BYTES);
            move_vectors(table + at, direct + at, CACHE_LINE, gathers);
        }
        if (at + MOVE < bytes)
            move_vectors(table + at, direct + at, MOVE, gathers);
        if (at < bytes)
            move_vectors(table + bytes - MOVE, direct + bytes - MOVE, MOVE, gathers);
    }
}

INLINE void copy_dense_runs(struct moves m, bool gathers)
{
    int64_t bytes = m.run * dtype_size(m.dtype);
    if (bytes == 1)
        copy_elements(m, 1, gathers);
    else if (bytes == 2)
        copy_elements(m, 2, gathers);
    else if (bytes == 4)
        copy_elements(m, 4, gathers);
    else if (bytes == 8)
        copy_elements(m, 8, gathers);
    else if (bytes < 4)
        copy_short_rows(m, bytes, 2, gathers);
    else if (bytes < 8)
        copy_short_rows(m, bytes, 4, gathers);
    else if (bytes <= 16)
        copy_short_rows(m, bytes, 8, gathers);
    else if (bytes <= 32)
        copy_short_rows(m, bytes, 16, gathers);
    else if (bytes <= 64)
        copy_short_rows(m, bytes, 32, gathers);
    else if (bytes < KIB)
        copy_middling_rows(m, bytes, gathers);
    else
        copy_rows(&m, gathers);
}

static void copy(const struct moves *m, bool gathers)
{
    enum { SHORT_RUN = 16 };
    bool dense = has_dense_runs(m);
    if (!dense && m->run >= SHORT_RUN) {
        copy_rows(m, gathers);
        return;
    }
    /* A short strided run is a few moves of single elements. */
    struct moves part = *m;
    part.run = dense ? m->run : 1;
    for (int64_t done = 0; done < m->run; done += part.run) {
        if (gathers)
            copy_dense_runs(part, true);
        else
            copy_dense_runs(part, false);
        part.table += m->table_run_stride;
        part.direct += m->direct_run_stride;
    }
}

/* ---- Combining ---- */

#define COMBINED(op, a, b)                                            \
    ((op) == INDEX_ADD        ? (a) + (b)                             \
     : (op) == INDEX_MULTIPLY ? (a) * (b)                             \
     : (op) == INDEX_MAX      ? ((a) < (b) || (b) != (b) ? (b) : (a)) \
                              : ((b) < (a) || (b) != (b) ? (b) : (a)))

INLINE void combine_complex(enum index_op op, double *a, const double *b)
{
    double real = op == INDEX_ADD ? a[0] + b[0] : a[0] * b[0] - a[1] * b[1];
    a[1] = op == INDEX_ADD ? a[1] + b[1] : a[0] * b[1] + a[1] * b[0];
    a[0] = real;
}

INLINE void combine_one(enum index_op op, enum dtype dtype, void *to, const void *from)
{
    /* NOLINTBEGIN(misc-redundant-expression): only a NaN differs from itself */
    switch (dtype) {
    case F32: *(float *)to = COMBINED(op, *(float *)to, *(const float *)from); break;
    case F64: *(double *)to = COMBINED(op, *(double *)to, *(const double *)from); break;
    case I32: *(int32_t *)to = COMBINED(op, *(int32_t *)to, *(const int32_t *)from); break;
    case I64: *(int64_t *)to = COMBINED(op, *(int64_t *)to, *(const int64_t *)from); break;
    default: combine_complex(op, to, from); break;
    }
    /* NOLINTEND(misc-redundant-expression) */
}

INLINE void combine_as(enum index_op op, enum dtype dtype, struct moves m)
{
    int64_t size = dtype_size(dtype);
    if (m.run == 1) {
        for (int64_t i = 0; i < m.count; i++)
            combine_one(op, dtype, m.table + m.offsets[i], m.direct + i * m.direct_stride);
        return;
    }
    bool dense = has_dense_runs(&m) && dtype != C128;
    for (int64_t i = 0; i < m.count; i++) {
        char *to = m.table + m.offsets[i];
        const char *from = m.direct + i * m.direct_stride;
        if (dense) {
            prefetch_row(&m, i, m.run * size);
            INDEPENDENT_ITERATIONS
            for (int64_t j = 0; j < m.run; j++)
                combine_one(op, dtype, to + j * size, from + j * size);
        } else {
            for (int64_t j = 0; j < m.run; j++)
                combine_one(op, dtype, to + j * m.table_run_stride, from + j * m.direct_run_stride);
        }
    }
}

INLINE void combine(enum index_op op, const struct moves *m)
{
    switch (m->dtype) {
    case F32: combine_as(op, F32, *m); break;
    case F64: combine_as(op, F64, *m); break;
    case I32: combine_as(op, I32, *m); break;
    case I64: combine_as(op, I64, *m); break;
    default:
        if (op == INDEX_ADD || op == INDEX_MULTIPLY)
            combine_as(op, C128, *m);
    }
}

void run_moves(enum index_op op, const struct moves *moves)
{
    switch (op) {
    case INDEX_ADD: combine(INDEX_ADD, moves); break;
    case INDEX_MULTIPLY: combine(INDEX_MULTIPLY, moves); break;
    case INDEX_MAX: combine(INDEX_MAX, moves); break;
    case INDEX_MIN: combine(INDEX_MIN, moves); break;
    default: copy(moves, op == INDEX_GATHER); break;
    }
}

/* ---- Single elements, straight from their index ---- */

INLINE int64_t move_elements(enum index_op op, int size, struct moves m, struct element_index index)
{
    for (int64_t row = 0; row < index.rows; row++) {
        const int64_t *entries = (const int64_t *)(index.entries + row * index.entries_row_step);
        char *table = m.table + row * index.table_row_step;
        char *direct = m.direct + row * index.direct_row_step;
#pragma GCC unroll 2
        for (int64_t i = 0; i < m.count; i++, table += index.step, direct += m.direct_stride) {
            int64_t entry = entries[i];
            if (__builtin_expect((uint64_t)entry >= (uint64_t)index.extent, false))
                return row * m.count + i;
            if (op == INDEX_ADD)
                combine_one(op, F32, table + entry * index.stride, direct);
            else
                move_bytes(table + entry * index.stride, direct, size, op == INDEX_GATHER);
        }
    }
    return index.rows * m.count;
}

INLINE int64_t copy_indexed(enum index_op op, const struct moves *m,
                            const struct element_index *index)
{
    switch (dtype_size(m->dtype)) {
    case 2: return move_elements(op, 2, *m, *index);
    case 4: return move_elements(op, 4, *m, *index);
    default: return move_elements(op, 8, *m, *index);
    }
}

int64_t run_element_moves(enum index_op op, const struct moves *moves,
                          const struct element_index *index)
{
    switch (op) {
    case INDEX_GATHER: return copy_indexed(INDEX_GATHER, moves, index);
    case INDEX_ASSIGN: return copy_indexed(INDEX_ASSIGN, moves, index);
    default: return move_elements(INDEX_ADD, 4, *moves, *index);
    }
}
