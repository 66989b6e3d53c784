/* Rows that are put together from several inputs. A band of rows gets all its parts while it is in
 * L1, where one copy for each part would pass over the output's cache lines again and again. */
#include "base/settings.h"
#include "kernels/convert.h"
#include "kernels/index/kernels.h"
#include "kernels/tile.h"
#include "runtime/pool.h"

enum { BAND_BYTES = 4 * KIB, LEAST_STREAMED_BYTES = KIB };

struct part {
    struct tile from;
    int64_t matrix_stride;
    int64_t start, columns;
    union constant constant;
};

struct job {
    struct tile to;
    int64_t matrix_stride, rows;
    int part_count;
    struct part parts[MAX_STEP_INPUTS];
    int64_t band_rows, bands_per_matrix;
    int64_t bands, bands_per_chunk;
    bool stream;
};

static void join_bands(void *context, int64_t chunk)
{
    const struct job *job = context;
    int64_t end = min_i64((chunk + 1) * job->bands_per_chunk, job->bands);
    for (int64_t band = chunk * job->bands_per_chunk; band < end; band++) {
        int64_t matrix = band / job->bands_per_matrix;
        int64_t row = band % job->bands_per_matrix * job->band_rows;
        for (const struct part *it = job->parts; it < job->parts + job->part_count; it++) {
            struct tile to = job->to;
            struct tile from = it->from;
            to.data +=
                matrix * job->matrix_stride + row * to.row_stride + it->start * to.column_stride;
            from.data += matrix * it->matrix_stride + row * from.row_stride;
            move_tile(&to, &from, min_i64(job->band_rows, job->rows - row), it->columns,
                      job->stream && it->columns * to.column_stride >= LEAST_STREAMED_BYTES);
        }
    }
    if (job->stream)
        vstream_end();
}

static struct tile tile_of(const view *v, const char *data, enum dtype dtype)
{
    int64_t size = dtype_size(dtype);
    return (struct tile){(char *)data, dtype, v->strides[1] * size, v->strides[2] * size};
}

void index_join(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const view *out = step->out[0];
    int64_t size = dtype_size(out->dtype);
    struct job job;
    job.to = tile_of(out, bound->out[0], out->dtype);
    job.matrix_stride = out->strides[0] * size;
    job.rows = out->shape[1];
    job.part_count = 0;
    for (int i = 0; i < MAX_STEP_INPUTS && step->in[i]; i++) {
        const view *in = step->in[i];
        struct part *part = &job.parts[job.part_count++];
        *part = (struct part){tile_of(in, bound->in[i], out->dtype), in->strides[0] * size,
                              ((const int64_t *)step->attributes)[i], in->shape[2]};
        if (in->buffer == BUFFER_CONSTANT) {
            convert(&part->constant, out->dtype, bound->in[i], in->dtype, 1, false);
            part->from.data = (char *)&part->constant;
        }
    }

    int64_t row_bytes = out->shape[2] * size;
    job.bands_per_matrix = ceil_div(job.rows, ceil_div(BAND_BYTES, row_bytes));
    job.band_rows = ceil_div(job.rows, job.bands_per_matrix);
    job.bands_per_matrix = ceil_div(job.rows, job.band_rows);
    job.bands = out->shape[0] * job.bands_per_matrix;
    job.bands_per_chunk = ceil_div(INDEX_CHUNK_BYTES, job.band_rows * row_bytes);
    job.stream = 2 * view_count(out) * size > (int64_t)settings.last_level_cache;
    parallel_for(ceil_div(job.bands, job.bands_per_chunk), join_bands, &job);
}
