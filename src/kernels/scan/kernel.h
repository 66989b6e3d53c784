/* The contract between the scan engine and its kernels.
 *
 * A kernel continues the scans of several slices through one tile of dense rows, along the rows or
 * across them. Elements are F32, F64, I64 or C128, and F32 is carried in F64. */
#pragma once

#include "kernels/vec.h"
#include "steps/scan.h"

enum { SCAN_MOST_SLICES = 1024 };

/* What each slice has come to so far. */
struct carries {
    union {
        double reals[SCAN_MOST_SLICES];
        int64_t integers[SCAN_MOST_SLICES];
        double parts[SCAN_MOST_SLICES][2];
    };
    int64_t positions[SCAN_MOST_SLICES];
};

struct scan_rows {
    char *data;
    int64_t stride; /* in bytes */
};

struct scan_tile {
    int64_t rows, columns;
    bool along;
    int64_t position; /* in the slices, of the tile's first element */
    struct scan_rows in;
    /* `out` may be `in`. If its data is null, only the carries are wanted. */
    struct scan_rows out, positions;
    struct carries *carries;
};

typedef void scan_kernel(const struct scan_tile *tile);

/* Null if the operation does not compute in that dtype. */
scan_kernel *scan_find_kernel(enum scan_op op, enum dtype dtype) PER_ISA(scan_find_kernel);
/* Readies the carries for the start of their slices. */
void scan_start(struct carries *carries, enum scan_op op, enum dtype dtype, int64_t count)
    PER_ISA(scan_start);
/* Makes carry `later`, which began afresh where carry `earlier` ended, include that one. */
void scan_join(struct carries *carries, enum scan_op op, enum dtype dtype, int64_t earlier,
               int64_t later) PER_ISA(scan_join);
