/* The contract between the rows engine and its kernels.
 *
 * A kernel is up to three passes. Each sees tiles: a few rows, and one segment of their columns.
 * A pass may report facts about each row of its tile. The engine merges those of a row's segments
 * from left to right, and the pass's `finish` turns the totals into what later passes know. Whether
 * one thread takes a row through all passes or many share its segments, the bits are the same.
 *
 * An output may be the same elements as an input, so a pass loads a block before it stores it, and
 * reads no input that an earlier pass may have overwritten. A row's results may not depend on the
 * other rows of its tile. */
#pragma once

#include "kernels/vec.h"
#include "steps/rows.h"

enum { ROWS_MAX_PASSES = 3 };

struct rows_operand {
    /* Null if it is absent. At the tile's first row; and at its first column, if the operand is as
     * wide as the rows. */
    char *data;
    int64_t stride; /* in bytes */
    int64_t ahead;  /* from an element to the one that this thread will want in its next tile */
    enum dtype dtype;
};

struct rows_tile {
    const struct rows_attributes *step;
    int64_t rows;
    int64_t column; /* the first: a multiple of rows_segment */
    int64_t columns;
    bool
        stream; /* the outputs that are as wide as the rows are aligned, and should bypass caches */
    bool far;   /* the operands are too large to be near in the caches, so prefetching pays */

    /* Inputs by columns are read with rows_columns. An output by columns is an array as that gives,
     * to which the last pass adds the tile's rows in order. */
    struct rows_operand in[ROWS_INPUTS];
    struct rows_operand out[ROWS_OUTPUTS];
    /* While streaming: rows of the step's dtype that last from pass to pass, if there is room. */
    struct rows_operand spare;

    struct row_facts *found; /* for each row: what `run` reports, and what `finish` receives */
    struct row_facts *known; /* for each row: what `finish` leaves for later passes */
    struct rows_stage *stage;
};

typedef void rows_function(const struct rows_tile *tile);

struct rows_pass {
    rows_function *run;
    /* Null if `run` reports nothing. The tile's operands are at column 0. */
    rows_function *finish;
    /* Null if the facts are sums. */
    void (*merge)(struct row_facts *total, const struct row_facts *next);
};

/* The passes end at the first null. */
struct rows_kernel {
    const struct rows_pass *passes[ROWS_MAX_PASSES];
    bool row_by_row; /* one pass, which prefetches for itself, so that a tile need fit no cache */
};

/* Returns a kernel that suits the step better than its operation's general one, or null. It may
 * look at shapes and dtypes, but not at strides or threads. */
typedef const struct rows_kernel *rows_chooser(const struct step *step);

/* Each source of kernels exports one table for each of its lane types. */
typedef const struct rows_kernel rows_table[ROWS_OP_COUNT];

/* Null if the operation does not compute in the step's dtype. */
const struct rows_kernel *rows_find_kernel(const struct step *step) PER_ISA(rows_find_kernel);

/* The tile's part of an input by columns, or `absent` throughout. It is in the lanes' dtype and in
 * the order of the rows' blocks, and is padded to whole blocks: read it with load_columns. */
const char *rows_columns(const struct rows_tile *tile, int slot, double absent)
    PER_ISA(rows_columns);
/* The same, or null if the input is absent. */
const char *rows_optional_columns(const struct rows_tile *tile, int slot)
    PER_ISA(rows_optional_columns);
