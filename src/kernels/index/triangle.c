/* The upper or lower triangle of each matrix. */
#include "base/settings.h"
#include "kernels/index/kernels.h"
#include "kernels/nest.h"
#include "kernels/tile.h"
#include "runtime/pool.h"

struct job {
    const struct bound_step *bound;
    struct nest matrices;
    int64_t rows, columns, size;
    int64_t all_rows, rows_per_chunk;
    bool stream;
};

/* Null stands for zeros. */
static void put_bytes(char *to, const char *from, int64_t bytes, bool stream)
{
    static const char zero = 0;
    if (bytes < KIB) {
        if (from)
            memcpy(to, from, (size_t)bytes);
        else
            memset(to, 0, (size_t)bytes);
        return;
    }
    /* A fill streams only from an aligned address. */
    int64_t head = from ? 0 : (int64_t)(-(uintptr_t)to % CACHE_LINE);
    memset(to, 0, (size_t)head);
    struct tile target = {to + head, U8, 0, 1};
    struct tile source = {(char *)(from ? from : &zero), U8, 0, from ? 1 : 0};
    move_tile(&target, &source, 1, bytes - head, stream);
}

static void write_rows(void *context, int64_t chunk)
{
    const struct job *job = context;
    const struct bound_step *bound = job->bound;
    const view *out = bound->step->out[0];
    const view *in = bound->step->in[0];
    bool upper = bound->step->op == INDEX_KEEP_UPPER;
    int64_t diagonal = *(const int64_t *)bound->step->attributes;
    int64_t row_bytes = job->columns * job->size;

    int64_t next = chunk * job->rows_per_chunk;
    int64_t end = min_i64(next + job->rows_per_chunk, job->all_rows);
    while (next < end) {
        int64_t offsets[NEST_MAX_OPERANDS] = {0};
        nest_offsets(&job->matrices, 0, next / job->rows, offsets);
        for (int64_t row = next % job->rows; row < job->rows && next < end; row++, next++) {
            char *to = bound->out[0] + offsets[0] + row * out->strides[out->rank - 2] * job->size;
            const char *from =
                bound->in[0] + offsets[1] + row * in->strides[in->rank - 2] * job->size;
            int64_t left = min_i64(max_i64(row + diagonal + !upper, 0), job->columns) * job->size;
            if (upper || to != from)
                put_bytes(to, upper ? NULL : from, left, job->stream);
            if (!upper || to != from)
                put_bytes(to + left, upper ? from + left : NULL, row_bytes - left, job->stream);
        }
    }
    if (job->stream)
        vstream_end();
}

void index_triangle(const struct bound_step *bound)
{
    view out = *bound->step->out[0];
    view in = *bound->step->in[0];
    struct job job = {.bound = bound,
                      .rows = out.shape[out.rank - 2],
                      .columns = out.shape[out.rank - 1],
                      .size = dtype_size(out.dtype)};
    job.all_rows = view_count(&out) / job.columns;
    job.rows_per_chunk = ceil_div(INDEX_CHUNK_BYTES, job.columns * job.size + CACHE_LINE);
    job.stream = 2 * view_count(&out) * job.size > (int64_t)settings.last_level_cache;
    in.rank = out.rank -= 2;
    nest_init(&job.matrices, (const view *const[]){&out, &in}, 2);
    parallel_for(ceil_div(job.all_rows, job.rows_per_chunk), write_rows, &job);
}
