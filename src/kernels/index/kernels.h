/* The parts of the index engine, and what they share. */
#pragma once

#include "kernels/engines.h"
#include "kernels/vec.h"
#include "steps/index.h"

engine_function index_walk PER_ISA(index_walk);
engine_function index_mask PER_ISA(index_mask);
engine_function index_triangle PER_ISA(index_triangle);
engine_function index_join PER_ISA(index_join);
engine_function index_repeat PER_ISA(index_repeat);
engine_function index_group PER_ISA(index_group);
engine_function index_bags PER_ISA(index_bags);

/* A few microseconds of copying. */
enum { INDEX_CHUNK_BYTES = 128 * KIB };

/* Reports the entry of `index` at a row-major position as outside a dimension of the table. */
void fault_index(struct fault *fault, const view *index, int64_t position, int64_t value,
                 const view *table, int dim, bool wraps) PER_ISA(fault_index);

INLINE int64_t load_index(enum dtype dtype, const char *at)
{
    return dtype == I32 ? *(const int32_t *)at : *(const int64_t *)at;
}

/* Runs of elements, each between its own offset in a table and a strided direct operand. */
struct moves {
    enum dtype dtype;
    char *table;
    const int64_t *offsets; /* in bytes, as are the strides */
    char *direct;
    int64_t direct_stride;
    int64_t count;
    int64_t run;
    int64_t table_run_stride, direct_run_stride;
    bool stream; /* as for convert */
};

/* For INDEX_GATHER to INDEX_MIN. */
void run_moves(enum index_op op, const struct moves *moves) PER_ISA(run_moves);

/* Rows of moves of single elements, each with its own entry of an int64 index. */
struct element_index {
    const char *entries; /* dense along a row */
    int64_t extent;
    int64_t stride; /* in the table, of the indexed dimension */
    int64_t step;   /* in the table, from one move to the next */
    int64_t rows;
    int64_t entries_row_step, table_row_step, direct_row_step;
};

/* The commonest such moves have loops that need no offsets. */
static inline bool has_element_loop(enum index_op op, enum dtype dtype)
{
    int64_t size = dtype_size(dtype);
    if (op == INDEX_GATHER || op == INDEX_ASSIGN)
        return size == 2 || size == 4 || size == 8;
    return op == INDEX_ADD && dtype == F32;
}

/* Returns how many moves it has made: it stops at an entry that is negative or out of range. */
int64_t run_element_moves(enum index_op op, const struct moves *moves,
                          const struct element_index *index) PER_ISA(run_element_moves);
