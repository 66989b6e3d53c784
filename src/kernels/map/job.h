/* A map step, cut into tiles: what engine.c hands to tiles.c. */
#pragma once

#include <stdalign.h>

#include "kernels/map/kernel.h"
#include "kernels/nest.h"
#include "kernels/tile.h"

enum { OUT = 0, MAX_OPERANDS = 1 + MAP_MAX_INPUTS, MAX_ELEMENT = 16 };
/* Of a tile whose rows are not short, so that a broadcast column can be staged. */
enum { MOST_LONG_ROWS = TILE_BYTES / 2 / MAX_ELEMENT };

struct operand {
    char *data;
    enum dtype dtype;
    enum dtype kernel_dtype;
    enum dtype single_dtype; /* in which the kernel takes one value for a whole row */
    bool single;             /* one value for the whole step, held in `value` */
    alignas(MAX_ELEMENT) char value[MAX_ELEMENT];
};

struct map_job {
    struct nest nest;
    struct operand operands[MAX_OPERANDS];
    map_kernel *kernel; /* null for a copy */
    enum dtype dtype;
    alignas(MAX_ELEMENT) char parameters[MAP_MAX_PARAMETERS * MAX_ELEMENT];
    int64_t block; /* the elements that a kernel takes at a time */
    bool in_place;
    bool short_rows;
    bool spills; /* a row's last block may run on into the next row, which then overwrites it */
    bool stream;
    int64_t prefetch_bytes;
    bool walks_down; /* so that a transposed input is read from memory in long runs */

    int64_t tile_rows, tile_columns;
    int64_t tiles_down, tiles_across;
    int64_t tiles, tiles_per_chunk;
};

static inline bool rows_are_usable(const struct map_job *job, int i)
{
    const struct operand *operand = &job->operands[i];
    return operand->dtype == operand->kernel_dtype &&
           job->nest.strides[i][0] == dtype_size(operand->dtype);
}

/* An input or a parameter of an operation. A single one is read at once. */
struct operand map_operand(enum map_op op, enum dtype step_dtype, int position, const char *data,
                           enum dtype dtype, bool single) PER_ISA(map_operand);

/* A chunk_function of a job. */
void map_run_chunk(void *context, int64_t chunk) PER_ISA(map_run_chunk);
