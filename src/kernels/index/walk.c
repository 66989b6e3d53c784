/* Gathers and scatters: turns indices into checked offsets, a block at a time.
 *
 * Threads share only axes along which a scatter's elements cannot meet. The others are walked in
 * order by whoever has the rest of the position, so no result depends on the threads. */
#include <stdalign.h>

#include "base/settings.h"
#include "kernels/convert.h"
#include "kernels/index/walk.h"
#include "runtime/pool.h"
#include "steps/true_shape.h"

/* ---- Offsets ---- */

struct offset_loop {
    const char *index;
    int64_t index_stride;
    int64_t extent, stride, wrap;
    int64_t count;
};

/* The sign bit of the result is set if an index is out of range. */
INLINE int64_t add_offsets(int64_t *restrict offsets, struct offset_loop loop, enum dtype dtype,
                           int64_t index_stride, int shift)
{
    int64_t outside = 0;
    for (int64_t i = 0; i < loop.count; i++) {
        int64_t index = load_index(dtype, loop.index + i * index_stride);
        index += index < 0 ? loop.wrap : 0;
        outside |= index | (loop.extent - 1 - index);
        offsets[i] += shift >= 0 ? (int64_t)((uint64_t)index << shift) : index * loop.stride;
    }
    return outside;
}

INLINE int64_t add_offsets_of(int64_t *offsets, struct offset_loop loop, enum dtype dtype)
{
    if (loop.index_stride != dtype_size(dtype))
        return add_offsets(offsets, loop, dtype, loop.index_stride, -1);
    /* Few ISAs multiply vectors of int64. */
    if (loop.stride > 0 && (loop.stride & (loop.stride - 1)) == 0)
        return add_offsets(offsets, loop, dtype, dtype_size(dtype),
                           __builtin_ctzll((uint64_t)loop.stride) & 63);
    return add_offsets(offsets, loop, dtype, dtype_size(dtype), -1);
}

static bool compute_offsets(const struct walk *job, int64_t *offsets, const int64_t *at,
                            int64_t count)
{
    int64_t step = job->block.strides[TABLE];
    for (int64_t i = 0, offset = 0; i < count; i++, offset += step)
        offsets[i] = offset;

    int64_t outside = 0;
    for (int i = FIRST; i < job->operands; i++) {
        const struct index *index = &job->indices[i - FIRST];
        struct offset_loop loop = {
            job->data[i] + at[i], job->block.strides[i],          index->extent,
            index->stride,        job->wraps ? index->extent : 0, count};
        outside |= index->dtype == I32 ? add_offsets_of(offsets, loop, I32)
                                       : add_offsets_of(offsets, loop, I64);
    }
    return outside >= 0;
}

/* ---- Walking ---- */

/* The offsets that a thread last computed, and the indices that they came from. */
struct held {
    int64_t *offsets;
    int64_t count;
    int64_t at[MAX_OPERANDS];
};

static bool hold_offsets(const struct walk *job, struct held *held, const int64_t *at,
                         int64_t count)
{
    bool same = held->count == count;
    for (int i = FIRST; i < job->operands; i++) {
        same &= held->at[i] == at[i];
        held->at[i] = at[i];
    }
    held->count = count;
    return same || compute_offsets(job, held->offsets, at, count);
}

static void advance(const struct walk *job, int64_t *at, const struct axis *axis, int64_t steps)
{
    for (int i = 0; i < job->operands; i++)
        at[i] += steps * axis->strides[i];
}

static void advance_all(const struct walk *job, int64_t *at, const struct axes *axes,
                        int64_t position)
{
    for (const struct axis *axis = axes->items; position > 0; axis++) {
        advance(job, at, axis, position % axis->extent);
        position /= axis->extent;
    }
}

/* For blocks that follow each other along the first free axis. Returns how many moves it made. */
static int64_t move_without_offsets(const struct walk *job, const int64_t *at, int64_t count,
                                    int64_t rows)
{
    struct moves moves = {.dtype = job->dtype,
                          .table = job->data[TABLE] + at[TABLE],
                          .direct = job->data[DIRECT] + at[DIRECT],
                          .direct_stride = job->block.strides[DIRECT],
                          .count = count};
    struct element_index index = {job->data[FIRST] + at[FIRST], job->indices[0].extent,
                                  job->indices[0].stride, job->block.strides[TABLE], rows};
    if (rows > 1) {
        index.entries_row_step = job->free.items[0].strides[FIRST];
        index.table_row_step = job->free.items[0].strides[TABLE];
        index.direct_row_step = job->free.items[0].strides[DIRECT];
    }
    return run_element_moves(job->op, &moves, &index);
}

/* The moves from `done` up to `length` of the block that begins `at`, which it advances. */
static bool move_by_offsets(const struct walk *job, struct held *held, int64_t *at, int64_t run,
                            int64_t done, int64_t length)
{
    struct moves moves = {.dtype = job->dtype,
                          .offsets = held->offsets,
                          .direct_stride = job->block.strides[DIRECT],
                          .run = run,
                          .table_run_stride = job->run.strides[TABLE],
                          .direct_run_stride = job->run.strides[DIRECT],
                          .stream = job->stream};
    advance(job, at, &job->block, done);
    for (; done < length; done += moves.count) {
        moves.count = min_i64(job->offsets_at_once, length - done);
        if (!hold_offsets(job, held, at, moves.count))
            return false;
        moves.table = job->data[TABLE] + at[TABLE];
        moves.direct = job->data[DIRECT] + at[DIRECT];
        run_moves(job->op, &moves);
        advance(job, at, &job->block, moves.count);
    }
    return true;
}

/* These two run units from `unit` on. They return how many, or 0 if an index is out of range. */

