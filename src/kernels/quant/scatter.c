/* Writes each batch of codes into a larger tensor, from a position that the data gives. */
#include "kernels/nest.h"
#include "kernels/quant/kernels.h"
#include "kernels/tile.h"
#include "runtime/pool.h"

struct job {
    const struct bound_step *bound;
    const view *indices, *codes, *target;
    int axis;
    bool names_batches; /* an index is a batch and a position, not just a position */
    int64_t batches_in_chunk;
    struct nest nest; /* of one batch */
};

static int64_t index_at(const struct job *job, int64_t position)
{
    int64_t index;
    memcpy(&index, job->bound->in[0] + position * 8, sizeof index);
    return index;
}

static bool indices_are_valid(const struct job *job)
{
    const view *target = job->target;
    for (int64_t i = 0; i < view_count(job->indices); i++) {
        int dim = job->names_batches && i % 2 == 0 ? 0 : job->axis;
        int64_t length = dim == 0 ? 1 : job->codes->shape[dim];
        int64_t index = index_at(job, i);
        if (index >= 0 && index <= target->shape[dim] - length)
            continue;
        struct text at = job->names_batches ? text_of("%ld, %ld", i / 2, i % 2) : text_of("%ld", i);
        fault_set(job->bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
                  "%s[%s] is %ld, but must be 0 to %ld, for %ld of the %ld positions in dimension "
                  "%d of %s",
                  job->indices->name, at.chars, index, target->shape[dim] - length, length,
                  target->shape[dim], dim, target->name);
        return false;
    }
    return true;
}

static void copy_batch(const struct job *job, int64_t batch)
{
    const struct nest *nest = &job->nest;
    int64_t to_batch = job->names_batches ? index_at(job, 2 * batch) : batch;
    int64_t position = index_at(job, job->names_batches ? 2 * batch + 1 : batch);
    int64_t tiles = nest->rank > 2 ? shape_count(nest->shape + 2, nest->rank - 2) : 1;
    for (int64_t tile = 0; tile < tiles; tile++) {
        int64_t offsets[] = {to_batch * job->target->strides[0] +
                                 position * job->target->strides[job->axis],
                             batch * job->codes->strides[0]};
        nest_offsets(nest, 2, tile, offsets);
        struct tile to = {job->bound->out[0] + offsets[0], U8, nest->strides[0][1],
                          nest->strides[0][0]};
        struct tile from = {(char *)job->bound->in[1] + offsets[1], U8, nest->strides[1][1],
                            nest->strides[1][0]};
        move_tile(&to, &from, nest->shape[1], nest->shape[0], false);
    }
}

static void copy_batches(void *context, int64_t chunk)
{
    const struct job *job = context;
    int64_t end = min_i64((chunk + 1) * job->batches_in_chunk, job->codes->shape[0]);
    for (int64_t batch = chunk * job->batches_in_chunk; batch < end; batch++)
        copy_batch(job, batch);
}

void quant_scatter(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    struct job job = {.bound = bound,
                      .indices = step->in[0],
                      .codes = step->in[1],
                      .target = step->out[0],
                      .axis = *(const int *)step->attributes,
                      .names_batches = step->in[0]->rank == 2};
    if (!indices_are_valid(&job))
        return;

    view from = *job.codes;
    view to = *job.target;
    to.shape[0] = from.shape[0] = 1;
    to.shape[job.axis] = from.shape[job.axis];
    nest_init(&job.nest, (const view *const[]){&to, &from}, 2);
    /* Named batches may coincide, and then the later one must win. */
    int64_t batches = job.codes->shape[0];
    job.batches_in_chunk =
        job.names_batches ? batches : ceil_div(4 * QUANT_CHUNK, view_count(&from));
    parallel_for(ceil_div(batches, job.batches_in_chunk), copy_batches, &job);
}
