/* Nearest neighbours need no arithmetic, so all axes are done in one pass of moves. */
#include "kernels/index/kernels.h"
#include "kernels/resample/kernels.h"
#include "runtime/pool.h"

enum { DEPTH, HEIGHT, WIDTH };

/* A row is all results along the width, with their inner elements. */
struct nearest_job {
    struct moves first_row;
    const struct resample_axis *axes;
    const int64_t *offsets[MAX_RESAMPLED_AXES]; /* of each result's source, in bytes */
    int64_t slab_bytes;                         /* of the input, for one outer position */
    int64_t rows, rows_per_chunk;
};

static void move_rows(void *context, int64_t chunk)
{
    const struct nearest_job *job = context;
    const int64_t height = job->axes[HEIGHT].results;
    const int64_t depth = job->axes[DEPTH].results;
    int64_t row = chunk * job->rows_per_chunk;
    int64_t y = row % height;
    int64_t z = row / height % depth;
    int64_t slab = row / height / depth;

    struct moves moves = job->first_row;
    const int64_t row_bytes = moves.count * moves.direct_stride;
    int64_t previous = -1;
    for (int64_t end = min_i64(row + job->rows_per_chunk, job->rows); row < end; row++) {
        moves.direct = job->first_row.direct + row * row_bytes;
        int64_t source = slab * job->slab_bytes + job->offsets[DEPTH][z] + job->offsets[HEIGHT][y];
        moves.table = job->first_row.table + source;
        if (source == previous)
            memcpy(moves.direct, moves.direct - row_bytes, (size_t)row_bytes);
        else
            run_moves(INDEX_GATHER, &moves);
        previous = source;

        y = y + 1 < height ? y + 1 : 0;
        z += y == 0;
        slab += z == depth;
        z = z == depth ? 0 : z;
    }
}

void resample_nearest(const struct bound_step *bound)
{
    const view *out = bound->step->out[0];
    int64_t size = dtype_size(out->dtype);
    int64_t inner = out->shape[out->rank - 1];
    struct nearest_job job = {.axes = bound->step->attributes, .slab_bytes = inner * size};
    int64_t *offsets = (int64_t *)bound->out[1];
    for (int i = WIDTH; i >= DEPTH; i--) {
        job.offsets[i] = offsets;
        bool stays = resample_changes_nothing(&job.axes[i]);
        for (int64_t result = 0; result < job.axes[i].results; result++)
            *offsets++ = (stays ? result : nearest_source(&job.axes[i], result)) * job.slab_bytes;
        job.slab_bytes *= job.axes[i].sources;
    }
    job.first_row = (struct moves){.dtype = out->dtype,
                                   .table = (char *)bound->in[0],
                                   .offsets = job.offsets[WIDTH],
                                   .direct = bound->out[0],
                                   .direct_stride = inner * size,
                                   .count = job.axes[WIDTH].results,
                                   .run = inner,
                                   .table_run_stride = size,
                                   .direct_run_stride = size};
    job.rows = shape_count(out->shape, 1 + WIDTH);
    job.rows_per_chunk = ceil_div(2 * INDEX_CHUNK_BYTES, job.axes[WIDTH].results * inner * size);
    parallel_for(ceil_div(job.rows, job.rows_per_chunk), move_rows, &job);
}