static int64_t run_unit(const struct walk *job, struct held *held, int64_t unit)
{
    int64_t run_pieces = ceil_div(job->run.extent, job->run_piece);
    int64_t block_pieces = ceil_div(job->block.extent, job->block_piece);
    int64_t run_start = unit % run_pieces * job->run_piece;
    int64_t block_start = unit / run_pieces % block_pieces * job->block_piece;
    int64_t run = min_i64(job->run_piece, job->run.extent - run_start);
    int64_t length = min_i64(job->block_piece, job->block.extent - block_start);

    int64_t corner[MAX_OPERANDS] = {0};
    advance(job, corner, &job->run, run_start);
    advance(job, corner, &job->block, block_start);
    advance_all(job, corner, &job->free, unit / run_pieces / block_pieces);
    for (int64_t position = 0, end = positions_in(&job->ordered); position < end; position++) {
        int64_t at[MAX_OPERANDS];
        memcpy(at, corner, sizeof at);
        advance_all(job, at, &job->ordered, position);
        int64_t done = job->without_offsets ? move_without_offsets(job, at, length, 1) : 0;
        if (done < length && !move_by_offsets(job, held, at, run, done, length))
            return 0;
    }
    return 1;
}

static int64_t run_rows(const struct walk *job, struct held *held, int64_t unit, int64_t most)
{
    const struct axis *down = &job->free.items[0];
    int64_t rows = min_i64(most, down->extent - unit % down->extent);
    int64_t length = job->block.extent;
    int64_t at[MAX_OPERANDS] = {0};
    advance_all(job, at, &job->free, unit);
    int64_t done = move_without_offsets(job, at, length, rows);
    if (done == rows * length)
        return rows;
    advance(job, at, down, done / length);
    return move_by_offsets(job, held, at, 1, done % length, length) ? done / length + 1 : 0;
}

static void run_chunk(void *context, int64_t chunk)
{
    struct walk *job = context;
    struct held held = {.offsets = chunk_scratch()};
    int64_t end = min_i64((chunk + 1) * job->units_per_chunk, job->units);
    for (int64_t unit = chunk * job->units_per_chunk, count; unit < end; unit += count) {
        count = job->in_rows ? run_rows(job, &held, unit, end - unit) : run_unit(job, &held, unit);
        if (count == 0) {
            job->failed = true;
            break;
        }
    }
    if (job->stream)
        vstream_end();
}

/* ---- Reading the step ---- */

static void report_first_bad_index(const struct bound_step *bound, const view *table)
{
    const struct index_attributes *attributes = bound->step->attributes;
    for (int i = 0; i < attributes->indices; i++) {
        const view *index = bound->step->in[INDEX_FIRST + i];
        int64_t extent = table->shape[attributes->indexed[i]];
        for (int64_t position = 0; position < view_count(index); position++) {
            int64_t offset = 0;
            for (int64_t dim = index->rank - 1, rest = position; dim >= 0;
                 rest /= index->shape[dim--])
                offset += rest % index->shape[dim] * index->strides[dim];
            int64_t value = load_index(index->dtype, bound->in[INDEX_FIRST + i] +
                                                         offset * dtype_size(index->dtype));
            if (value >= extent || value < (attributes->wraps ? -extent : 0)) {
                fault_index(bound->fault, index, position, value, table, attributes->indexed[i],
                            attributes->wraps);
                return;
            }
        }
    }
    fault_set(bound->fault, ACL_ERROR_RT_VECTOR_CORE_EXCEPTION,
              "an index into %s was out of range, and was changed while it was in use",
              table->name);
}

static void read_indices(struct walk *job, const struct bound_step *bound, const view *table)
{
    const struct index_attributes *attributes = bound->step->attributes;
    job->wraps = attributes->wraps;
    job->operands = FIRST + attributes->indices;
    for (int i = 0; i < attributes->indices; i++) {
        int dim = attributes->indexed[i];
        job->data[FIRST + i] = (char *)bound->in[INDEX_FIRST + i];
        job->indices[i] = (struct index){bound->step->in[INDEX_FIRST + i]->dtype, table->shape[dim],
                                         table->strides[dim] * dtype_size(table->dtype)};
    }
}

void index_walk(const struct bound_step *bound)
{
    const struct step *step = bound->step;
    const struct index_attributes *attributes = step->attributes;
    bool gathers = step->op == INDEX_GATHER;
    const view *table = gathers ? step->in[INDEX_TABLE] : step->out[0];
    view direct = gathers ? *step->out[0] : *step->in[INDEX_SOURCE];
    if (gathers && step->in[INDEX_COUNT])
        direct = view_cut_to(&direct, attributes->indices_end - 1,
                             load_index(I64, bound->in[INDEX_COUNT]));
    if (view_count(&direct) == 0)
        return;

    struct walk job;
    job.op = step->op;
    job.dtype = table->dtype;
    job.data[TABLE] = gathers ? (char *)bound->in[INDEX_TABLE] : bound->out[0];
    job.data[DIRECT] = gathers ? bound->out[0] : (char *)bound->in[INDEX_SOURCE];
    alignas(union constant) char constant[sizeof(union constant)];
    if (direct.buffer == BUFFER_CONSTANT) {
        convert(constant, job.dtype, job.data[DIRECT], direct.dtype, 1, false);
        job.data[DIRECT] = constant;
    }
    job.stream = gathers && 2 * view_count(&direct) * dtype_size(job.dtype) >
                                (int64_t)settings.last_level_cache;
    atomic_init(&job.failed, false);
    read_indices(&job, bound, table);

    lay_out_walk(&job, step, table, &direct);
    parallel_for(ceil_div(job.units, job.units_per_chunk), run_chunk, &job);
    if (job.failed)
        report_first_bad_index(bound, table);
}
